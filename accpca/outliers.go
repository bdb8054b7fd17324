package accpca

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/accpca/toolkit/accpca/rows"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"
)

// OutlierStatistics holds two distances of each row from a model, and their upper control limits.
type OutlierStatistics struct {
	// T2 is Hotelling's T², the squared Mahalanobis distance from the mean within the components.
	T2 []float64
	// Q is the squared distance from the subspace of the components, as in [Model.ReconstructionError].
	// For a row with imputed cells it is extrapolated to a complete row, so that one limit applies to all rows.
	Q []float64
	// RowNumbers is a copy of the RowNumbers of a [rows.Table], or nil if the rows are consecutive from 1.
	RowNumbers []int
	// A row from the fitted distribution stays within each limit with the probability Confidence.
	T2Limit, QLimit, Confidence float64

	samples, rank float64 // n, and the number of components that have variance
	// Q is approximated by a χ² distribution with qDegrees degrees of freedom, scaled to the mean qMean.
	qMean, qDegrees float64
	minQLimit       float64 // above the rounding error of Q, for a model that explains all variance
}

const (
	defaultConfidence = 0.95
	// relativeQRoundoff is the fraction of the total variance below which Q counts as rounding error.
	relativeQRoundoff = 1e-12
	// minQSampleSize is the number of rows from which the spread of Q is estimated.
	minQSampleSize = 20
	// qTrimmingRate is the probability that the estimate of that spread leaves out a row of clean data.
	qTrimmingRate = 0.01
)

// ComputeOutlierStatistics returns T² and Q for each row of x, with control limits at 95% confidence.
//
// The limit of T² is k(n − 1)/(n − k) times a quantile of F(k, n − k). That of Q is a quantile of a scaled χ²
// distribution (Box, 1954) with the mean and the spread of Q in x, without its outliers. The mean is kept between
// those that the model expects of the fitted rows and of new rows. For fewer than 20 rows the limit is a
// conservative bound from the model alone.
func (m *Model) ComputeOutlierStatistics(ctx context.Context, x mat.Matrix) (*OutlierStatistics, error) {
	if err := m.checkFitted(); err != nil {
		return nil, err
	}
	scores, q, err := m.project(ctx, x, m.components, true)
	if err != nil {
		return nil, err
	}
	if m.pipeline.Imputes() {
		if err := m.extrapolateResiduals(q, x); err != nil {
			return nil, err
		}
	}
	s := &OutlierStatistics{
		T2: make([]float64, len(q)), Q: q, samples: m.samples, minQLimit: relativeQRoundoff * m.total,
		rank: float64(m.countPositiveVariances()), qDegrees: 1,
	}
	if table, ok := x.(*rows.Table); ok {
		s.RowNumbers = slices.Clone(table.RowNumbers)
	}
	inverseVariances := invertNonzero(m.ExplainedVariance())
	for i := range s.T2 {
		var sum float64
		for j, score := range scores.RawRowView(i) {
			sum += score * inverseVariances[j] * score
		}
		s.T2[i] = sum
	}
	if unexplained := m.unexplainedVariance(len(m.variances)); m.noise > 0 {
		fittedMean := unexplained * (m.samples - 1) / m.samples
		// The degrees of freedom are (Σλ)²/Σλ² over the discarded variances, none of which exceeds λₖ.
		degrees := unexplained / slices.Min(m.variances)
		s.qMean, s.minQLimit = fittedMean*m.computeNewRowFactor(), 0
		if len(q) >= minQSampleSize {
			var mean float64
			mean, degrees = fitScaledChiSquared(q, unexplained)
			s.qMean = min(max(mean, fittedMean), s.qMean)
		}
		s.qDegrees = max(1, min(degrees, float64(m.components.Cols-m.components.Rows)))
	}
	return s.WithConfidence(defaultConfidence)
}

// computeNewRowFactor returns the ratio of the expected Q of a new row to that of a fitted row. Each column is in
// effect a regression on k scores and a constant, whose fit to the column's n observed values shrinks their
// residuals by (n − k − 1)/n, and whose error enlarges the others by (n + 1)(n − 2)/(n(n − k − 2)).
func (m *Model) computeNewRowFactor() float64 {
	n, k := m.samples-m.imputation.MissingCells/float64(m.components.Cols), float64(m.components.Rows)
	return max(1, (n+1)*(n-2)/(max(n-k-1, 1)*max(n-k-2, 1)))
}

