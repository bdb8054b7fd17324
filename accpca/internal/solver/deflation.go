package solver

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/parallel"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// deflatedOperator is an operator restricted to the orthogonal complement of some locked vectors.
//
// The complement's basis is a product of Householder reflections, each of which maps a locked vector to
// its largest coordinate. That pivoting keeps rounding errors proportional to each coordinate's own
// scale, so eigenvalues far below the rounding error of the locked ones remain accurate.
type deflatedOperator struct {
	derivedOperator
	workers     int
	reflectors  [][]float64 // unit vectors u of the reflections I − 2uuᵀ
	freeIndices []int       // the coordinates that no locked vector maps to
}

func newDeflatedOperator(base *Problem, workers int) *deflatedOperator {
	d := &deflatedOperator{workers: workers, freeIndices: make([]int, base.Dim())}
	d.derivedOperator = derivedOperator{base, d.multiplyDeflated}
	for j := range d.freeIndices {
		d.freeIndices[j] = j
	}
	return d
}

func (d *deflatedOperator) Dim() int { return len(d.freeIndices) }

func (d *deflatedOperator) multiplyDeflated(z, w Block, multiplyBase func(z, w Block) error) error {
	product := subspace.New(w.Rows, d.base.Dim())
	if err := multiplyBase(product, d.expand(w)); err != nil {
		return err
	}
	d.restrict(z, product)
	return nil
}

// problem returns the deflated problem, whose residuals have a rounding error of about roundoff.
func (d *deflatedOperator) problem(roundoff float64) *Problem {
	return &Problem{
		Operator: d, Sampler: d.sampler(), Semidefinite: d.base.Semidefinite, LanczosWidth: d.base.LanczosWidth, ProductCost: d.base.ProductCost, roundoff: roundoff,
		ScratchBytes: func(width int) float64 { return d.base.EstimateScratch(width) + VectorBytes(2*width, d.base.Dim()) },
	}
}

// expand returns the vectors whose coordinates in the complement are the rows of w.
func (d *deflatedOperator) expand(w Block) Block {
	expanded := subspace.New(w.Rows, d.base.Dim())
	d.forEachRow(w.Rows, func(i int) {
		vector := expanded.Row(i)
		for j, value := range w.Row(i) {
			vector[d.freeIndices[j]] = value
		}
		for _, reflector := range slices.Backward(d.reflectors) {
			reflect(vector, reflector)
		}
	})
	return expanded
}

// restrict sets dst to the coordinates in the complement of the rows of vectors, which it overwrites.
func (d *deflatedOperator) restrict(dst, vectors Block) {
	d.forEachRow(vectors.Rows, func(i int) {
		vector, coordinates := vectors.Row(i), dst.Row(i)
		for _, reflector := range d.reflectors {
			reflect(vector, reflector)
		}
		for j, index := range d.freeIndices {
			coordinates[j] = vector[index]
		}
	})
}

func (d *deflatedOperator) forEachRow(rowCount int, visit func(rowIndex int)) {
	_ = parallel.Run(context.Background(), d.workers, rowCount, func(_, i int) { visit(i) }, nil) // the context is never cancelled
}

func reflect(vector, reflector []float64) {
	floats.AddScaled(vector, -2*floats.Dot(vector, reflector), reflector)
}

// lock removes the span of a vector, given in the base operator's coordinates, from the complement. It
// returns the normalised part of the vector that was in the complement.
func (d *deflatedOperator) lock(vector Block) Block {
	coordinates := subspace.New(1, d.Dim())
	d.restrict(coordinates, vector)
	subspace.Scale(coordinates, 1/subspace.Norm(coordinates.Row(0)))
	locked := d.expand(coordinates)

	reflector, pivot := make([]float64, d.base.Dim()), 0
	for j, value := range coordinates.Row(0) {
		if reflector[d.freeIndices[j]] = value; math.Abs(value) > math.Abs(coordinates.Data[pivot]) {
			pivot = j
		}
	}
	reflector[d.freeIndices[pivot]] += math.Copysign(1, coordinates.Data[pivot])
	floats.Scale(1/subspace.Norm(reflector), reflector)
	d.reflectors, d.freeIndices = append(d.reflectors, reflector), slices.Delete(d.freeIndices, pivot, pivot+1)
	return locked
}
