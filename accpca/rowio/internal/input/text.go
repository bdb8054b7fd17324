package input

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/gzip"

	"github.com/accpca/toolkit/accpca/rowio/internal/text"
)

// Text is an input that holds text, possibly compressed with gzip.
type Text struct {
	*Input
	Head    text.Head
	MaxSize int64 // upper bound on the decompressed bytes; −1 if unknown
	Workers int

	options   text.Options
	headBytes int64 // the stored bytes that were read for Head
}

// OpenText reads the head of the input.
func (in *Input) OpenText(ctx context.Context, workers int, o text.Options) (*Text, error) {
	r, err := newDecompressor(in.Peek(ctx))
	if err != nil {
		return nil, err
	}
	t := &Text{Input: in, Workers: workers, options: o}
	if t.Head, err = text.ReadHead(r, o); err != nil {
		return nil, err
	}
	t.headBytes, t.MaxSize = r.consumedBytes(), in.Size()
	if t.Head.IsComplete {
		t.MaxSize = int64(len(t.Head.Text))
	} else if r.gzip && t.MaxSize > 0 {
		t.MaxSize *= MaxCompressionRatio
	}
	return t, nil
}

// EstimateLineCount estimates the number of lines from the head, or returns −1 for a pipe that has not ended.
func (t *Text) EstimateLineCount() int {
	if !t.Rereadable() {
		return -1
	}
	return int(float64(bytes.Count(t.Head.Text, []byte{'\n'})) * float64(t.Size()) / float64(max(t.headBytes, 1)))
}

// Scan returns a scanner that omits the first skipLines lines.
func (t *Text) Scan(ctx context.Context, skipLines int) (*text.Scanner, error) {
	stored, err := t.NewReader(ctx)
	if err != nil {
		return nil, err
	}
	r, err := newDecompressor(stored)
	if err != nil {
		return nil, err
	}
	s := text.NewScanner(r, t.options)
	s.SkipLines = max(s.SkipLines, skipLines)
	const spareChunkCount, maxHeadBytes = 5, 4 << 20 // A longer head means long lines, and so large chunks.
	if len(t.Head.Text) <= maxHeadBytes {
		s.SpareChunkCount = spareChunkCount
	}
	return s, nil
}

// decompressor decompresses its source if that starts with the gzip signature.
type decompressor struct {
	io.Reader
	gzip   bool
	source io.LimitedReader
	buffer *bufio.Reader
}

func newDecompressor(r io.Reader) (*decompressor, error) {
	d := &decompressor{source: io.LimitedReader{R: r, N: math.MaxInt64}}
	d.buffer = bufio.NewReaderSize(&d.source, 64<<10)
	d.Reader = d.buffer
	magic, err := d.buffer.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if d.gzip = string(magic) == "\x1f\x8b"; d.gzip {
		if d.Reader, err = gzip.NewReader(d.buffer); err != nil {
			return nil, fmt.Errorf("the gzip header is corrupt: %w", err)
		}
	}
	return d, nil
}

// Read reports truncated gzip data as such.
func (d *decompressor) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	if d.gzip && errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the gzip data is truncated: %w", err)
	}
	return n, err
}

// consumedBytes returns how many of the stored bytes have been used.
func (d *decompressor) consumedBytes() int64 {
	return math.MaxInt64 - d.source.N - int64(d.buffer.Buffered())
}

// MaxCompressionRatio is the largest expansion of the deflate format.
const MaxCompressionRatio = 1032
