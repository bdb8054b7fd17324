package solver

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/subspace"
)

const (
	roundoffProbeCount = 4
	// An operator consists of rounding error if its products exceed their error by less than
	// maxNoiseRatio in norm, and by less than maxRowNoiseRatio in every coordinate.
	maxNoiseRatio, maxRowNoiseRatio = 50, 1e3
)

// roundoffProfile describes an operator's products with standard normal vectors.
type roundoffProfile struct {
	rowNorms     []float64 // the root mean square of each coordinate of a product
	rowErrors    []float64 // the same for the product's rounding error
	storageError float64   // see boundStorageError
}

// measureRoundoff multiplies random vectors and linear combinations of them in one product. Exact
// arithmetic is linear, so the difference between the two results is rounding error.
func (r Run) measureRoundoff(ctx context.Context, operator *deflatedOperator) (*roundoffProfile, error) {
	const count = roundoffProbeCount
	w, z, mixing := subspace.New(2*count, operator.Dim()), subspace.New(2*count, operator.Dim()), subspace.New(count, count)
	r.Workspace.Randomize(w.Slice(0, count))
	r.Workspace.Randomize(mixing)
	r.Workspace.OrthonormalizeWithCompanions(mixing)
	r.Workspace.AddProduct(w.Slice(count, 2*count), 1, mixing, w.Slice(0, count))
	if err := operator.Apply(ctx, z, w); err != nil {
		return nil, err
	}
	products, differences := z.Slice(0, count), z.Slice(count, 2*count)
	r.Workspace.AddProduct(differences, -1, mixing, products)
	profile := &roundoffProfile{rowNorms: computeColumnRMS(products), rowErrors: computeColumnRMS(differences)}
	if variances := operator.base.StorageError; variances != nil {
		profile.storageError = r.boundStorageError(operator, variances, profile.rowNorms)
	}
	return profile, nil
}

// boundStorageError returns the trace of the storage error on the operator's subspace, or 0 if that error
// cannot explain every row. Row j of a covariance with the diagonal u has a norm of at most √(uⱼ·Σu), so the
// error of a large column cannot account for the variance of a small one.
func (r Run) boundStorageError(operator *deflatedOperator, variances, rowNorms []float64) float64 {
	const margin = 100 // for the sampling error of the two estimates, in the worst of many rows
	errors, restricted := subspace.New(roundoffProbeCount, len(variances)), subspace.New(roundoffProbeCount, operator.Dim())
	r.Workspace.Randomize(errors)
	for i := range errors.Rows {
		for j, variance := range variances {
			errors.Row(i)[j] *= math.Sqrt(variance)
		}
	}
	operator.restrict(restricted, errors)
	deviations := computeColumnRMS(restricted)
	totalDeviation := floats.Norm(deviations, 2)
	for j, norm := range rowNorms {
		if norm > margin*deviations[j]*totalDeviation {
			return 0
		}
	}
	return totalDeviation * totalDeviation
}

func computeColumnRMS(block Block) []float64 {
	rms := make([]float64, block.Cols)
	for i := range block.Rows {
		for j, value := range block.Row(i) {
			rms[j] = math.Hypot(rms[j], value)
		}
	}
	floats.Scale(1/math.Sqrt(float64(block.Rows)), rms)
	return rms
}

// norm estimates the operator's Frobenius norm.
func (p *roundoffProfile) norm() float64 { return floats.Norm(p.rowNorms, 2) }

// productError estimates the rounding error of the product with the worst unit vector.
func (p *roundoffProfile) productError() float64 { return floats.Norm(p.rowErrors, 2) }

// isRoundingError reports whether the operator is indistinguishable from zero. The test of each row
// finds small entries that the error of large ones hides in the norm.
func (p *roundoffProfile) isRoundingError() bool {
	for j, norm := range p.rowNorms {
		if norm > maxRowNoiseRatio*p.rowErrors[j] {
			return false
		}
	}
	return p.norm() <= maxNoiseRatio*p.productError()
}

// minRowNorm returns the smallest norm of a row that is not zero, or +Inf if there is none.
func (p *roundoffProfile) minRowNorm() float64 {
	smallest := math.Inf(1)
	for _, norm := range p.rowNorms {
		if norm > 0 {
			smallest = min(smallest, norm)
		}
	}
	return smallest
}
