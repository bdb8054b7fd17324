package preprocessing

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/kernel"
)

// Imputer predicts the missing values of a row from its observed ones.
//
// Let y be the row minus Mean, divided by Scale, and let U be Factors: the principal axes as rows, each
// multiplied by √(1 − σ²/λ). The missing part m of y is the one that the regularized reconstruction UᵀU·y
// leaves unchanged: yₘ = Uₘᵀz, where (I − UₘUₘᵀ)·z = Uₒyₒ over the observed part o. This is also the
// conditional mean under probabilistic PCA with the noise variance σ².
type Imputer struct {
	Mean, Scale []float64 // of length d
	Factors     []float64 // rank×d, row-major; a rank of 0 fills in the mean
}

func (m *Imputer) factorMatrix() kernel.Mat[float64] {
	d := len(m.Mean)
	return kernel.Mat[float64]{Data: m.Factors, Rows: len(m.Factors) / d, Cols: d, Stride: d}
}

// MeasureChange returns the largest difference from another imputer of the same columns: of the means
// relative to the root mean square spread of the scaled rows, of the scales relative to themselves, and of
// UᵀU in the Frobenius norm.
func (m *Imputer) MeasureChange(other *Imputer, spread float64) (change float64) {
	for j, scale := range m.Scale {
		change = max(change, math.Abs(m.Mean[j]-other.Mean[j])/scale/spread, math.Abs(other.Scale[j]/scale-1))
	}
	squaredProductNorm := func(a, b kernel.Mat[float64]) float64 {
		product := kernel.New[float64](a.Rows, b.Rows)
		kernel.Dot(product, a, b, nil)
		return floats.Dot(product.Data, product.Data)
	}
	u, v := m.factorMatrix(), other.factorMatrix()
	return max(change, math.Sqrt(max(squaredProductNorm(u, u)+squaredProductNorm(v, v)-2*squaredProductNorm(u, v), 0)))
}

// imputation is the operation of an Imputer. The state of a row is z.
type imputation struct {
	*Imputer
	factors, factorsByColumn kernel.Mat[float64] // U and Uᵀ
	inverseScale             []float64
	isSparse                 bool
	meanScores               []float64 // U·(Mean/Scale), which centers a sparse row implicitly
}

// rowScratch is the memory of one worker.
type rowScratch struct {
	missingEntries       []int32
	values               []float64
	missingFactors, gram kernel.Mat[float64]
}

// findMissing returns the indices of the NaNs, without a branch, and sizes s.values like values.
func (s *rowScratch) findMissing(values []float64) []int32 {
	s.values = slices.Grow(s.values[:0], len(values))[:len(values)]
	s.missingEntries = slices.Grow(s.missingEntries[:0], len(values))[:len(values)]
	entries, count := s.missingEntries, 0
	for e, v := range values {
		entries[count] = int32(e)
		count += boolToInt(math.IsNaN(v))
	}
	return entries[:count]
}

// replaceMissingWithZero returns a copy of values.
func (s *rowScratch) replaceMissingWithZero(values []float64) []float64 {
	missing := s.findMissing(values)
	copy(s.values, values)
	for _, e := range missing {
		s.values[e] = 0
	}
	return s.values
}

func newImputation(imputer *Imputer, isSparse bool) *imputation {
	u := imputer.factorMatrix()
	m := &imputation{imputer, u, kernel.New[float64](u.Cols, u.Rows), make([]float64, u.Cols), isSparse, make([]float64, u.Rows)}
	m.factorsByColumn.CopyTransposed(u)
	for j, scale := range m.Scale {
		if m.inverseScale[j] = 1 / scale; isSparse {
			floats.AddScaled(m.meanScores, m.Mean[j]/scale, m.factorsByColumn.Row(j))
		}
	}
	return m
}

func (m *imputation) stateLength() int { return m.factors.Rows }

func (m *imputation) processRow(z []float64, row *storedRow) *domainError {
	if row.isNonNegative {
		return nil
	}
	missing := row.scratch.findMissing(row.values)
	if len(missing) > 0 && len(z) > 0 {
		m.projectObserved(z, row, missing)
		m.factorizeMissing(&row.scratch, row.columns, missing)
		solveCholesky(&row.scratch.gram, z)
	}
	for _, e := range missing {
		row.values[e] = m.predict(z, int(row.columns[e]))
	}
	return nil
}

