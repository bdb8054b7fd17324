// Package text splits a text into chunks of whole lines, parses them in parallel, and parses numbers.
package text

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/accpca/toolkit/accpca/rowio/internal/pipeline"
)

const (
	// MaxLineBytes limits the length of a line.
	MaxLineBytes = 64 << 20
	// chunkBytes lets a chunk and its numbers stay in a core's cache.
	chunkBytes = 256 << 10
)

// Chunk is a run of whole lines. Each ends in a line feed, which a parser can use as a sentinel.
type Chunk struct {
	Text []byte
	Line int // the number of the first line, from 1
}

// LineAt returns the number of the line that holds the given byte.
func (c Chunk) LineAt(offset int) int { return c.Line + bytes.Count(c.Text[:offset], []byte{'\n'}) }

// Options select the part of a text to read, and its encoding.
type Options struct {
	SkipLines  int               // the number of leading lines to omit
	SkipFooter int               // the number of final lines to omit, not counting blank ones
	Encoding   encoding.Encoding // nil for UTF-8
}

// Scanner reads chunks.
type Scanner struct {
	Options
	// Cut returns the length of the longest prefix of text that consists of whole records. If Cut is nil, a
	// record is a line.
	Cut func(text []byte) int
	// SpareChunkCount is how many more chunks [Parse] reads ahead than its workers need. They keep the reader,
	// which may be inflating, busy while the caller uses a result.
	SpareChunkCount int

	source    io.Reader
	remainder []byte
	lines     int
	atEOF     bool
}

// NewScanner decodes r. A byte-order mark overrides the encoding of the options.
func NewScanner(r io.Reader, o Options) *Scanner {
	const minBOMByte = 0xef
	buffered := bufio.NewReader(r)
	if first, _ := buffered.Peek(1); o.Encoding == nil && len(first) > 0 && first[0] < minBOMByte {
		return &Scanner{Options: o, source: buffered} // A decoder would only copy each byte three times.
	}
	decoder := cmp.Or(o.Encoding, encoding.Nop).NewDecoder()
	return &Scanner{Options: o, source: transform.NewReader(buffered, unicode.BOMOverride(decoder))}
}

// next reads a chunk into buffer, which it may replace by a longer one. It ends with io.EOF.
func (s *Scanner) next(buffer *[]byte) (Chunk, error) {
	text := (*buffer)[:0]
	text = append(text, s.remainder...)
	for {
		var err error
		if text, err = s.extend(text); err != nil {
			return Chunk{}, err
		}
		*buffer = text
		text = s.skipLeadingLines(text)
		cut := s.findFooter(text)
		switch {
		case s.atEOF && cut == 0:
			return Chunk{}, io.EOF
		case s.atEOF:
		case s.Cut != nil:
			cut = s.Cut(text[:cut])
		default:
			cut = bytes.LastIndexByte(text[:cut], '\n') + 1
		}
		if cut > 0 {
			chunk := Chunk{text[:cut], s.lines + 1}
			s.remainder = append(s.remainder[:0], text[cut:]...)
			s.lines = chunk.LineAt(cut) - 1
			return chunk, nil
		}
		if len(text) > MaxLineBytes {
			return Chunk{}, fmt.Errorf("line %d is longer than the limit of %d MiB, or opens a quote that is never closed", s.lines+1, MaxLineBytes>>20)
		}
	}
}

// findFooter returns the offset of the last SkipFooter lines that are not blank. They are held back until
// more input shows that they are not the footer.
func (s *Scanner) findFooter(text []byte) int {
	end := len(text)
	for count := 0; count < s.SkipFooter && end > 0; {
		start := bytes.LastIndexByte(text[:end-1], '\n') + 1
		if len(bytes.Trim(text[start:end], " \t\r\n,;")) > 0 {
			count++
		}
		end = start
	}
	return end
}

func (s *Scanner) skipLeadingLines(text []byte) []byte {
	for s.lines < s.SkipLines {
		_, after, found := bytes.Cut(text, []byte{'\n'})
		if !found {
			break
		}
		text = after
		s.lines++
	}
	return text
}

// extend appends more input. It doubles the text, so that a long line costs linear time.
func (s *Scanner) extend(text []byte) ([]byte, error) {
	if s.atEOF {
		return text, nil
	}
	old := len(text)
	size := min(max(chunkBytes, 2*old), max(MaxLineBytes, old)+2)
	text = slices.Grow(text, size+1-old)
	for len(text) < size && !s.atEOF {
		// Not io.ReadFull, whose error for a short read is also that of a truncated gzip file.
		n, err := s.source.Read(text[len(text):size])
		text = text[:len(text)+n]
		if s.atEOF = errors.Is(err, io.EOF); err != nil && !s.atEOF {
			return nil, fmt.Errorf("reading after line %d: %w", s.lines, err)
		}
	}
	if s.atEOF && len(text) > 0 && text[len(text)-1] != '\n' {
		text = append(text, '\n')
	}
	replaceBareCarriageReturns(text[max(old-1, 0):])
	return text, nil
}

// replaceBareCarriageReturns turns each CR that no LF follows into LF. It leaves the last byte
// unchanged, because an LF may follow in the next read.
func replaceBareCarriageReturns(text []byte) {
	for {
		i := bytes.IndexByte(text, '\r')
		if i < 0 || i == len(text)-1 {
			return
		}
		if text[i+1] != '\n' {
			text[i] = '\n'
		}
		text = text[i+1:]
	}
}

// Head is the start of a text, from which its layout is inferred.
type Head struct {
	Text       []byte
	IsComplete bool // Text is the whole input
}

// ReadHead reads chunks until it has minLineCount lines that are neither blank nor comments. Skipped
// lines become blank, so that the others keep their numbers.
func ReadHead(r io.Reader, o Options) (Head, error) {
	const minLineCount = 32
	var head Head
	var buffer []byte
	s := NewScanner(r, o)
	for lines := 0; lines < minLineCount && len(head.Text) < MaxLineBytes/2 && !s.atEOF; {
		chunk, err := s.next(&buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			return head, err
		}
		if head.Text == nil && chunk.Line > 1 {
			head.Text = bytes.Repeat([]byte{'\n'}, chunk.Line-1)
		}
		head.Text = append(head.Text, chunk.Text...)
		for line := range bytes.Lines(chunk.Text) {
			if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' && line[0] != '%' {
				lines++
			}
		}
	}
	head.IsComplete = s.atEOF
	return head, nil
}

// Parse parses the chunks on several goroutines, and yields the results in order. A result is
// reused for a later chunk. No goroutine outlives the sequence.
func Parse[T any](ctx context.Context, s *Scanner, workers int, parse func(Chunk, *T) error) iter.Seq2[*T, error] {
	type item struct {
		buffer []byte
		chunk  Chunk
		result T
	}
	stages := pipeline.Stages[item]{
		Read: func(it *item) (err error) {
			it.chunk, err = s.next(&it.buffer)
			return err
		},
		Decode:  func(it *item) error { return parse(it.chunk, &it.result) },
		Workers: workers, ItemCount: 2*workers - 1 + s.SpareChunkCount,
	}
	return func(yield func(*T, error) bool) {
		for it, err := range stages.Run(ctx) {
			if !yield(&it.result, err) {
				return
			}
		}
	}
}

// Quote shortens a user's text for a message, and makes its control characters visible.
func Quote(text []byte) string {
	const maxBytes = 60
	if text = bytes.TrimSpace(text); len(text) > maxBytes {
		return fmt.Sprintf("%q…", bytes.ToValidUTF8(text[:maxBytes], nil))
	}
	return fmt.Sprintf("%q", text)
}
