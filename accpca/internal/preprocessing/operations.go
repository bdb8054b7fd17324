package preprocessing

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/kernel"
)

// operation is a stage that changes values, prepared for the rows of one source. In both methods, values[e]
// is in column columns[e] of the stage, and the columns ascend. Missing values stay NaN until they are filled in.
type operation interface {
	// stateLength returns the number of values in a row's state.
	stateLength() int
	// processRow checks the stored entries of a whole row, sets its state and overwrites them with their results.
	processRow(state []float64, row *storedRow) *domainError
	// mapEntries overwrites any entries of a row with the same results, given its state.
	mapEntries(state []float64, columns []int32, values []float64)
}

// storedRow is the stored entries of the row that a worker is processing.
type storedRow struct {
	columns []int32
	values  []float64
	// isNonNegative means that every value is finite and at least 0, which saves most checks.
	isNonNegative bool
	scratch       rowScratch
}

// areNonNegative returns false if a value has its sign bit set, or is infinite or NaN.
func areNonNegative(values []float64) bool {
	const infinityBits = 0x7ff << 52
	for _, v := range values {
		if math.Float64bits(v) >= infinityBits {
			return false
		}
	}
	return true
}

// domainError is a value for which a stage is not defined.
type domainError struct {
	column      int32 // of the stage
	value       float64
	requirement string
}

// logarithm is factor·ln(x + offset).
type logarithm struct {
	offset, factor float64
	columns        []int32 // those that it applies to, in ascending order
	appliesTo      []bool  // for each column, or nil for all
}

func (*logarithm) stateLength() int { return 0 }

func (l *logarithm) processRow(_ []float64, row *storedRow) *domainError {
	if row.isNonNegative = row.isNonNegative && l.offset > 0; !row.isNonNegative {
		if invalid := l.checkDomain(row.columns, row.values); invalid != nil {
			return invalid
		}
	}
	l.mapEntries(nil, row.columns, row.values)
	return nil
}

func (l *logarithm) checkDomain(columns []int32, values []float64) *domainError {
	requirement := "values greater than −1"
	if l.offset == 0 {
		requirement = "positive values, whereas log1p also takes 0"
	}
	for e, v := range values {
		if v <= -l.offset && (l.appliesTo == nil || l.appliesTo[columns[e]]) {
			return &domainError{columns[e], v, requirement}
		}
	}
	if l.offset > 0 || l.appliesTo == nil && len(columns) == len(l.columns) {
		return nil
	}
	for _, j := range l.columns { // a sparse row must store all of them
		if _, isStored := slices.BinarySearch(columns, j); !isStored {
			return &domainError{j, 0, requirement}
		}
	}
	return nil
}

func (l *logarithm) mapEntries(_ []float64, columns []int32, values []float64) {
	if l.appliesTo == nil {
		kernel.ApplyLog(values, l.offset, l.factor)
		return
	}
	for e, j := range columns {
		if l.appliesTo[j] {
			kernel.ApplyLog(values[e:e+1], l.offset, l.factor)
		}
	}
}

// invertEntries undoes mapEntries.
func (l *logarithm) invertEntries(columns []int32, values []float64) {
	exponential := math.Expm1
	if l.offset == 0 {
		exponential = math.Exp
	}
	for e, j := range columns {
		if l.appliesTo == nil || l.appliesTo[j] {
			values[e] = exponential(values[e] / l.factor)
		}
	}
}

// rowScaling multiplies the columns by columnFactors, unless that is nil, and then scales each row to the
// target norm. The state is the row's factor.
type rowScaling struct {
	columnFactors []float64 // if set, the norm is Euclidean; otherwise it is the sum
	targetNorm    float64
}

func (*rowScaling) stateLength() int { return 1 }

// minRowNorm keeps the squares in a Euclidean norm above the range in which they lose precision.
const minRowNorm = 1e-150

func (s *rowScaling) processRow(state []float64, row *storedRow) *domainError {
	observed := row.values
	if !row.isNonNegative {
		if e := slices.IndexFunc(row.values, func(v float64) bool { return v < 0 }); e >= 0 {
			return &domainError{row.columns[e], row.values[e], "values that are not negative"}
		}
		observed = row.scratch.replaceMissingWithZero(row.values)
	}
	norm := s.computeNorm(row.columns, observed)
	if state[0] = s.targetNorm / norm; !(norm >= minRowNorm && state[0] > 0 && isFinite(state[0])) {
		if e := slices.IndexFunc(observed, func(v float64) bool { return v > 0 }); e >= 0 {
			return &domainError{row.columns[e], observed[e], fmt.Sprintf("rows whose norm is 0, or at least %g and finite", minRowNorm)}
		}
		state[0] = 0
	}
	s.mapEntries(state, row.columns, row.values)
	return nil
}

func (s *rowScaling) computeNorm(columns []int32, values []float64) float64 {
	var sum0, sum1, sum2, sum3 float64
	if s.columnFactors != nil {
		for e, v := range values {
			v *= s.columnFactors[columns[e]]
			sum0 += v * v
		}
		return math.Sqrt(sum0)
	}
	// Four sums hide the latency of an addition. The rounding of floats.Sum would depend on the alignment.
	for ; len(values) >= 4; values = values[4:] {
		sum0, sum1, sum2, sum3 = sum0+values[0], sum1+values[1], sum2+values[2], sum3+values[3]
	}
	for _, v := range values {
		sum0 += v
	}
	return sum0 + sum1 + (sum2 + sum3)
}

func (s *rowScaling) mapEntries(state []float64, columns []int32, values []float64) {
	if s.columnFactors == nil {
		floats.Scale(state[0], values)
		return
	}
	factor, columnFactors, values := state[0], s.columnFactors, values[:len(columns)]
	for e, j := range columns {
		values[e] *= columnFactors[j] * factor
	}
}
