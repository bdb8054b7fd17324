package rows

import (
	"context"
	"iter"

	"gonum.org/v1/gonum/mat"
)

// Stream delivers the rows of a matrix in batches, so that they need not fit in memory together.
type Stream interface {
	// Batches reads from the first row on. A batch has any number of rows, may be a [Table], and
	// is valid only until the next one. An error ends the sequence.
	Batches(ctx context.Context) iter.Seq2[mat.Matrix, error]
	// Rereadable reports whether Batches may be called again, and then gives the same rows.
	Rereadable() bool
}

// Once returns a single-pass stream of a sequence that can be read only one time.
func Once(batches iter.Seq2[mat.Matrix, error]) Stream { return iteratorStream{batches, false} }

// Replay returns a multi-pass stream of a sequence that yields the same rows on every iteration.
func Replay(batches iter.Seq2[mat.Matrix, error]) Stream { return iteratorStream{batches, true} }

// Concat returns a multi-pass stream of the given matrices, one after another.
func Concat(batches ...mat.Matrix) Stream {
	return Replay(func(yield func(mat.Matrix, error) bool) {
		for _, batch := range batches {
			if !yield(batch, nil) {
				return
			}
		}
	})
}

type iteratorStream struct {
	batches    iter.Seq2[mat.Matrix, error]
	rereadable bool
}

func (s iteratorStream) Batches(context.Context) iter.Seq2[mat.Matrix, error] { return s.batches }
func (s iteratorStream) Rereadable() bool                                     { return s.rereadable }
