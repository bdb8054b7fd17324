package pass

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/kernel"
)

// Precision is the arithmetic of a pass.
type Precision int

const (
	// Float64 computes in float64 throughout.
	Float64 Precision = iota
	// Float32 multiplies dense rows in float32, twice as fast, and adds partial sums in float64.
	Float32
	// Int16 also quantizes the rows, and applies only to [Pass.ComputeScatter]: see [kernel.GramInt16].
	Int16
)

// Pass runs operations over the rows of one source and reuses their scratch memory. It is not safe
// for concurrent use.
type Pass struct {
	// OnRead, unless nil, is called on the caller's goroutine after each successful operation with the
	// number of rows read. The scans that only choose the shift and scale are not reported.
	OnRead func(rowCount int)

	src           *Source
	workers       int
	centered      bool
	normalization Normalization

	moments          *Moments
	hasMoments       bool // false while moments holds only a shift and a scale
	momentsInFloat32 bool
	factors          []float64 // from scaled to analyzed columns
	transform        kernel.ColumnTransform
	float32Safe      bool // the scaled columns are within the range of float32 arithmetic
	zeroCopySafe     bool // see isZeroCopySafe

	copiesSparseRows bool // see [Pass.EnableSparseCopy]

	// These fields are interfaces because the public API reaches this type. The compiler would otherwise
	// instantiate the generic executors again in every package that uses accpca, such as each notebook cell.
	dense64, dense32 Backend
	sparse           executor

	device        DeviceBackend // nil on the CPU
	releaseDevice func()
}

// New prepares passes over the rows of src, centered on their mean or not.
func New(src *Source, centered bool, normalization Normalization, workers int) *Pass {
	p := &Pass{src: src, workers: workers, centered: centered, normalization: normalization}
	p.dense64, p.dense32 = &denseExecutor[float64]{pass: p}, &denseExecutor[float32]{pass: p}
	return p
}

// NewWithMoments prepares passes over all or some of the rows that have the moments m.
func NewWithMoments(src *Source, m *Moments, normalization Normalization, workers int) *Pass {
	p := New(src, m.Centered, normalization, workers)
	p.setMoments(m, true)
	return p
}

// NewWithShiftAndScale prepares passes over the rows (x − mean)·scale. A nil mean or scale is omitted. A
// sparse column is centered explicitly if its scaled mean is large relative to √variance.
func NewWithShiftAndScale(src *Source, mean, scale []float64, variance float64, workers int) *Pass {
	zeros, ones := make([]float64, src.Cols), slices.Repeat([]float64{1}, src.Cols)
	m := &Moments{Centered: mean != nil, Weight: 1, Shift: mean, Scale: scale, MeanOffset: zeros, SumSquares: zeros}
	if mean == nil {
		m.Shift = zeros
	}
	if scale == nil {
		m.Scale = ones
	}
	if variance > 0 {
		m.SumSquares = slices.Repeat([]float64{variance}, src.Cols)
	}
	p := NewWithMoments(src, m, Normalization{}, workers)
	p.factors = ones
	return p
}

// Moments returns the moments of the rows, which the first full pass computes.
func (p *Pass) Moments() *Moments { return p.moments }

// HasMoments reports whether the moments have been computed.
func (p *Pass) HasMoments() bool { return p.hasMoments }

// CanFuseMoments reports whether [Pass.MultiplyCovariance] can compute the moments in the same pass.
// If not, [Pass.ComputeMoments] must be called first.
func (p *Pass) CanFuseMoments() bool { return !p.normalization.Standardize && !p.src.IsSparse() }

// ComputeMoments computes the moments if they are unknown, and moves the shift to the mean.
func (p *Pass) ComputeMoments(ctx context.Context) (err error) {
	switch {
	case p.hasMoments:
	case p.src.IsSparse():
		err = p.computeSparseMoments(ctx)
	default:
		_, err = p.runWithMoments(ctx, Float64, func(bool) (Sums, error) { return p.selectBackend(Float64).SumMoments(ctx) })
	}
	if err != nil {
		return err
	}
	p.moments.recenter(p.src.SinglePrecision)
	p.setMoments(p.moments, true)
	return nil
}

// ComputeScatter returns the moments together with their scatter matrix.
func (p *Pass) ComputeScatter(ctx context.Context, precision Precision) (*Moments, error) {
	if p.src.IsSparse() {
		return p.computeSparseScatter(ctx)
	}
	momentPrecision := min(precision, Float32) // Int16 sums the moments in float32
	sums, err := p.runWithMoments(ctx, momentPrecision, func(fuseMoments bool) (Sums, error) {
		return p.selectBackend(precision).SumGram(ctx, nil, precision, fuseMoments)
	})
	if err == nil {
		p.moments.setScatter(sums.Gram, p.moments.MeanOffset)
	}
	return p.moments, err
}

// EstimateCovariance estimates the analyzed covariance from the given rows, in [Int16] precision.
// The result has the [Normalization.Exponent] of the current moments.
func (p *Pass) EstimateCovariance(ctx context.Context, rowIndices []int) (Block, error) {
	if err := p.initializeShiftAndScale(ctx); err != nil {
		return Block{}, err
	}
	sums, err := p.selectBackend(Int16).SumGram(ctx, rowIndices, Int16, true)
	if err != nil {
		return Block{}, err
	}
	sample := p.moments.Clone()
	sample.Rows, sample.Weight = len(rowIndices), p.src.sumWeights(rowIndices)
	sample.setFromSums(sums.Moments.Row(0), sums.Moments.Row(1))
	sample.setScatter(sums.Gram, sample.MeanOffset)
	samplingWeight := float64(p.src.Rows) / float64(len(rowIndices))
	floats.Scale(samplingWeight, sample.Scatter.Data)
	if sample.Weight *= samplingWeight; p.hasMoments { // standardize by the deviations of all rows
		sample.Weight, sample.SumSquares = p.moments.Weight, p.moments.SumSquares
	}
	return p.normalization.Covariance(sample), nil
}

