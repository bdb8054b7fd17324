package strategy

import (
	"context"
	"math/rand/v2"

	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// Rows is a [Dataset] whose rows can be read repeatedly and in any order.
type Rows struct {
	Config
	source           *pass.Source
	pass             *pass.Pass
	momentsValidated bool
	covariance       *DenseOperator // nil until the covariance has been formed in float64
}

// NewRows prepares the analysis of source. moments is nil unless they are already known. If config has a
// device, the caller must finally call config.Cost.ReleaseDevice.
func NewRows(source *pass.Source, moments *pass.Moments, config Config) *Rows {
	r := &Rows{Config: config, source: source, pass: pass.New(source, config.Centered, config.Normalization, config.Workers)}
	if moments != nil {
		r.pass = pass.NewWithMoments(source, moments.Clone(), config.Normalization, config.Workers)
	}
	r.pass.OnRead = func(rowCount int) { r.Cost.AddTerms(rowCount, source.Rows) }
	if r.pass.UseDevice(config.Device) {
		r.Cost.UseDevice(config.Device.Name(), r.pass.Close)
	} else {
		r.Device = nil
	}
	return r
}

// Shape implements [Dataset].
func (r *Rows) Shape() (rowCount, columnCount int, singlePrecision bool) {
	return r.source.Rows, r.source.Cols, r.source.SinglePrecision
}

// ColumnNames implements [Dataset].
func (r *Rows) ColumnNames() []string { return r.source.Names }

// Moments implements [Dataset].
func (r *Rows) Moments() *pass.Moments { return r.pass.Moments() }

// Solve implements [Dataset].
func (r *Rows) Solve(ctx context.Context, run solver.Run) (*solver.Result, error) {
	d := r.source.Cols
	if bytes := r.source.EstimateCopyBytes(); bytes > 0 && bytes <= float64(r.MemoryLimit/2) &&
		run.CheckMemory(2*bytes+solver.VectorBytes(solver.PreferredBasisSize(run.K), d), d) == nil {
		r.pass.EnableSparseCopy()
	}
	if r.Scheme == nil {
		return r.solveCheapest(ctx, run)
	}
	return run.Solve(ctx, r.Problem(pass.Float64), *r.Scheme)
}

// Operators implements [Dataset].
func (r *Rows) Operators() (*DenseOperator, solver.Operator) {
	return r.covariance, r.Problem(pass.Float64)
}

// Resolve implements [Dataset].
func (r *Rows) Resolve(ctx context.Context, run solver.Run, result *solver.Result) (*solver.Result, error) {
	readSampleRows := func() (Block, error) {
		sampleRows := subspace.New(min(SampleRowCount, r.source.Rows), r.source.Cols)
		return sampleRows, r.source.ReadRows(sampleRows, 0)
	}
	return r.ResolveCovariance(ctx, run, result, r.Moments(), r.covariance, r.Problem(pass.Float64), readSampleRows)
}

// Problem returns the covariance as an operator that makes one pass for each product.
func (r *Rows) Problem(precision pass.Precision) *solver.Problem {
	operator := &covarianceOperator{Rows: r, precision: precision}
	return &solver.Problem{
		Operator: operator, Sampler: operator, Semidefinite: true, Trace: r.totalVariance,
		ScratchBytes: func(width int) float64 { return pass.EstimateProductScratch(r.source, width, precision, r.Workers) },
	}
}

func (r *Rows) totalVariance() float64 { return r.TotalVariance(r.Moments()) }

// computeMoments makes a pass for the moments, unless they are known.
func (r *Rows) computeMoments(ctx context.Context) error {
	return r.validateMomentsOnce(r.pass.ComputeMoments(ctx))
}

// validateMomentsOnce returns the error of a pass, or after the first successful one that of CheckMoments.
func (r *Rows) validateMomentsOnce(passErr error) error {
	if passErr != nil || r.momentsValidated {
		return passErr
	}
	err := r.CheckMoments(r.Moments())
	r.momentsValidated = err == nil
	return err
}

// covarianceOperator multiplies by the covariance of all rows, or of a batch drawn with replacement.
type covarianceOperator struct {
	*Rows
	precision   pass.Precision
	shiftIsMean bool  // batches require the pass to shift by the exact mean
	rowIndices  []int // drawn in advance, so that they can be prefetched
	nextIndex   int   // the first unused element of rowIndices
}

func (c *covarianceOperator) Dim() int        { return c.source.Cols }
func (c *covarianceOperator) Exponent() int   { return c.Normalization.Exponent(c.Moments()) }
func (c *covarianceOperator) Population() int { return c.source.Rows }

func (c *covarianceOperator) Apply(ctx context.Context, z, w Block) error {
	if !c.pass.HasMoments() && !c.pass.CanFuseMoments() {
		if err := c.computeMoments(ctx); err != nil {
			return err
		}
	}
	return c.validateMomentsOnce(c.pass.MultiplyCovariance(ctx, z, w, c.precision))
}

const (
	prefetchDistance = 8 // rows between a prefetch and its use
	// Bounds on the number of row indices that are drawn at once.
	minDrawnRows, maxDrawnRows = 256, 1 << 20
)

func (c *covarianceOperator) Sample(ctx context.Context, z, w Block, batchSize int, rng *rand.Rand) error {
	if !c.shiftIsMean {
		if err := c.computeMoments(ctx); err != nil {
			return err
		}
		c.shiftIsMean = true
	}
	if batchSize > maxDrawnRows {
		return c.sampleInHalves(ctx, z, w, batchSize, rng)
	}
	return c.pass.MultiplyBatch(ctx, z, w, c.drawBatch(batchSize, rng))
}

// drawBatch returns random row indices, which are valid until the next call, and prefetches the rows that follow them.
func (c *covarianceOperator) drawBatch(batchSize int, rng *rand.Rand) []int {
	if len(c.rowIndices)-c.nextIndex < batchSize+prefetchDistance {
		c.rowIndices, c.nextIndex = append(c.rowIndices[:0], c.rowIndices[c.nextIndex:]...), 0
		for len(c.rowIndices) < max(batchSize+prefetchDistance, minDrawnRows) {
			c.rowIndices = append(c.rowIndices, rng.IntN(c.source.Rows))
		}
	}
	batch := c.rowIndices[c.nextIndex : c.nextIndex+batchSize]
	c.nextIndex += batchSize
	for _, rowIndex := range c.rowIndices[c.nextIndex+max(prefetchDistance-batchSize, 0) : c.nextIndex+prefetchDistance] {
		c.pass.Prefetch(rowIndex)
	}
	return batch
}

// sampleInHalves averages the products of two half batches, which bounds the memory for row indices.
func (c *covarianceOperator) sampleInHalves(ctx context.Context, z, w Block, batchSize int, rng *rand.Rand) error {
	firstSize, second := batchSize/2, z.Clone()
	if err := c.Sample(ctx, z, w, firstSize, rng); err != nil {
		return err
	}
	if err := c.Sample(ctx, second, w, batchSize-firstSize, rng); err != nil {
		return err
	}
	weight := float64(firstSize) / float64(batchSize)
	for i := range z.Rows {
		for j, value := range second.Row(i) {
			z.Row(i)[j] = weight*z.Row(i)[j] + (1-weight)*value
		}
	}
	return nil
}
