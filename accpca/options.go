package accpca

import (
	"cmp"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/strategy"
	"github.com/accpca/toolkit/accpca/preprocess"
)

// options are the settings of a Method other than its algorithm. A zero value selects the default.
type options struct {
	k        int
	fraction float64
	mle      bool

	maxSteps, width int
	tolerance       float64
	seed            uint64
	start           solver.Block // as given; its vectors may be rows or columns
	warmStart       *Model

	workers, memoryLimit int
	device               Device
	observe              func(Progress)
	label                string

	standardize, whiten, uncentered bool
	weights                         []float64

	steps  []preprocess.Step
	impute bool
}

const (
	defaultTolerance        = 1e-8
	defaultFloat32Tolerance = 1e-5
	defaultMemoryLimit      = 1<<31 - 1
)

// Components sets k, the number of components or eigenpairs. The default is 1.
func (m Method) Components(k int) Method {
	m.k, m.fraction, m.mle = k, 0, false
	return m.require(k >= 1, "%v must be at least 1, not %d", option.Components, k)
}

// Fraction sets a threshold on the explained variance: it keeps the fewest components that explain at
// least this fraction of the total.
func (m Method) Fraction(fraction float64) Method {
	m.k, m.fraction, m.mle = 0, fraction, false
	return m.require(fraction > 0 && fraction <= 1, "the fraction of variance must be above 0 and at most 1, not %v", fraction)
}

// MLE keeps the number of components that has the most evidence under probabilistic PCA (Minka,
// 2000). It needs every eigenvalue, and at least as many rows as columns.
func (m Method) MLE() Method {
	m.k, m.fraction, m.mle = 0, 0, true
	return m
}

// Steps sets the maximum number of iterations. The default is 20,000 for a method that converges, 200 for mini-batches,
// one pass but at least 100,000 rows for Oja, and 100 for any other trace.
func (m Method) Steps(limit int) Method {
	m.maxSteps = limit
	return m.require(limit >= 1, "%v must be at least 1, not %d", option.Steps, limit)
}

// Tolerance sets the residual ‖Av − θv‖/|θ| at which a pair has converged. The default is 1e-8, and
// 1e-5 for float32 data. An eigenvalue far below the first is computed with the larger ones
// deflated, and its residual is that of the deflated problem.
func (m Method) Tolerance(tol float64) Method {
	m.tolerance = tol
	return m.require(tol > 0 && tol < 1, "%v must be between 0 and 1, not %v", option.Tolerance, tol)
}

// Width sets the block size, the number of vectors that a step multiplies. For the paper's methods the
// default is k. With a block of p > k vectors, convergence depends on the gap between λₖ and λₚ₊₁.
func (m Method) Width(vectors int) Method {
	m.width = vectors
	return m.require(vectors >= 1, "the width must be at least 1, not %d", vectors)
}

// Seed sets the seed of the random start and the batches. The default is 0.
func (m Method) Seed(seed uint64) Method {
	m.seed = seed
	return m
}

// Start copies the initial vectors from the columns of a d×p matrix, or from the rows of a p×d one.
// Random vectors fill the rest of the block. The paper's methods start exactly there; those that
// tune themselves add a little noise, so that they cannot stay on an eigenvector outside the top k.
func (m Method) Start(w mat.Matrix) Method {
	var err error
	m.start, err = readBlock(w)
	m.warmStart = nil
	return m.require(err == nil, "the start: %w", err)
}

// WarmStart starts from the components of an earlier model of similar data.
func (m Method) WarmStart(model *Model) Method {
	m.start, m.warmStart = solver.Block{}, model
	return m.require(model.checkFitted() == nil, "the warm start: %w", model.checkFitted())
}

// Workers limits the goroutines that work at once, in the fit and in its model's methods. The
// default, or 0, is GOMAXPROCS.
func (m Method) Workers(n int) Method {
	m.workers = n
	return m.require(n >= 0, "the number of workers must not be negative, not %d", n)
}

