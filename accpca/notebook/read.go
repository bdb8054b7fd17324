package notebook

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/janpfeifer/gonb/gonbui"

	"github.com/accpca/toolkit/accpca/notebook/internal/cache"
	"github.com/accpca/toolkit/accpca/rows"
)

// ReadOptions is the part of rowio.Options that [ReadTable] uses. This package does not import rowio,
// because every cell would then link the readers of all file formats.
type ReadOptions interface {
	ReadFile(ctx context.Context, path string) (*rows.Table, fmt.Stringer, error)
	ListFiles(path string) []string
}

// ReadTable reads a file as rowio.Read does; options is a rowio.Options. It shows the summary as [MustRead]
// does. Later cells load the table from the cache, as long as the file's content and the options are the same.
func ReadTable(path string, options ReadOptions) *rows.Table {
	type readResult struct {
		table   *rows.Table
		summary string
	}
	tableCache, inputs := openCache(), []any{path, options}
	if path == "-" || strings.EqualFold(filepath.Ext(path), ".npy") {
		tableCache = nil // standard input has no key, and an npy file is memory-mapped instead of parsed
	}
	for _, filePath := range options.ListFiles(path) {
		inputs = append(inputs, cache.File(filePath))
	}
	result := Must(cache.Memoize(tableCache, inputs, func() (readResult, error) {
		bar := NewBar()
		defer bar.Close()
		bar.setTask(func() (float64, string) { return 0, "reading " + path })
		table, summary, err := options.ReadFile(Context(), path)
		if errors.Is(err, errors.ErrUnsupported) && gonbui.IsNotebook {
			table, summary, err := readInSubprocess(Context(), path, options)
			return readResult{table, summary}, err
		}
		if err != nil {
			return readResult{}, err
		}
		return readResult{table, summary.String()}, nil
	}))
	showSummary(result.summary)
	return result.table
}

// MustRead takes the results of rowio.Read or rowio.Decode. It shows the summary and returns the table, or
// fails the cell. For a top-level variable, only the cell that declares it shows the summary.
func MustRead(table *rows.Table, summary fmt.Stringer, err error) *rows.Table {
	table = Must(table, err)
	showSummary(summary.String())
	return table
}

func showSummary(summary string) {
	if variable, ok := findInitializingVariable(); !ok || variable.isFirstShownInThisCell(summary) {
		Show(summary)
	}
}
