package streaming

import (
	"cmp"
	"context"
	"fmt"

	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/preprocessing"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/strategy"
	"github.com/accpca/toolkit/accpca/rows"
)

// maxRereadableScatterColumns is the width above which further passes cost less than the covariance.
const maxRereadableScatterColumns = 4096

type executeFunc func(context.Context, *Task) (*PartialResult, error)

// partitionedDataset is data known by its merged moments and, if it can be read again, by further passes.
type partitionedDataset struct {
	strategy.Config
	columns    Columns
	moments    *pass.Moments
	covariance *strategy.DenseOperator // nil if the data is too wide
	sampleRows Block                   // the first rows; empty for distributed data, or data too wide for a covariance
	execute    executeFunc             // nil if the rows cannot be read again
}

// FromStream makes the first pass over the preprocessed rows of a stream, and sets the pipeline's input
// columns. A wide single-pass stream is sketched for k components; k is 0 if it is not yet known.
func FromStream(ctx context.Context, stream rows.Stream, pipeline *preprocessing.Pipeline, config strategy.Config, k int) (strategy.Dataset, error) {
	if !IsMultiPass(stream) {
		return readSinglePass(ctx, stream, pipeline, config, k)
	}
	execute := newExecuteFunc(stream, pipeline, config.Workers)
	result, err := execute(ctx, &Task{MaxScatterColumns: min(strategy.MaxDenseOrder(config.MemoryLimit), maxRereadableScatterColumns)})
	if err != nil {
		return nil, err
	}
	return newPartitionedDataset(result.Columns, result.Moments, result.sampleRows, config, execute)
}

// FromAccumulator returns the dataset of an accumulator that has a scatter matrix, and takes over its memory.
func FromAccumulator(ctx context.Context, accumulator *MomentAccumulator, config strategy.Config) (strategy.Dataset, error) {
	if err := cmp.Or(ctx.Err(), accumulator.Flush(ctx, config.Workers)); err != nil {
		return nil, err
	}
	return newPartitionedDataset(accumulator.Columns, accumulator.Moments, accumulator.SampleRows, config, nil)
}

// newPartitionedDataset takes the centred moments of a first pass, which it counts.
func newPartitionedDataset(columns Columns, moments *pass.Moments, sampleRows Block, config strategy.Config, execute executeFunc) (*partitionedDataset, error) {
	if moments == nil {
		return nil, strategy.CheckShape(0, columns.Count)
	}
	if err := strategy.CheckShape(moments.Rows, columns.Count); err != nil {
		return nil, err
	}
	if !config.Centered {
		moments.Uncenter()
	}
	if err := config.CheckMoments(moments); err != nil {
		return nil, err
	}
	config.Cost.AddPass(moments.Rows)
	d := &partitionedDataset{Config: config, columns: columns, moments: moments, sampleRows: sampleRows, execute: execute}
	if moments.Scatter.Rows > 0 {
		d.covariance = strategy.NewCovarianceOperator(config.Covariance(moments), d.Exponent(), config.Workers)
	}
	return d, nil
}

func (d *partitionedDataset) Shape() (rowCount, columnCount int, singlePrecision bool) {
	return d.moments.Rows, d.columns.Count, d.moments.SinglePrecision
}

func (d *partitionedDataset) ColumnNames() []string  { return d.columns.Names }
func (d *partitionedDataset) Moments() *pass.Moments { return d.moments }
func (d *partitionedDataset) Dim() int               { return d.columns.Count }
func (d *partitionedDataset) Exponent() int          { return d.Normalization.Exponent(d.moments) }

func (d *partitionedDataset) Solve(ctx context.Context, run solver.Run) (*solver.Result, error) {
	if d.covariance != nil {
		return d.covariance.Solve(ctx, run, d.Scheme, strategy.CovarianceRoute)
	}
	return run.Solve(ctx, d.problem(run.K), solver.SchemeOrLanczos(d.Scheme))
}

func (d *partitionedDataset) Operators() (*strategy.DenseOperator, solver.Operator) {
	if d.execute == nil {
		return d.covariance, nil
	}
	return d.covariance, d
}

func (d *partitionedDataset) Resolve(ctx context.Context, run solver.Run, result *solver.Result) (*solver.Result, error) {
	var rowProblem *solver.Problem
	if d.execute != nil {
		rowProblem = d.problem(len(result.Values))
	}
	return d.ResolveCovariance(ctx, run, result, d.moments, d.covariance, rowProblem, func() (Block, error) { return d.sampleRows, nil })
}

// problem returns the covariance as an operator that reads the stream for each product. Reading costs
// far more than multiplying, so the block is wider than k, which saves passes.
func (d *partitionedDataset) problem(k int) *solver.Problem {
	scratchBytes := func(width int) float64 {
		const taskBlocks = 3 // the task's copy of the block, a batch's product and their sum
		source := &pass.Source{Rows: d.moments.Rows, Cols: d.Dim()}
		return solver.VectorBytes(taskBlocks*width, d.Dim()) + pass.EstimateProductScratch(source, width, pass.Float64, d.Workers)
	}
	return &solver.Problem{Operator: d, Semidefinite: true, LanczosWidth: max(16, (k+15)&^7), ScratchBytes: scratchBytes}
}

func (d *partitionedDataset) Apply(ctx context.Context, z, w Block) error {
	result, err := d.execute(ctx, &Task{W: w.Clone(), Moments: d.moments, Normalization: d.Normalization})
	if err != nil {
		return err
	}
	if result.Rows != d.moments.Rows {
		return fmt.Errorf("the data changed between passes: it had %d rows and now has %d", d.moments.Rows, result.Rows)
	}
	d.Cost.AddPass(result.Rows)
	z.Copy(result.Product)
	_, err = strategy.SumRowNorms(z)
	return err
}
