package accpca

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// Online returns the second moment E[xxᵀ] of an unbounded source of rows, each of which draw writes
// using rng. It has no exact product, so it supports only Oja and Minibatch, whose cost is in samples.
// In an [Experiment], several goroutines call draw at once.
func Online(dim int, draw func(row []float64, rng *rand.Rand)) Sampler {
	return onlineSampler{dim, draw}
}

type onlineSampler struct {
	dim  int
	draw func([]float64, *rand.Rand)
}

func (o onlineSampler) Dim() int        { return o.dim }
func (o onlineSampler) Population() int { return 0 }
func (o onlineSampler) Apply(context.Context, *mat.Dense, *mat.Dense) error {
	return solver.ErrNoProduct
}

func (o onlineSampler) Sample(ctx context.Context, dst, w *mat.Dense, batchSize int, rng *rand.Rand) error {
	switch {
	case o.draw == nil:
		return errors.New("the online sampler's function is nil")
	case batchSize < 1:
		return fmt.Errorf("batchSize must be at least 1 row, not %d", batchSize)
	}
	if err := prepareProduct(o.dim, dst, w); err != nil {
		return err
	}
	const panelRows = 64
	vectors, sum := copyTransposed(viewAsBlock(w)), subspace.New(viewAsBlock(w).Cols, o.dim)
	panel, scores := subspace.New(min(batchSize, panelRows), o.dim), solver.Block{}
	for remaining := batchSize; remaining > 0 && ctx.Err() == nil; remaining -= panel.Rows {
		panel.Rows = min(remaining, panel.Rows)
		panel.Clear()
		for i := range panel.Rows {
			o.draw(panel.Row(i), rng)
		}
		scores.Reset(vectors.Rows, panel.Rows)
		kernel.Dot(scores, vectors, panel, nil)
		kernel.Mul(sum, scores, panel, nil)
	}
	subspace.Scale(sum, 1/float64(batchSize))
	viewAsBlock(dst).CopyTransposed(sum)
	return ctx.Err()
}
