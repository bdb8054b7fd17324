package accpca

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/columnstats"
	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/internal/preprocessing"
)

// ImputationReport describes the iteration of [Method.ImputeMissing].
type ImputationReport struct {
	MissingCells float64 // in the analyzed columns, each counted with the weight of its row
	Iterations   int     // 0 if no cell was missing
	// Change is the relative change of the imputation model in the last iteration.
	Change    float64
	Converged bool
}

// String returns one line, such as "imputed 19 missing cells in 12 iterations: converged, change 4e-07".
func (r ImputationReport) String() string {
	status := "not converged"
	if r.Converged {
		status = "converged"
	}
	return fmt.Sprintf("imputed %.10g missing %s in %d %s: %s, change %.1g",
		r.MissingCells, pluralize("cell", r.MissingCells), r.Iterations, pluralize("iteration", float64(r.Iterations)), status, r.Change)
}

func pluralize(noun string, count float64) string {
	if count == 1 {
		return noun
	}
	return noun + "s"
}

const (
	minImputationTolerance      = 1e-6
	defaultImputationIterations = 1000
	// innerToleranceRatio keeps the error of each iteration's fit well below the change that is measured.
	innerToleranceRatio = 0.01
	// maxDirectOrder is the value of min(n, d) up to which one more eigenvalue has a negligible cost.
	maxDirectOrder = 256
	// minShrinkage keeps the equations of a row with few observed values regular if the data has no noise.
	minShrinkage = 1e-13
)

// Imputation returns the iterations and the convergence status of [Method.ImputeMissing]. It is the zero
// value if the fit did not impute.
func (m *Model) Imputation() ImputationReport { return m.imputation }

// ImputeMissing returns a model whose methods impute the missing values of new rows, as those of a fit with
// [Method.ImputeMissing] do. It is for a model that was fitted to complete data.
func (m *Model) ImputeMissing() *Model {
	if m.checkFitted() != nil || m.pipeline.Imputes() {
		return m
	}
	model := *m
	model.pipeline.InputCount, model.pipeline.InputNames = m.InputColumnCount(), m.InputNames()
	model.pipeline = model.pipeline.AppendImputer(m.newDefaultImputer())
	return &model
}

// imputationRank returns k, limited so that some degrees of freedom remain to estimate the noise from.
func (m *Model) imputationRank() int {
	return max(0, int(min(float64(m.components.Rows), float64(m.components.Cols-1), m.samples-2)))
}

// estimateImputationNoise returns the noise variance of regularized iterative PCA (Josse and Husson, 2012)
// for the first rank components. It is the unexplained variance per degree of freedom, but at most the next
// eigenvalue or, if the model lacks that one, its last.
func (m *Model) estimateImputationNoise(rank int) float64 {
	n, d, r := m.samples, float64(m.components.Cols), float64(rank)
	return min(m.unexplainedVariance(rank)*n*d/min(d, n-1)/((n-1-r)*(d-r)), m.variances[min(rank, len(m.variances)-1)])
}

// newDefaultImputer returns the imputer of a model that was fitted to complete rows.
func (m *Model) newDefaultImputer() *preprocessing.Imputer {
	return m.newImputer(m.imputationRank(), m.estimateImputationNoise(m.imputationRank()))
}

// newImputer returns an imputer with the first rank components, each shrunk by the noise variance.
func (m *Model) newImputer(rank int, noise float64) *preprocessing.Imputer {
	imputer := &preprocessing.Imputer{Mean: m.mean, Scale: m.scale}
	for i, variance := range m.variances[:rank] {
		factors := make([]float64, m.components.Cols)
		if variance > noise {
			floats.ScaleTo(factors, math.Sqrt(1-max(noise/variance, minShrinkage)), m.components.Row(i))
		}
		imputer.Factors = append(imputer.Factors, factors...)
	}
	return imputer
}

// imputationRun alternates between fitting the completed rows and completing them from that fit.
type imputationRun struct {
	method     Method // the user's
	data       rawRows
	pipeline   preprocessing.Pipeline // without the imputer
	statistics []columnstats.Column   // of the pipeline's output
	imputer    *preprocessing.Imputer
	tolerance  float64

	standardize      bool // whether the imputer is fitted to standardized columns
	hasSelectedUnits bool // whether standardize is final

	latest *Model // the fit of the last iteration, which may have one more component than rank
	rank   int
	noise  float64 // the variance that regularizes imputer
	passes float64
	report ImputationReport
}