// factorizeMissing sets scratch.missingFactors to Uₘᵀ, and scratch.gram to the Cholesky factor of I − UₘUₘᵀ.
func (m *imputation) factorizeMissing(scratch *rowScratch, columns, missing []int32) {
	// Rows of Uₘᵀ are copied with their padding, so that the product runs on whole vectors.
	rank, factors := m.factors.Rows, &scratch.missingFactors
	paddedRank := kernel.Padded[float64](rank)
	factors.Reshape(len(missing), paddedRank)
	for i, e := range missing {
		copy(factors.Data[i*factors.Stride:][:paddedRank], m.factorsByColumn.Data[int(columns[e])*m.factorsByColumn.Stride:])
	}
	scratch.gram.Reset(rank, paddedRank)
	kernel.MulT(scratch.gram, factors.Columns(0, rank), *factors)
	factorizeIdentityMinus(&scratch.gram)
}

// predict returns the value of column j in a row with the state z.
func (m *imputation) predict(z []float64, j int) float64 {
	var y float64
	for i, factor := range m.factorsByColumn.Data[j*m.factorsByColumn.Stride:][:len(z)] {
		y += factor * z[i]
	}
	return m.Mean[j] + m.Scale[j]*y
}

// boolToInt compiles to code without a branch.
func boolToInt(condition bool) (value int) {
	if condition {
		value = 1
	}
	return value
}

// projectObserved sets z to Uₒyₒ, given the indices of the missing entries.
func (m *imputation) projectObserved(z []float64, row *storedRow, missing []int32) {
	columns, values, y := row.columns, row.values, row.scratch.values
	if floats.ScaleTo(z, -1, m.meanScores); m.isSparse {
		for e, j := range columns {
			v := values[e]
			if math.IsNaN(v) {
				v = m.Mean[j]
			}
			floats.AddScaled(z, v*m.inverseScale[j], m.factorsByColumn.Row(int(j)))
		}
		return
	}
	mean, inverseScale := m.Mean[:len(y)], m.inverseScale[:len(y)]
	for j, v := range values[:len(y)] {
		y[j] = (v - mean[j]) * inverseScale[j]
	}
	for _, j := range missing {
		y[j] = 0
	}
	kernel.Dot(kernel.Vector(z), kernel.Vector(y), m.factors, nil)
}

// minPivot keeps a pivot positive if rounding cancels it, as it can for a row with few observed values.
const minPivot = 1e-14

// factorizeIdentityMinus overwrites g with the lower Cholesky factor of I − g, with reciprocals on its diagonal.
func factorizeIdentityMinus(g *kernel.Mat[float64]) {
	for i := range g.Rows {
		row := g.Data[i*g.Stride:][:i+1]
		pivot := 1 - row[i]
		for j := range i {
			earlier, entry := g.Data[j*g.Stride:][:j+1], -row[j]
			for l, v := range earlier[:j] {
				entry -= row[l] * v
			}
			entry *= earlier[j]
			row[j], pivot = entry, pivot-entry*entry
		}
		row[i] = 1 / math.Sqrt(max(pivot, minPivot))
	}
}

// solveCholesky overwrites b with the solution of the system that factorizeIdentityMinus factorized into g.
func solveCholesky(g *kernel.Mat[float64], b []float64) {
	for i, sum := range b {
		row := g.Data[i*g.Stride:][:i+1]
		for j, v := range row[:i] {
			sum -= v * b[j]
		}
		b[i] = sum * row[i]
	}
	for i := len(b) - 1; i >= 0; i-- {
		row := g.Data[i*g.Stride:][:i+1]
		b[i] *= row[i]
		for j, v := range row[:i] {
			b[j] -= v * b[i]
		}
	}
}

func (m *imputation) mapEntries(z []float64, columns []int32, values []float64) {
	for e, v := range values {
		if math.IsNaN(v) {
			values[e] = m.predict(z, int(columns[e]))
		}
	}
}
