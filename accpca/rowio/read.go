package rowio

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/accpca/toolkit/accpca/rows"
)

// Read reads a whole file; the path "-" is standard input. A directory stands for the matrix.mtx in it,
// as 10x Genomics writes them, or else for its Parquet files.
// An npy file stays memory-mapped until the table is closed; other tables
// need not be closed.
func Read(ctx context.Context, path string, options Options) (*rows.Table, *Summary, error) {
	s, err := Open(ctx, path, options)
	if err != nil {
		return nil, nil, err
	}
	return s.readTableAndClose(ctx)
}

// Decode is [Read] for a reader. The name appears in errors, and its extension may mark an edge list.
func Decode(ctx context.Context, r io.Reader, name string, options Options) (*rows.Table, *Summary, error) {
	s, err := OpenReader(ctx, r, name, options)
	if err != nil {
		return nil, nil, err
	}
	return s.readTableAndClose(ctx)
}

func (s *Stream) readTableAndClose(ctx context.Context) (*rows.Table, *Summary, error) {
	table, err := s.Table(ctx)
	if err != nil {
		s.Close()
		return nil, nil, err
	}
	if !s.source.IsMapped || table.Matrix != s.source.Matrix {
		err = s.input.Close()
	}
	return table, s.Summary(), err
}

// ReadFile is [Read] as a method. Package notebook calls it through an interface, so that a cell that reads no
// file does not link the readers. An error that wraps [errors.ErrUnsupported] means that the build omits a reader
// that the file may need, and that no input was consumed.
func (o Options) ReadFile(ctx context.Context, path string) (*rows.Table, fmt.Stringer, error) {
	if info, err := os.Stat(path); !hasOptionalFormats && (path == "-" || err == nil && !info.Mode().IsRegular() && !info.IsDir()) {
		return nil, nil, errFormatOmitted // detecting the format of a pipe would consume it
	}
	return Read(ctx, path, o)
}

// ListFiles is [Files] as a method, for the same reason as [Options.ReadFile].
func (o Options) ListFiles(path string) []string { return Files(path) }