// fitWithImputation starts from the column means, iterates until the imputer stops changing, and then fits
// the expected covariance.
func (m Method) fitWithImputation(ctx context.Context, data rawRows, pipeline preprocessing.Pipeline) (*Model, error) {
	if m.mle {
		return nil, option.Errorf("%v would count the imputed values of %v as observations, and select too many components; set %v to a count or a fraction",
			option.MLE, option.ImputeMissing, option.Components)
	}
	statistics, err := data.computeStatistics(ctx, &pipeline, resolveWorkerCount(m.workers))
	if err != nil {
		return nil, err
	}
	run := &imputationRun{method: m, data: data, pipeline: pipeline, statistics: statistics, tolerance: max(m.tolerance, minImputationTolerance), passes: 1}
	run.standardize, run.hasSelectedUnits = m.standardize, m.standardize
	if run.imputer, err = pipeline.NewMeanImputer(statistics); err != nil {
		return nil, err
	}
	for _, column := range statistics {
		run.report.MissingCells += column.MissingWeight
	}
	run.report.Converged = run.report.MissingCells == 0
	maxIterations := cmp.Or(m.maxSteps, defaultImputationIterations)
	for !run.report.Converged && run.report.Iterations < maxIterations {
		if err := run.iterate(ctx); err != nil {
			return run.buildPartialModel(ctx), err
		}
		if m.observe != nil {
			m.observe(Progress{Method: "imputation", Step: run.report.Iterations, Steps: maxIterations, Passes: run.passes, Residual: run.report.Change, Tolerance: run.tolerance})
		}
	}
	model, err := run.fitExpectedCovariance(ctx)
	if model == nil {
		return run.buildPartialModel(ctx), err
	}
	if run.report.MissingCells == 0 {
		model.pipeline = pipeline.AppendImputer(model.newDefaultImputer())
	}
	model.imputation, model.report.Passes = run.report, model.report.Passes+run.passes
	if !run.report.Converged {
		model.report.Converged, model.report.Estimate = false, false
		err = cmp.Or(err, option.Errorf("%w: the imputation still changes by %.2g after %d iterations, and the tolerance is %g; reduce %v, or raise %v or %v",
			ErrNotConverged, run.report.Change, maxIterations, run.tolerance, option.Components, option.Steps, option.Tolerance))
	}
	return model, err
}

// iterate fits the rows as the current imputer completes them, and derives the next imputer. With Fraction
// the rank can only fall, as the completed rows get closer to a low rank, so that it cannot oscillate.
func (r *imputationRun) iterate(ctx context.Context) error {
	if r.latest == nil || r.method.selectsK() {
		model, err := r.fitCompletedRows(ctx, options{k: r.method.k, fraction: r.method.fraction, standardize: r.method.standardize})
		if err != nil {
			return err
		}
		if r.latest == nil {
			r.latest, r.rank = model, model.imputationRank()
		}
		r.rank = min(r.rank, model.imputationRank())
	}
	k, hasNextComponent := max(r.rank, 1), r.latest.noise > 0 || r.latest.components.Rows > r.rank
	if hasNextComponent && min(r.latest.samples, float64(r.latest.components.Cols)) <= maxDirectOrder {
		k = r.rank + 1
	}
	model, err := r.fitCompletedRows(ctx, options{k: k, warmStart: r.latest, standardize: r.standardize})
	if err != nil {
		return err
	}
	r.noise = max(model.estimateImputationNoise(r.rank), r.computeNoiseFloor(model))
	next := model.newImputer(r.rank, r.noise)
	r.report.Change = next.MeasureChange(r.imputer, math.Sqrt(model.total))
	r.report.Iterations, r.report.Converged = r.report.Iterations+1, r.report.Change <= r.tolerance
	r.latest, r.imputer = model, next
	if !r.hasSelectedUnits && (r.report.Converged || r.report.Iterations == maxIterationsBeforeUnitSelection) {
		return r.selectUnits(ctx)
	}
	return nil
}

// computeNoiseFloor keeps the noise variance from falling below the latest change of a component's variance.
// Otherwise it could collapse while surplus components still hold the error of the imputed values, which
// they would then reproduce forever. The floor vanishes as the iteration converges.
func (r *imputationRun) computeNoiseFloor(model *Model) (floor float64) {
	for i, variance := range model.variances[:r.rank] {
		floor = max(floor, math.Abs(variance-r.latest.variances[i]))
	}
	return min(floor, r.noise)
}

// fitCompletedRows fits with Auto, the components and standardization of inner, and the user's other options.
func (r *imputationRun) fitCompletedRows(ctx context.Context, inner options) (*Model, error) {
	user := r.method.options
	inner.uncentered, inner.whiten = user.uncentered, user.whiten
	inner.seed, inner.workers, inner.memoryLimit, inner.tolerance = user.seed, user.workers, user.memoryLimit, innerToleranceRatio*r.tolerance
	inner.device = user.device
	model, err := Method{options: inner}.fitPreprocessed(ctx, r.data, r.pipeline.AppendImputer(r.imputer))
	if model == nil || err != nil && !errors.Is(err, ErrNotConverged) { // only the final fit must converge
		return nil, err
	}
	r.passes += model.report.Passes
	return model, nil
}

// buildPartialModel returns the fit of the last iteration if the context was cancelled, and otherwise nil.
func (r *imputationRun) buildPartialModel(ctx context.Context) *Model {
	if r.latest == nil || ctx.Err() == nil {
		return nil
	}
	model := r.latest.truncate(min(max(r.rank, 1), r.latest.components.Rows))
	if r.standardize != r.method.standardize && model.removeScale() != nil {
		return nil
	}
	model.imputation, model.report.Passes, model.report.Converged = r.report, r.passes, false
	return model
}