// MultiplyCovariance sets z to w times the analyzed covariance, reading each row once.
func (p *Pass) MultiplyCovariance(ctx context.Context, z, w Block, precision Precision) error {
	sums, err := p.runWithMoments(ctx, precision, func(fuseMoments bool) (Sums, error) {
		return p.selectExecutor(precision).Multiply(ctx, nil, w, fuseMoments)
	})
	if err == nil {
		p.finishProduct(z, w, sums.Product, 1)
	}
	return err
}

// maxScalarBatchCost is the number of multiplications up to which scalar loops are faster than tiles.
const maxScalarBatchCost = 128

// MultiplyBatch estimates [Pass.MultiplyCovariance] from the given rows. The moments must be known.
func (p *Pass) MultiplyBatch(ctx context.Context, z, w Block, rowIndices []int) error {
	samplingWeight := float64(p.src.Rows) / float64(len(rowIndices))
	if len(rowIndices)*w.Rows*w.Cols <= maxScalarBatchCost && p.src.rows64.Data != nil && p.src.mapped == nil && p.device == nil {
		p.multiplyScalar(z, w, rowIndices)
		p.finishProduct(z, w, z, samplingWeight)
		return p.ReportRead(len(rowIndices), nil)
	}
	sums, err := p.selectExecutor(Float64).Multiply(ctx, rowIndices, w, false)
	if err == nil {
		p.finishProduct(z, w, sums.Product, samplingWeight)
	}
	return err
}

// multiplyScalar is executor.multiply for a few float64 rows. It does not allocate.
func (p *Pass) multiplyScalar(z, w Block, rowIndices []int) {
	shift, scale, factors := p.transform.Shift[:w.Cols], p.transform.Scale[:w.Cols], p.factors[:w.Cols]
	for i := range w.Rows {
		from, to := w.Row(i), z.Row(i)
		clear(to)
		for _, row := range rowIndices {
			x, score := p.src.rows64.Row(row), 0.0
			for j, v := range x {
				score += (v - shift[j]) * scale[j] * factors[j] * from[j]
			}
			score *= p.src.Weight(row)
			for j, v := range x {
				to[j] += (v - shift[j]) * scale[j] * score
			}
		}
	}
}

// Prefetch prefetches a row that a later batch selects.
func (p *Pass) Prefetch(row int) {
	if p.src.rows64.Data != nil {
		kernel.Prefetch(p.src.rows64.Row(row))
	} else if p.src.rows32.Data != nil {
		kernel.Prefetch(p.src.rows32.Row(row))
	}
}

// finishProduct converts sums about the shift to the covariance product about the mean, and multiplies
// them by samplingWeight, the reciprocal of the fraction of rows read. Sparse sums are about the mean
// already.
func (p *Pass) finishProduct(z, w, sums Block, samplingWeight float64) {
	m, factors := p.moments, p.factors
	inverseDivisor, offset := 1/p.normalization.Divisor(m), m.MeanOffset[:len(factors)]
	for i := range z.Rows {
		var offsetScore float64
		if p.centered && !p.src.IsSparse() {
			for j, v := range w.Row(i) {
				offsetScore += v * factors[j] * offset[j]
			}
			offsetScore *= p.sourceWeight()
		}
		to := z.Row(i)
		for j, sum := range sums.Row(i)[:len(to)] {
			to[j] = (samplingWeight*sum - offsetScore*offset[j]) * factors[j] * inverseDivisor
		}
	}
}

// sourceWeight returns the weight of this source's rows. If they are one part of the data, the mean
// corrections of all parts add up to that of the whole.
func (p *Pass) sourceWeight() float64 {
	switch {
	case p.src.Rows == p.moments.Rows:
		return p.moments.Weight
	case p.src.Weights == nil:
		return float64(p.src.Rows)
	}
	return floats.Sum(p.src.Weights)
}

// Project sets row i of dst to the scores of analyzed row i on the rows of w. If squaredResiduals is
// not nil, it must hold zeros, and receives each row's squared distance from the span of an orthonormal w.
func (p *Pass) Project(ctx context.Context, dst, w Block, squaredResiduals []float64) error {
	return p.selectExecutor(Float64).Project(ctx, ScoreMatrix{dst.Data, dst.Stride, 1}, w, squaredResiduals)
}

// ProjectTransposed sets dst to w·Xᵀ, where X is the analyzed rows.
func (p *Pass) ProjectTransposed(ctx context.Context, dst, w Block) error {
	return p.selectExecutor(Float64).Project(ctx, ScoreMatrix{dst.Data, 1, dst.Stride}, w, nil)
}

// CombineRows sets z to u·X, where X is the analyzed rows.
func (p *Pass) CombineRows(ctx context.Context, z, u Block) error {
	sums, err := p.selectExecutor(Float64).Combine(ctx, ScoreMatrix{u.Data, 1, u.Stride}, z.Rows)
	if err != nil {
		return err
	}
	for i := range z.Rows {
		floats.MulTo(z.Row(i), sums.Product.Row(i)[:z.Cols], p.factors)
	}
	return nil
}