// Memory limits the bytes for a d×d covariance and its partial sums, which take about 32·d². Wider
// data is solved by passes, or by a sketch if it can be read only once. Lanczos shortens its basis
// toward half of it. The default is 2 GiB.
func (m Method) Memory(bytes int) Method {
	m.memoryLimit = bytes
	return m.require(bytes >= 1, "the memory limit must be positive, not %d", bytes)
}

// Observe sets a progress callback. It is called at the start and after each step, on the goroutine
// that called Fit, Solve or Trace. A route that solves directly takes no steps, and calls it with its result.
func (m Method) Observe(f func(Progress)) Method {
	m.observe = f
	return m
}

// Observer returns the callback that [Method.Observe] set, or nil. A wrapper calls it from its own
// callback, which replaces it.
func (m Method) Observer() func(Progress) { return m.observe }

// Label names the method in curves and legends.
func (m Method) Label(label string) Method {
	m.label = label
	return m
}

// Standardize divides each column by its standard deviation, so the variances are those of the
// correlation matrix. With Uncentered, it divides by the root mean square. A column that is constant
// up to rounding becomes zero.
func (m Method) Standardize() Method {
	m.standardize = true
	return m
}

// Whiten makes the model scale each score to unit variance. A component with none scores zero.
func (m Method) Whiten() Method {
	m.whiten = true
	return m
}

// Uncentered does not subtract the mean, which makes the fit a truncated SVD. The "variances" are then
// mean squares about zero, still with the divisor n − 1.
func (m Method) Uncentered() Method {
	m.uncentered = true
	return m
}

// Weights copies a count for each row: a weight of 2 is the same as the row twice. The weights
// must sum to at least 2. They replace those of a rows.Table.
func (m Method) Weights(weights []float64) Method {
	m.weights = slices.Clone(weights)
	return m
}

// ApplyPreprocessing adds steps that are applied to the rows in order, before missing values are imputed
// and columns are standardized. The model records them, and applies them to the rows that its methods take.
func (m Method) ApplyPreprocessing(steps ...preprocess.Step) Method {
	m.steps = slices.Clip(m.steps)
	for _, step := range steps {
		err := step.Validate()
		step.Columns = append([]string(nil), step.Columns...)
		m.steps = append(m.steps, step)
		m = m.require(err == nil, "%w", err)
	}
	return m.require(len(m.steps) <= maxPreprocessingSteps, "%v takes at most %d steps, not %d", option.ApplyPreprocessing, maxPreprocessingSteps, len(m.steps))
}

// ImputeMissing treats NaN as a missing value, and predicts it from the other values of its row by
// regularized iterative PCA (Josse and Husson, 2012) with the fit's own components. The variances include the
// conditional covariance of the missing values. Without Standardize, the prediction still uses standardized
// columns if that model is more likely, as it is for mixed units. The model imputes new rows in the same way.
// The iteration ends when its model changes by less than 1e-6, or than Tolerance if that is
// larger. It takes at most 1000 iterations, or Steps; [Model.Imputation] reports how many.
func (m Method) ImputeMissing() Method {
	m.impute = true
	return m
}

func (o *options) selectsK() bool { return o.fraction > 0 || o.mle }

// resolveWorkerCount returns n, or GOMAXPROCS if n is 0.
func resolveWorkerCount(n int) int {
	if n > 0 {
		return n
	}
	return runtime.GOMAXPROCS(0)
}

func (m Method) newConfig(cost *solver.Cost) strategy.Config {
	config := strategy.Config{
		Normalization: pass.Normalization{Standardize: m.standardize}, Centered: !m.uncentered,
		Workers: resolveWorkerCount(m.workers), MemoryLimit: cmp.Or(m.memoryLimit, defaultMemoryLimit), Cost: cost, Device: m.device,
		SolvesRepeatedly: m.fraction > 0,
	}
	if !m.isAuto() {
		config.Scheme = &m.scheme
	}
	return config
}
