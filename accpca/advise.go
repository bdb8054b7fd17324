package accpca

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/rows"
	"github.com/accpca/toolkit/accpca/theory"
)

// Advice predicts, from a sample of the rows, how the paper's methods perform on the data.
type Advice struct {
	Rows, Sampled int
	Values        []float64 // the top variances of the sample: k of them, and a few more
	// Gap is (λ_k − λ_{k+1})/λ_k. GapError combines its sampling error and the bias that a cluster of
	// eigenvalues causes, and is 0 if all rows were used. A gap that is not well above its error is unreliable.
	Gap, GapError float64
	Beta          float64 // λ²_{k+1}/4
	// PowerSteps and MomentumSteps are the full passes that reduce the error, sin², by a factor of 10⁹.
	PowerSteps, MomentumSteps float64
	// BreakingPoint is the critical batch size, below which momentum does not stay near the answer.
	// From MomentumBatch on, momentum saves steps under SVRG. Both are +Inf if there is no gap.
	BreakingPoint, MomentumBatch float64
	// Noise describes the rows around component k. Its predictions are tested for k = 1.
	Noise theory.Noise
}

const (
	adviceSampleEntries = 1 << 24
	minAdviceRows       = 1000
	adviceOversampling  = 8
	minGap              = 1e-9 // a smaller gap is rounding error
	// minGapToError is the ratio of a gap to its error below which it is indistinguishable from zero.
	minGapToError = 3
	// Momentum overtakes β = 0 at these multiples of the critical batch size.
	narrowGapBatchFactor, wideGapBatchFactor, wideGap = 3, 10, 0.15
)

// Advise is [Method.Advise] for one component of centred data.
func Advise(ctx context.Context, x mat.Matrix) (*Advice, error) { return Auto().Advise(ctx, x) }

// Advise analyses a random sample of the rows of x: about 2²⁴ entries, and at least 1000 rows. If
// that is not all of them, it finds components in one sample and measures them on a second. It
// follows the method's Components, Standardize, Uncentered, Weights, Seed and Workers.
func (m Method) Advise(ctx context.Context, x mat.Matrix) (*Advice, error) {
	source, err := m.openRows(x)
	if err != nil {
		return nil, err
	}
	k, sampleSize := max(m.k, 1), min(source.Rows, max(minAdviceRows, adviceSampleEntries/(source.EntryCount()/source.Rows+1)))
	if maxK := min(sampleSize, source.Cols); k >= maxK || m.selectsK() {
		return nil, fmt.Errorf("advice is about the gap after component k, so k must be a count below %d", maxK)
	}
	rng := rand.New(rand.NewPCG(m.seed, 1))
	sample, err := source.SampleRows(sampleSize, rng)
	if err != nil {
		return nil, err
	}
	sampleMethod := Method{options: options{seed: m.seed, workers: m.workers, standardize: m.standardize, uncentered: m.uncentered}}
	model, err := sampleMethod.Components(min(k+adviceOversampling, sampleSize, source.Cols)).Tolerance(1e-5).Fit(ctx, sample)
	if err != nil {
		return nil, err
	}
	if model.variances[k-1] == 0 {
		return nil, fmt.Errorf("component %d has no variance, so there is no gap after it; lower k", k)
	}
	if sampleSize < source.Rows {
		if sample, err = source.SampleRows(sampleSize, rng); err != nil {
			return nil, err
		}
	}
	a := &Advice{Rows: source.Rows, Sampled: sampleSize, Values: model.variances}
	if err := a.measureSample(ctx, model, sample, k); err != nil {
		return nil, err
	}
	a.predictCosts(a.Values[k-1], a.Values[k])
	return a, nil
}

