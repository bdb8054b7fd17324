// Package subspace implements linear algebra on blocks of a few long vectors: products, orthonormal bases,
// Ritz pairs, sign conventions and principal angles.
package subspace

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/parallel"
)

// Block is a matrix whose rows are vectors.
type Block = kernel.Mat[float64]

// New returns a block of zeros.
func New(rows, cols int) Block { return kernel.New[float64](rows, cols) }

// Workspace operates on blocks, in parallel if their rows are long. It is not safe for concurrent use.
type Workspace struct {
	Workers int
	Rand    *rand.Rand

	scratch []Block // one for each worker
}

// Costs are counted in multiplications.
const (
	minStripCost     = 1 << 19 // amortizes the start of a worker
	minStripLength   = 512     // minimum length at which the tiles are efficient
	maxStripElements = 1 << 15 // elements, so that the copy made by Rotate stays in cache
)

// forEachStrip calls visit on ranges of minLength to maxLength columns in parallel, and then merge in
// order. The ranges do not depend on the worker count.
func (s *Workspace) forEachStrip(cols, columnCost, minLength, maxLength int, visit func(scratch *Block, from, to int), merge func(scratch *Block)) {
	length := kernel.Padded[float64](max(minLength, min(minStripCost/max(columnCost, 1), maxLength)))
	count := (cols + length - 1) / length
	for len(s.scratch) < max(1, min(s.Workers, count)) {
		s.scratch = append(s.scratch, Block{})
	}
	var mergeWorker func(int)
	if merge != nil {
		mergeWorker = func(worker int) { merge(&s.scratch[worker]) }
	}
	// context.Background is never canceled, so the error is always nil.
	_ = parallel.Run(context.Background(), s.Workers, count, func(worker, strip int) {
		visit(&s.scratch[worker], strip*length, min((strip+1)*length, cols))
	}, mergeWorker)
}

// productCost is the cost per column of a product of blocks of a and b rows. Fewer than 4 rows are
// memory-bound and cost as much as 4.
func productCost(a, b int) int { return max(a, 4) * b }

// InnerProducts returns a·bᵀ, the inner products of the rows of a with those of b.
func (s *Workspace) InnerProducts(a, b Block) Block {
	c := New(a.Rows, b.Rows)
	if a.Cols*productCost(a.Rows, b.Rows) <= minStripCost {
		kernel.Dot(c, a, b, nil)
		return c
	}
	s.forEachStrip(a.Cols, productCost(a.Rows, b.Rows), minStripLength, a.Cols, func(part *Block, from, to int) {
		part.Reset(c.Rows, c.Cols)
		kernel.Dot(*part, a.Columns(from, to), b.Columns(from, to), nil)
	}, func(part *Block) { kernel.AccumulateAndClear(c.Data, part.Data) })
	return c
}

// AddProduct adds sign·c·b to dst.
func (s *Workspace) AddProduct(dst Block, sign float64, c, b Block) {
	if sign != 1 {
		c = c.Clone()
		Scale(c, sign)
	}
	if b.Cols*productCost(c.Rows, b.Rows) <= minStripCost {
		kernel.Mul(dst, c, b, nil)
		return
	}
	s.forEachStrip(b.Cols, productCost(c.Rows, b.Rows), minStripLength, b.Cols, func(_ *Block, from, to int) {
		kernel.Mul(dst.Columns(from, to), c, b.Columns(from, to), nil)
	}, nil)
}

// MultiplyTransposed sets z to w·aᵀ, in parallel over the rows of a.
func (s *Workspace) MultiplyTransposed(z, w, a Block) {
	z.Clear()
	s.forEachStrip(a.Rows, productCost(w.Rows, a.Cols), 1, a.Rows, func(_ *Block, from, to int) {
		kernel.Dot(z.Columns(from, to), w, a.Slice(from, to), nil)
	}, nil)
}

// Multiply returns c·b.
func (s *Workspace) Multiply(c, b Block) Block {
	product := New(c.Rows, b.Cols)
	s.AddProduct(product, 1, c, b)
	return product
}

// Rotate overwrites the first rows of w with c·w, in place.
func (s *Workspace) Rotate(w, c Block) {
	s.forEachStrip(w.Cols, productCost(c.Rows, w.Rows), minStripLength, maxStripElements/c.Rows, func(part *Block, from, to int) {
		part.Reset(c.Rows, to-from)
		kernel.Mul(*part, c, w.Columns(from, to), nil)
		w.Columns(from, to).Copy(*part)
	}, nil)
}

// OrthogonalizeAgainst subtracts from w its projection onto an orthonormal basis, and returns w·basisᵀ.
func (s *Workspace) OrthogonalizeAgainst(w, basis Block) Block {
	c := s.InnerProducts(w, basis)
	s.AddProduct(w, -1, c, basis)
	return c
}

// vectorCost is the cost per element of an operation on one vector, which is memory-bound.
const vectorCost = 8

// ComputeNorm is [Norm] in parallel.
func (s *Workspace) ComputeNorm(v []float64) (norm float64) {
	if len(v)*vectorCost <= minStripCost {
		return Norm(v)
	}
	s.forEachStrip(len(v), vectorCost, minStripLength, len(v), func(part *Block, from, to int) {
		part.Reshape(1, 1)
		part.Data[0] = Norm(v[from:to])
	}, func(part *Block) { norm = math.Hypot(norm, part.Data[0]) })
	return norm
}

func (s *Workspace) scaleVector(v []float64, factor float64) {
	if len(v)*vectorCost <= minStripCost {
		floats.Scale(factor, v)
		return
	}
	s.forEachStrip(len(v), vectorCost, minStripLength, len(v), func(_ *Block, from, to int) { floats.Scale(factor, v[from:to]) }, nil)
}

// Scale multiplies every entry of w by factor.
func Scale(w Block, factor float64) {
	for i := range w.Rows {
		floats.Scale(factor, w.Row(i))
	}
}

// Randomize fills w with standard normal samples.
func (s *Workspace) Randomize(w Block) {
	for i := range w.Rows {
		row := w.Row(i)
		for j := range row {
			row[j] = s.Rand.NormFloat64()
		}
	}
}
