// Package mtx reads Matrix Market files.
package mtx

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/accpca/toolkit/accpca/rowio/internal/input"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
	"github.com/accpca/toolkit/accpca/rowio/internal/text"
)

// maxHeaderLineBytes bounds the part of the banner and of the size line that is parsed.
const maxHeaderLineBytes = 200

// HasBanner reports whether a text starts with Matrix Market's banner.
func HasBanner(head []byte) bool {
	const banner = "MatrixMarket"
	head = bytes.TrimSpace(head)
	word := bytes.TrimLeft(head, "% ")
	return len(word) < len(head) && bytes.EqualFold(word[:min(len(word), len(banner))], []byte(banner))
}

// header holds the banner and the size line of a Matrix Market file.
type header struct {
	isDense, isPattern, isInteger bool
	symmetrySign                  float64 // A[j,i]/A[i,j] if one triangle is stored: 1 or −1; otherwise 0
	rows, cols                    int64
	entryCount                    int64
	lineCount                     int
}

// Read reads a Matrix Market file: coordinates as a sparse matrix, an array as a dense one.
func Read(ctx context.Context, source *input.Text) (*schema.Source, error) {
	h, err := parseHeader(source.Head.Text)
	if err == nil {
		err = h.checkSize(source.MaxSize)
	}
	if err != nil {
		return nil, err
	}
	entries, err := h.readEntries(ctx, source)
	if err != nil {
		return nil, err
	}
	if h.isDense {
		return schema.NewMatrixSource(h.newDense(entries.values)), nil
	}
	x, err := h.newSparse(entries)
	if err != nil {
		return nil, err
	}
	return schema.NewMatrixSource(x), nil
}

func parseHeader(head []byte) (*header, error) {
	var h *header
	var lastComment []byte
	lineNumber := 0
	for line := range bytes.Lines(head) {
		lineNumber++
		var err error
		switch line = bytes.TrimSpace(line); {
		case len(line) == 0:
		case h == nil:
			if h, err = parseBanner(line); err != nil {
				return nil, err
			}
		case line[0] != '%':
			h.lineCount = lineNumber
			// Some graph repositories write the size as the last comment.
			if err = h.parseSizeLine(line); err != nil && h.isPattern && len(bytes.Fields(line)) == 2 && h.parseSizeLine(lastComment) == nil {
				h.lineCount, err = lineNumber-1, nil
			}
			return h, err
		default:
			lastComment = line[1:]
		}
	}
	return nil, errors.New("the Matrix Market file has no line that gives its size")
}

func parseBanner(line []byte) (*header, error) {
	words := strings.Fields(strings.ToLower(strings.TrimLeft(string(line[:min(len(line), maxHeaderLineBytes)]), "% ")))
	bannerErr := fmt.Errorf("the banner %s is not of the form \"%%%%MatrixMarket matrix coordinate real general\"", text.Quote(line))
	if len(words) < 5 || words[1] != "matrix" {
		return nil, bannerErr
	}
	if words[3] == "complex" {
		return nil, errors.New("the matrix is complex, and only real numbers are supported")
	}
	symmetrySign, known := map[string]float64{"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}[words[4]]
	h := &header{isDense: words[2] == "array", isPattern: words[3] == "pattern", isInteger: strings.HasSuffix(words[3], "integer"), symmetrySign: symmetrySign}
	hasValues := slices.Contains([]string{"real", "double", "integer", "unsigned-integer"}, words[3])
	if !known || !h.isDense && words[2] != "coordinate" || !hasValues && (h.isDense || !h.isPattern) {
		return nil, bannerErr
	}
	return h, nil
}

func (h *header) parseSizeLine(line []byte) error {
	sizes, expected := []*int64{&h.rows, &h.cols, &h.entryCount}, "rows, columns and entries"
	if h.isDense {
		sizes, expected = sizes[:2], "rows and columns"
	}
	words := bytes.Fields(line[:min(len(line), maxHeaderLineBytes)])
	for i, size := range sizes {
		err := strconv.ErrSyntax
		if len(words) == len(sizes) {
			*size, err = strconv.ParseInt(string(words[i]), 10, 64)
		}
		if err != nil || *size < 0 {
			return fmt.Errorf("line %d: %s does not give the numbers of %s", h.lineCount, text.Quote(line), expected)
		}
	}
	switch {
	case h.symmetrySign != 0 && h.rows != h.cols:
		return fmt.Errorf("line %d: a symmetric matrix is square, not %d×%d", h.lineCount, h.rows, h.cols)
	case h.cols == 0:
		return errors.New("the matrix has no columns")
	case !h.isDense:
		return schema.CheckSparseShape(h.rows, h.cols, h.entryCount)
	case h.rows > math.MaxInt32 || h.cols > schema.MaxColumns:
		return fmt.Errorf("a shape of %d×%d exceeds the limit of %d×%d", h.rows, h.cols, math.MaxInt32, schema.MaxColumns)
	case h.symmetrySign != 0:
		h.entryCount = h.rows * (h.rows + int64(h.symmetrySign)) / 2
	default:
		h.entryCount = h.rows * h.cols
	}
	return nil
}

// checkSize rejects an entry count that exceeds the memory limit, or what a text of size bytes can hold.
func (h *header) checkSize(size int64) error {
	minLineBytes, entryBytes := int64(len("1 1\n")), int64(28) // 16 as read, and 12 in CSR
	if h.isDense {
		minLineBytes, entryBytes = int64(len("1\n")), 16
	}
	if size >= 0 && h.entryCount > size/minLineBytes {
		return fmt.Errorf("the header declares %d entries, more than the file can hold", h.entryCount)
	}
	if h.symmetrySign != 0 {
		entryBytes *= 2
	}
	return input.CheckAllocation(h.entryCount, entryBytes)
}
