package accpca

import (
	"context"
	"slices"

	"github.com/accpca/toolkit/accpca/internal/columnstats"
	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/preprocessing"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/strategy"
	"github.com/accpca/toolkit/accpca/internal/streaming"
	"github.com/accpca/toolkit/accpca/preprocess"
	"github.com/accpca/toolkit/accpca/rows"
)

// rawRows is the data of a fit before preprocessing. The first two methods set the pipeline's input columns.
type rawRows interface {
	// computeStatistics makes one pass for the statistics of the pipeline's output columns.
	computeStatistics(ctx context.Context, pipeline *preprocessing.Pipeline, workers int) ([]columnstats.Column, error)
	// openDataset returns the pipeline's output. k is the number of components, or 0 if it is not yet known.
	openDataset(ctx context.Context, pipeline *preprocessing.Pipeline, config strategy.Config, k int) (strategy.Dataset, error)
	// sumConditionalCovariance makes one pass for [preprocessing.Pipeline.SumConditionalCovariance].
	sumConditionalCovariance(ctx context.Context, pipeline preprocessing.Pipeline, basis pass.Block, workers int) (pass.Block, error)
}

type matrixRows struct{ source *pass.Source }

func (r matrixRows) computeStatistics(ctx context.Context, pipeline *preprocessing.Pipeline, workers int) ([]columnstats.Column, error) {
	pipeline.InputCount, pipeline.InputNames = r.source.Cols, slices.Clone(r.source.Names)
	return pipeline.ComputeStatistics(ctx, r.source, workers)
}

func (r matrixRows) openDataset(ctx context.Context, pipeline *preprocessing.Pipeline, config strategy.Config, _ int) (strategy.Dataset, error) {
	source, err := streaming.PreprocessBatch(ctx, pipeline, r.source, config.Workers)
	if err != nil {
		return nil, err
	}
	if source != r.source {
		config.Cost.AddPass(source.Rows)
	}
	return strategy.NewRows(source, nil, config), nil
}

func (r matrixRows) sumConditionalCovariance(ctx context.Context, pipeline preprocessing.Pipeline, basis pass.Block, workers int) (pass.Block, error) {
	return pipeline.SumConditionalCovariance(ctx, r.source, basis, workers)
}

type streamRows struct{ stream rows.Stream }

func (r streamRows) computeStatistics(ctx context.Context, pipeline *preprocessing.Pipeline, workers int) ([]columnstats.Column, error) {
	return streaming.ComputeStatistics(ctx, r.stream, pipeline, workers)
}

func (r streamRows) openDataset(ctx context.Context, pipeline *preprocessing.Pipeline, config strategy.Config, k int) (strategy.Dataset, error) {
	return streaming.FromStream(ctx, r.stream, pipeline, config, k)
}

func (r streamRows) sumConditionalCovariance(ctx context.Context, pipeline preprocessing.Pipeline, basis pass.Block, workers int) (pass.Block, error) {
	return streaming.SumConditionalCovariance(ctx, r.stream, pipeline, basis, workers)
}

// fitRawRows learns the preprocessing steps, one pass for each that needs it, and fits their output.
func (m Method) fitRawRows(ctx context.Context, data rawRows) (*Model, error) {
	fillsMeans := slices.ContainsFunc(m.steps, preprocess.FillMean().Equal)
	pipeline, learningPasses := preprocessing.Pipeline{AllowMissing: m.impute || fillsMeans}, 0.0
	for _, step := range m.steps {
		stage := preprocessing.Stage{Step: step}
		if step.LearnsFromData() {
			statistics, err := data.computeStatistics(ctx, &pipeline, resolveWorkerCount(m.workers))
			if err != nil {
				return nil, err
			}
			if stage, err = pipeline.Learn(step, statistics); err != nil {
				return nil, err
			}
			learningPasses++
		}
		pipeline = pipeline.Append(stage)
	}
	fit := m.fitPreprocessed
	if m.impute {
		fit = m.fitWithImputation
	}
	model, err := fit(ctx, data, pipeline)
	if model != nil {
		model.report.Passes += learningPasses
	}
	return model, err
}

// fitPreprocessed fits the output of a pipeline whose stages have all been learned.
func (m Method) fitPreprocessed(ctx context.Context, data rawRows, pipeline preprocessing.Pipeline) (*Model, error) {
	k := max(m.k, 1)
	if m.selectsK() {
		k = 0
	}
	config := m.newConfig(new(solver.Cost))
	defer config.Cost.ReleaseDevice()
	dataset, err := data.openDataset(ctx, &pipeline, config, k)
	if err != nil {
		return nil, err
	}
	model, err := m.fit(ctx, dataset, config)
	if model != nil {
		model.pipeline = pipeline
	}
	return model, err
}
