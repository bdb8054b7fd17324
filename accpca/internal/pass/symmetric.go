package pass

import (
	"context"
	"math/rand/v2"
)

// Symmetric multiplies by a symmetric matrix, or by a sample of its entries.
type Symmetric struct {
	*Pass
	entryRows []int32 // row index of each stored entry, built by the first Sample
}

// NewSymmetric prepares products with a square source.
func NewSymmetric(src *Source, workers int) *Symmetric {
	unweighted := *src
	unweighted.Weights = nil
	return &Symmetric{Pass: New(&unweighted, false, Normalization{}, workers)}
}

// Multiply sets z to w times the matrix. The first call allocates the column transform, which no other method needs.
func (s *Symmetric) Multiply(ctx context.Context, z, w Block) error {
	if !s.hasMoments {
		s.Pass = NewWithShiftAndScale(s.src, nil, nil, 0, s.workers)
	}
	return s.ProjectTransposed(ctx, z, w)
}

// Sample sets z to an unbiased estimate of w·A from size stored entries, drawn with replacement.
func (s *Symmetric) Sample(ctx context.Context, z, w Block, size int, rng *rand.Rand) error {
	z.Clear()
	src, entries := s.src, s.src.EntryCount()
	if entries == 0 {
		return nil
	}
	samplingWeight := float64(entries) / float64(size)
	add := func(i, j int, v float64) {
		for k := range z.Rows {
			z.Data[k*z.Stride+i] += samplingWeight * v * w.Data[k*w.Stride+j]
		}
	}
	if !src.IsSparse() {
		return src.WithMapping(func() error {
			v := make([]float64, 1)
			for drawn := 0; drawn < size && ctx.Err() == nil; drawn++ {
				i, j := rng.IntN(src.Rows), rng.IntN(src.Cols)
				src.readEntries(v, i, j, false)
				add(i, j, v[0])
			}
			return ctx.Err()
		})
	}
	starts, columns, values := src.sparse.Raw()
	for i := 0; len(s.entryRows) < entries; i++ {
		for range starts[i+1] - starts[i] {
			s.entryRows = append(s.entryRows, int32(i))
		}
	}
	// Drawing indices in batches lets the cache misses of the random reads overlap.
	var drawn [256]int
	for remaining := size; remaining > 0 && ctx.Err() == nil; remaining -= len(drawn) {
		entryIndices := drawn[:min(remaining, len(drawn))]
		for i := range entryIndices {
			entryIndices[i] = rng.IntN(entries)
		}
		for _, e := range entryIndices {
			add(int(s.entryRows[e]), int(columns[e]), values[e])
		}
	}
	return ctx.Err()
}
