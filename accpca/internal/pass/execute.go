package pass

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/kernel"
)

// executor runs the block operations on one kind of storage in one precision. X is the shifted and
// scaled rows, each multiplied by the square root of its weight, and F is the diagonal matrix of the
// column factors. A nil rowIndices selects all rows.
type executor interface {
	// Multiply returns w·F·XᵀX and, if fuseMoments is set, the moment sums of dense rows.
	Multiply(ctx context.Context, rowIndices []int, w Block, fuseMoments bool) (Sums, error)
	// Project writes X·F·wᵀ to dst, and the squared residuals unless that slice is nil.
	Project(ctx context.Context, dst ScoreMatrix, w Block, squaredResiduals []float64) error
	// Combine returns uᵀ·X for coefficients u with the given number of columns.
	Combine(ctx context.Context, u ScoreMatrix, width int) (Sums, error)
}

// Backend runs all operations on dense rows: on the CPU in one precision, or on a [Device]. It reports each
// successful operation to [Pass.ReportRead].
type Backend interface {
	executor
	// SumMoments returns the moment sums.
	SumMoments(ctx context.Context) (Sums, error)
	// SumGram returns XᵀX and, if fuseMoments is set, the moment sums.
	SumGram(ctx context.Context, rowIndices []int, precision Precision, fuseMoments bool) (Sums, error)
}

// Sums is the result of an operation. All but gram is scratch memory, valid until the next one.
type Sums struct {
	Product  Block
	Moments  Block // rows Σ x, Σ x² and Σ |x|
	Gram     Block
	extra    []float64 // the packed triangle of gram, or the sums of the scores of a zero-copy product
	zeroCopy bool      // the rows were read without being centered
}

func (p *Pass) selectExecutor(precision Precision) executor {
	if !p.src.IsSparse() {
		return p.selectBackend(precision)
	}
	if p.sparse == nil {
		p.sparse = newSparseExecutor(p)
	}
	return p.sparse
}

// selectBackend returns the backend for dense rows. It expands sparse rows a panel at a time.
func (p *Pass) selectBackend(precision Precision) Backend {
	switch {
	case p.device != nil:
		return p.device
	case precision != Float64 && p.float32Safe:
		return p.dense32
	}
	return p.dense64
}

// ReportRead calls OnRead if err is nil, and returns err.
func (p *Pass) ReportRead(rowCount int, err error) error {
	if err == nil && p.OnRead != nil {
		p.OnRead(rowCount)
	}
	return err
}

// runWithMoments runs an operation over all rows, and has it compute the moments too if they are
// unknown or can be improved from float32. The shift and scale come from a few rows; if the moments
// show them to be inadequate, the operation is repeated with a shift and scale from all rows.
func (p *Pass) runWithMoments(ctx context.Context, precision Precision, operation func(fuseMoments bool) (Sums, error)) (Sums, error) {
	if p.hasMoments && (!p.momentsInFloat32 || precision != Float64) {
		return operation(false)
	}
	if err := p.initializeShiftAndScale(ctx); err != nil {
		return Sums{}, err
	}
	// With known moments the scale is final, because a solver already works in its units.
	for scaleIsFinal := p.hasMoments; ; scaleIsFinal = true {
		sums, err := operation(true)
		if err != nil {
			return sums, err
		}
		m := p.moments
		m.Rows, m.Weight = p.src.Rows, p.src.sumWeights(nil)
		m.setFromSums(sums.Moments.Row(0), sums.Moments.Row(1))
		if scaleIsFinal && !isFinite(floats.Sum(m.SumSquares)) {
			return sums, p.src.ExplainNonFinite()
		}
		if scaleIsFinal || m.isWellScaled(sums.Moments.Row(2), precision) {
			p.factors, p.float32Safe = p.normalization.ColumnFactors(m), p.float32Safe && m.isInRange(m.SumSquares, Float32)
			p.hasMoments, p.momentsInFloat32 = true, precision == Float32
			if p.zeroCopySafe = p.isZeroCopySafe(); sums.zeroCopy && !p.zeroCopySafe {
				continue // assumedVariance was too high
			}
			return sums, nil
		}
		if m, err = p.estimateShiftAndScale(ctx, 1); err != nil {
			return sums, err
		}
		p.setMoments(m, false)
	}
}

// initializeShiftAndScale estimates the shift and scale from a few rows, unless they are known.
func (p *Pass) initializeShiftAndScale(ctx context.Context) error {
	const sampleSize = 16
	if p.moments != nil {
		return nil
	}
	m, err := p.estimateShiftAndScale(ctx, max(p.src.Rows/sampleSize, 1)|1) // odd, in case two kinds of row alternate
	if err == nil {
		p.setMoments(m, false)
	}
	return err
}

// setMoments derives the column transform from m, which has only a shift and a scale unless complete is set.
func (p *Pass) setMoments(m *Moments, complete bool) {
	const maxFloat32Scale = 0x1p100
	p.moments, p.hasMoments, p.factors, p.sparse = m, complete, p.normalization.ColumnFactors(m), nil
	p.transform = kernel.ColumnTransform{Shift: m.Shift, Scale: m.Scale}
	p.zeroCopySafe, p.float32Safe = p.isZeroCopySafe(), !complete || m.isInRange(m.SumSquares, Float32)
	if p.src.rows32.Data == nil {
		return
	}
	p.transform.Shift32, p.transform.Scale32 = make([]float32, len(m.Shift)), make([]float32, len(m.Shift))
	for j, shift := range m.Shift {
		scale := m.Scale[j]
		p.transform.Shift32[j], p.transform.Scale32[j] = float32(shift), float32(scale)
		scaleInRange := scale == 0 || scale > 1/maxFloat32Scale && scale < maxFloat32Scale
		p.float32Safe = p.float32Safe && float64(float32(shift)) == shift && scaleInRange
	}
}

// ScoreMatrix is a strided view of a caller's matrix with one row for each row of the source.
type ScoreMatrix struct {
	Data                 []float64
	RowStride, ColStride int
}

// storeScores copies width scores of each row of a panel, with the given strides, to dst.
func storeScores[T kernel.Float](dst ScoreMatrix, rowIndices []int, width int, scores []T, rowStride, colStride int) {
	for k := range width {
		to, from := dst.Data[k*dst.ColStride:], scores[k*colStride:]
		for i, row := range rowIndices {
			to[row*dst.RowStride] = float64(from[i*rowStride])
		}
	}
}

// loadScores is the inverse of storeScores.
func loadScores[T kernel.Float](src ScoreMatrix, rowIndices []int, width int, scores []T, rowStride, colStride int) {
	for k := range width {
		from, to := src.Data[k*src.ColStride:], scores[k*colStride:]
		for i, row := range rowIndices {
			to[i*rowStride] = T(from[row*src.RowStride])
		}
	}
}
