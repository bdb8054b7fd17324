package strategy

import (
	"math"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// Costs are in float64 flops at the speed of the kernels. They depend on the shape, the sparsity and
// k, never on the worker count or a clock, so the selected route is reproducible.
// BenchmarkCostConstants measures the constants of this first group.
const (
	productCostPerEntry   = 5   // for each vector: 4 flops at less than peak speed
	float32CostPerEntry   = 12  // rounding a float64 entry to float32
	transposeCostPerEntry = 80  // reading a column-major matrix
	decodeCostPerEntry    = 200 // reading a matrix that the kernels cannot access directly
	sparseBlockCost       = 40  // for each row or column and vector of a sparse product
	covarianceCostPerCell = 200 // allocating, merging and scaling the d×d sums
	secantCostPerCell     = 100 // one secant update of a sampled covariance
	lanczosStepCost       = 1e6 // fixed overhead of one step
)

// A device is modelled as a data-centre GPU beside 16 cores.
const (
	deviceSpeedup      = 80 // of its float64 arithmetic
	deviceCostPerEntry = 7  // reading an entry from its memory
	deviceEigenSpeedup = 8
	// minDeviceEigenOrder is the order from which a device solves a dense matrix faster than the CPU.
	minDeviceEigenOrder = 768
)

// The model assumes a spectrum that decays like a power law. BenchmarkRouteCosts compares its
// predictions with measured times.
const (
	// Lanczos takes about 5 + (12 + 2.5k)/width + √k passes.
	lanczosBasePasses, lanczosBaseVectors, lanczosVectorsPerPair = 5, 12, 2.5
	// That is at referenceTolerance. All but fixedPassShare of the passes are proportional to the digits of the tolerance.
	referenceTolerance, fixedPassShare = 1e-8, 0.35
	// Sparse counts have a flat spectrum below their first components, which takes this many times the passes.
	sparsePassFactor = 2
	// sparseCopySpeedup is the gain of a product with the copy of [pass.Pass.EnableSparseCopy].
	sparseCopySpeedup = 1.6
	// The total variance is about 10k + d/20 times the k-th eigenvalue.
	traceRatioPerPair, columnsPerTraceRatio = 10, 20
	// sampleRateFactor times the initial residual of a sample is the reduction in each pass.
	sampleRateFactor = 0.4
	// A sample has between minSampleRatio times the trace ratio and 1/maxSampleDivisor of the rows.
	minSampleRatio, maxSampleDivisor = 50, 3
	// minColumnsPerVector keeps the block of the sampled route much narrower than the data.
	minColumnsPerVector = 4
	// rowGramProducts is the cost of mapping the eigenvectors back and verifying them, in products.
	rowGramProducts = 1.5
	// denseRitzChecks is the typical number of Rayleigh–Ritz steps of Lanczos on a dense matrix.
	denseRitzChecks = 3
	// maxCachedOrder is the order of the largest dense matrix that the last-level cache is likely to hold.
	maxCachedOrder = 1024
	// denseBytesPerCell covers a dense square matrix and the partial sums that form it.
	denseBytesPerCell = 32
)

var lanczosWidths = []int{4, 8, 12, 16, 24, 32, 48, 64}

// costModel estimates the cost of each route for k components of one matrix.
type costModel struct {
	source   *pass.Source
	k        int
	onDevice bool
}

func (r *Rows) costModel(k int) costModel { return costModel{r.source, k, r.Device != nil} }

func speedupOverFloat64(precision pass.Precision) float64 {
	return []float64{pass.Float64: 1, pass.Float32: 2, pass.Int16: 2 * kernel.Int16Speedup()}[precision]
}

// entryCost returns the cost for each dense entry of a pass that does the given flops on it.
func (m costModel) entryCost(flops float64, precision pass.Precision) float64 {
	if m.onDevice {
		return deviceCostPerEntry + flops/deviceSpeedup
	}
	entryBytes := 8.0
	if m.source.SinglePrecision {
		entryBytes = 4
	}
	memoryCost, computeCost := entryBytes*kernel.FlopsPerByte(), flops/speedupOverFloat64(precision)
	cost := max(memoryCost, computeCost) + min(memoryCost, computeCost)/2 // the two overlap in part
	switch {
	case m.source.IsColumnMajor():
		cost += transposeCostPerEntry
	case !m.source.IsZeroCopy():
		cost += decodeCostPerEntry
	case !m.source.SinglePrecision && precision != pass.Float64:
		cost += float32CostPerEntry
	}
	return cost
}

// productCost returns the cost of one pass with a block of the given width.
func (m costModel) productCost(width int, precision pass.Precision) float64 {
	entryCount := float64(m.source.EntryCount())
	if m.source.IsSparse() {
		if m.source.EstimateCopyBytes() > 0 {
			entryCount /= sparseCopySpeedup
		}
		return entryCount*pass.SparseProductCost(width) + float64((m.source.Rows+m.source.Cols)*width*sparseBlockCost)
	}
	return entryCount * m.entryCost(float64(productCostPerEntry*width), precision)
}

func estimateLanczosPasses(k, width int) float64 {
	return lanczosBasePasses + (lanczosBaseVectors+lanczosVectorsPerPair*float64(k))/float64(width) + math.Sqrt(float64(k))
}

// chooseLanczosWidth returns the cheapest block width for Lanczos on the rows, and its cost.
func (m costModel) chooseLanczosWidth(precision pass.Precision, tolerance float64) (bestWidth int, bestCost float64) {
	bestCost = math.Inf(1)
	for _, width := range lanczosWidths {
		meanBasisSize := 2*m.k + 4*width
		basisCost := float64(meanBasisSize) * solver.ReorthogonalizationCost(width, m.source.Cols)
		if cost := estimateLanczosPasses(m.k, width) * (m.productCost(width, precision) + basisCost + lanczosStepCost); cost < bestCost {
			bestWidth, bestCost = width, cost
		}
	}
	bestCost *= fixedPassShare + (1-fixedPassShare)*math.Log(tolerance)/math.Log(referenceTolerance)
	if precision == pass.Float32 {
		bestCost += m.productCost(probeCount, pass.Float64)
	}
	if m.source.IsSparse() {
		bestCost *= sparsePassFactor
	}
	return bestWidth, bestCost
}

// covarianceCost returns the cost of forming the covariance, solving it and verifying the result.
func (m costModel) covarianceCost(precision pass.Precision) float64 {
	n, d := float64(m.source.Rows), float64(m.source.Cols)
	cost := n * d * m.entryCost(d, precision)
	switch {
	case m.source.IsSparse():
		cost = min(pass.SparsePairCost*m.source.CountEntryPairs(), m.source.StripGramCost(), n*d*(d+decodeCostPerEntry))
	case precision != pass.Float64:
		cost += m.productCost(probeCount, pass.Float64)
	}
	solveCost := denseSolveCost(m.source.Cols, m.k)
	if m.onDevice {
		solveCost = min(solveCost, deviceEigenCost(m.source.Cols))
	}
	return cost + covarianceCostPerCell*d*d + solveCost
}

// traceRatio returns the assumed ratio of the total variance to the k-th eigenvalue.
func (m costModel) traceRatio() float64 {
	return traceRatioPerPair*float64(m.k) + float64(m.source.Cols)/columnsPerTraceRatio
}

// sampledWidth returns a multiple of 4 that is at least k + 2. The extra vectors keep a neighbour of
// the k-th eigenvalue from slowing convergence.
func sampledWidth(k int) int { return (k + 2 + k/16 + 3) &^ 3 }

// chooseSampleSize returns the cheapest sample size for the sampled covariance, and its cost. The
// eigenvectors of a sample have a residual of about √(traceRatio/size).
func (m costModel) chooseSampleSize(precision pass.Precision, tolerance float64) (bestSize int, bestCost float64) {
	d, width, ratio := float64(m.source.Cols), sampledWidth(m.k), m.traceRatio()
	stepCost := m.productCost(width, precision) + 2*denseSolveCost(m.source.Cols, width) + secantCostPerCell*d*d
	bestCost = math.Inf(1)
	for size := m.source.Rows / maxSampleDivisor; size > minSampleRatio*int(ratio) && minColumnsPerVector*width < m.source.Cols; size = size * 4 / 5 {
		residual := math.Sqrt(ratio / float64(size))
		stepCount := max(math.Log(tolerance/residual)/math.Log(sampleRateFactor*residual), 0) + 0.5 // rounded up, on average
		cost := float64(size)*d*m.entryCost(d, pass.Int16) + covarianceCostPerCell*d*d + stepCount*stepCost + m.productCost(m.k, pass.Float64)
		if cost < bestCost {
			bestSize, bestCost = size, cost
		}
	}
	return bestSize, bestCost
}

// rowGramCost returns the cost of the moments, the n×n Gram matrix, its solution and the verification.
func (m costModel) rowGramCost(precision pass.Precision) float64 {
	readCount := 1.0
	if precision != pass.Float64 {
		readCount += 2 // for the guard
	}
	return float64(m.source.EntryCount())*m.entryCost(float64(m.source.Rows), precision) + readCount*m.productCost(0, pass.Float64) +
		rowGramProducts*m.productCost(m.k, pass.Float64) + denseSolveCost(m.source.Rows, m.k)
}

// denseSolveCost returns the cost of k eigenpairs of a dense matrix by the cheaper of the two solvers.
func denseSolveCost(order, k int) float64 {
	return min(subspace.EigenCost(order, k), denseLanczosCost(order, k))
}

// deviceEigenCost returns the cost of a full eigendecomposition on a device.
func deviceEigenCost(order int) float64 {
	return subspace.EigenCost(max(order, minDeviceEigenOrder), 1) / deviceEigenSpeedup
}

func denseLanczosCost(order, k int) float64 {
	basisSize, width := min(solver.PreferredBasisSize(k), order), denseLanczosWidth(order, k)
	stepCost := denseProductCost(order, width) + float64(basisSize)*solver.ReorthogonalizationCost(width, order)
	return 2*estimateLanczosPasses(k, width)*stepCost + denseRitzChecks*subspace.EigenCost(basisSize, k) // blocks this narrow take twice the steps
}

// denseLanczosWidth returns 4 for a matrix in cache. A larger one is memory-bound, so up to 16 vectors cost little more.
func denseLanczosWidth(order, k int) int {
	if order <= maxCachedOrder {
		return 4
	}
	return min(16, 4+k/2&^3)
}

func denseProductCost(order, width int) float64 {
	cost := float64(2 * width)
	if order > maxCachedOrder {
		cost += 8 * kernel.FlopsPerByte()
	}
	return cost * float64(order) * float64(order)
}

// MaxDenseOrder returns the largest order of a dense matrix that memoryLimit bytes allow.
func MaxDenseOrder(memoryLimit int) int {
	return int(math.Sqrt((float64(memoryLimit) + 1) / denseBytesPerCell)) // +1 lets 2³¹ − 1 bytes allow 8192
}