// computeResidualFactor returns the ratio of the expected Q of a complete row to that of a row with missingCount
// imputed cells. Those cells have no residual, so each removes one of the d − k degrees of freedom.
func computeResidualFactor(degrees int, missingCount float64) float64 {
	return max(float64(degrees), 1) / max(float64(degrees)-missingCount, 1)
}

// extrapolateResiduals multiplies each q[i] by the residual factor of row i of x.
func (m *Model) extrapolateResiduals(q []float64, x mat.Matrix) error {
	src, err := m.openInput(x)
	if err != nil || src.Rows == 0 {
		return err
	}
	analyzedCounts, buffer := make([]int, src.Cols), make([]float64, src.Cols) // 1 for each analyzed column
	for j := range m.components.Cols {
		analyzedCounts[m.pipeline.InputColumn(j)] = 1
	}
	return src.WithMapping(func() error {
		for i := range q {
			columns, values := src.ReadStoredRow(i, buffer)
			missingCount := 0
			for j, v := range values {
				if math.IsNaN(v) {
					if src.IsSparse() {
						j = int(columns[j])
					}
					missingCount += analyzedCounts[j]
				}
			}
			q[i] *= computeResidualFactor(m.components.Cols-m.components.Rows, float64(missingCount))
		}
		return nil
	})
}

// fitScaledChiSquared fits a scaled χ² distribution to q by its first two moments. To leave out the
// outliers, it starts from the lowest three quarters and admits the values that the fit so far makes
// plausible, until there are no more. unit is the order of magnitude of q.
func fitScaledChiSquared(q []float64, unit float64) (qMean, degrees float64) {
	const maxQuartileSampleSize = 1024
	var sample []float64
	for i := 0; i < len(q); i += len(q)/maxQuartileSampleSize | 1 { // odd, in case two kinds of row alternate
		sample = append(sample, q[i])
	}
	slices.Sort(sample)
	var count, sum, sumSquares float64
	for admitted, cutoff := math.Inf(-1), sample[3*len(sample)/4]; cutoff > admitted; {
		for _, v := range q {
			if v > admitted && v <= cutoff {
				count, sum, sumSquares = count+1, sum+v/unit, sumSquares+v/unit*(v/unit)
			}
		}
		mean := sum / count
		variance := (sumSquares - sum*mean) / (count - 1)
		if !(variance > relativeQRoundoff*mean*mean) {
			return unit * mean, math.Inf(1)
		}
		qMean, degrees = unit*mean, 2*mean*mean/variance
		admitted, cutoff = cutoff, qMean*computeUnitChiSquaredQuantile(max(degrees, 1), 1-qTrimmingRate/float64(len(q)))
	}
	return qMean, degrees
}

// computeUnitChiSquaredQuantile returns a quantile of the χ² distribution that is scaled to a mean of 1.
func computeUnitChiSquaredQuantile(degrees, probability float64) float64 {
	return mathext.GammaIncRegInv(degrees/2, probability) * 2 / degrees
}

// WithConfidence returns the same statistics with the limits for another confidence, such as 0.99.
func (s *OutlierStatistics) WithConfidence(confidence float64) (*OutlierStatistics, error) {
	if !(confidence > 0 && confidence < 1) {
		return nil, fmt.Errorf("the confidence must be between 0 and 1, not %v", confidence)
	}
	if s.rank == 0 {
		return nil, errors.New("the statistics are empty; get them from Model.ComputeOutlierStatistics")
	}
	result := *s
	result.Confidence, result.T2Limit = confidence, math.Inf(1)
	if s.samples > s.rank {
		// If B has the distribution Beta(k/2, (n − k)/2), then (n − k)/k · B/(1 − B) has F(k, n − k).
		b := mathext.InvRegIncBeta(s.rank/2, (s.samples-s.rank)/2, confidence)
		result.T2Limit = (s.samples - 1) * b / (1 - b)
	}
	result.QLimit = max(s.qMean*computeUnitChiSquaredQuantile(s.qDegrees, confidence), s.minQLimit)
	return &result, nil
}

// FindOutliers returns the indices of the rows that exceed either limit, from 0.
func (s *OutlierStatistics) FindOutliers() (rowIndices []int) {
	for i := range s.T2 {
		if s.T2[i] > s.T2Limit || s.Q[i] > s.QLimit {
			rowIndices = append(rowIndices, i)
		}
	}
	return rowIndices
}