// measureSample computes the variances along the model's components, the error of their gap, and the fourth
// moments, which set the noise of a batch.
func (a *Advice) measureSample(ctx context.Context, model *Model, sample mat.Matrix, k int) error {
	scores, squaredResiduals, err := model.project(ctx, sample, model.components, true)
	if err != nil {
		return err
	}
	source, _ := pass.Open(sample) // it has just been opened without error
	if a.Sampled < a.Rows {
		if scores, err = a.applyValidationSample(ctx, &rows.Table{Matrix: scores, Weights: source.Weights}, k); err != nil {
			return err
		}
	}
	top, next := a.Values[k-1], a.Values[k]
	if !isFinite(top*top) || top*top < 1e-300 {
		return fmt.Errorf("β is the square of a variance near %.0e, which a float64 cannot hold; rescale the data", top)
	}
	a.Noise = theory.Noise{Spectrum: slices.Clone(a.Values[k-1:]), Fourth: make([]float64, len(a.Values)-k+1)}
	var residualMoment, gapVariance float64
	for i, squaredResidual := range squaredResiduals {
		row, weight := scores.RawRowView(i)[k-1:], source.Weight(i)*float64(a.Sampled)/model.samples
		weightedSquare := weight * weight / float64(a.Sampled) * row[0] * row[0]
		for j, score := range row {
			a.Noise.Fourth[j] += weightedSquare * score * score
		}
		residualMoment += weightedSquare * squaredResidual
		influence := weight * (row[1]*row[1]/top - row[0]*row[0]/top*next/top) // of this row on the gap
		gapVariance += influence * influence
	}
	if len(a.Values) < len(model.mean) {
		a.Noise.Trace, a.Noise.FourthRest = max(model.total-floats.Sum(a.Values[:k-1]), floats.Sum(a.Noise.Spectrum)), residualMoment
	}
	bias := max(0, model.variances[k-1]-top, model.variances[k]-next) / top
	a.GapError = math.Hypot(bias, math.Sqrt(gapVariance*(1-float64(a.Sampled)/float64(a.Rows)))/float64(a.Sampled))
	return nil
}

// applyValidationSample replaces the variances with those of the scores of a validation sample, and returns the scores
// rotated to match. A sample overestimates the variance of directions that were fitted to it, most for a
// cluster, and a β from such variances may diverge. A validation sample underestimates it, which only costs steps.
func (a *Advice) applyValidationSample(ctx context.Context, scores mat.Matrix, k int) (*mat.Dense, error) {
	model, err := Auto().Uncentered().Components(len(a.Values)).Fit(ctx, scores)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, err
	case err != nil || model.variances[k-1] == 0:
		return nil, fmt.Errorf("component %d has zero variance in the validation sample (%d rows); reduce Components", k, a.Sampled)
	}
	a.Values = model.variances
	return model.Transform(ctx, scores)
}

func (a *Advice) predictCosts(top, next float64) {
	if a.Gap, a.Beta = 1-next/top, theory.BestBeta(next); a.Gap < minGap {
		a.Gap, a.Noise.Spectrum[1], next = 0, top, top
	}
	countSteps := func(beta float64) float64 {
		if a.Gap == 0 {
			return math.Inf(1)
		}
		return max(1, math.Ceil(math.Log(1e-9)/2/math.Log(theory.Rate(beta, top, next))))
	}
	a.PowerSteps, a.MomentumSteps = countSteps(0), countSteps(a.Beta)
	a.BreakingPoint = a.Noise.BreakingPoint(a.Beta)
	if a.MomentumBatch = math.Ceil(narrowGapBatchFactor * a.BreakingPoint); a.Gap > wideGap {
		a.MomentumBatch = math.Ceil(wideGapBatchFactor * a.BreakingPoint)
	}
}

// Ball returns the steady-state error, sin², of momentum with batches of this size. A value near 1
// or above means that the iteration does not approach the answer.
func (a *Advice) Ball(batch int) float64 { return a.Noise.Ball(a.Beta, batch) }

// String returns the advice in words.
func (a *Advice) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "From %d of %d rows, the gap is %.3g", a.Sampled, a.Rows, a.Gap)
	if a.GapError > 0 {
		fmt.Fprintf(&text, " ± %.1g", a.GapError)
	}
	if !isFinite(a.BreakingPoint) || a.Gap < minGapToError*a.GapError {
		return text.String() + ", which is indistinguishable from zero.\nUse Auto or AutoMomentum, which need no gap after k."
	}
	fmt.Fprintf(&text, ".\nUse β = %.6g: each nine digits of sin² take about %.0f full passes, against %.0f for power iteration.\n", a.Beta, a.MomentumSteps, a.PowerSteps)
	fmt.Fprintf(&text, "Momentum breaks below batches of %.0f rows, and pays under SVRG from %.0f.\n", math.Ceil(a.BreakingPoint), a.MomentumBatch)
	fmt.Fprintf(&text, "Without SVRG, batches of s rows leave an error of about %.3g/s.", a.BreakingPoint)
	return text.String()
}
