// Package strategy presents data to the solvers as an operator, and selects the route with the lowest
// estimated cost.
package strategy

import (
	"context"
	"errors"
	"fmt"

	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
)

// Block is a matrix with one vector in each row.
type Block = solver.Block

// Config specifies which covariance is analysed, and with which resources.
type Config struct {
	pass.Normalization
	Centered bool
	Scheme   *solver.Scheme // nil lets the cost model select the route
	Device   pass.Device    // nil for the CPU
	Workers  int
	// SolvesRepeatedly is set if K may grow between solves, which an exact covariance serves without further passes.
	SolvesRepeatedly bool
	MemoryLimit      int          // bytes for a dense square matrix and its partial sums
	Cost             *solver.Cost // records every read of the data
}

var lanczosScheme = solver.Scheme{Kind: solver.Lanczos}

// Dataset is a set of rows whose covariance can be solved repeatedly, for different K.
type Dataset interface {
	// Shape returns the dimensions, and whether all values are stored in float32 or less.
	Shape() (rowCount, columnCount int, singlePrecision bool)
	ColumnNames() []string
	// Moments is valid once Solve has returned a result.
	Moments() *pass.Moments
	Solve(ctx context.Context, run solver.Run) (*solver.Result, error)
	// Operators returns the float64 covariance as an explicit matrix and as passes over the rows. Either may be nil.
	Operators() (matrix *DenseOperator, rowOperator solver.Operator)
	// Resolve applies [solver.Run.Resolve] to a successful result of Solve, or to its first pairs.
	Resolve(ctx context.Context, run solver.Run, result *solver.Result) (*solver.Result, error)
}

// CheckShape returns an error unless data of this shape can have a variance.
func CheckShape(rowCount, columnCount int) error {
	switch {
	case rowCount == 0 || columnCount == 0:
		return fmt.Errorf("the data is empty: it has %d rows and %d columns", rowCount, columnCount)
	case rowCount == 1:
		return errors.New("the data has one row, and a variance needs at least two")
	}
	return nil
}

// minWeightSum is two rows, less rounding error. The divisor is the sum minus 1, so weights that were
// normalised to 1, and perhaps then rounded, would inflate the variances without bound.
const minWeightSum = 2 - 1e-9

// CheckMoments returns an error unless the moments have enough weight and a positive total variance.
func (c *Config) CheckMoments(m *pass.Moments) error {
	switch {
	case !(c.Divisor(m) > 0) || !c.Population && m.Weight < minWeightSum:
		return fmt.Errorf("the weights sum to %.6g; they count how often each row occurs, so their sum must be at least 2: "+
			"multiply relative weights by a constant so that they sum to the number of rows", m.Weight)
	case c.TotalVariance(m) > 0:
		return nil
	case c.Centered:
		return errors.New("the data has no variance: all rows are the same")
	}
	return errors.New("the data has no variance: all entries are zero")
}
