package solver

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// Lanczos is thick-restart block Lanczos with full or periodic reorthogonalisation.
const Lanczos Kind = "lanczos"

const (
	defaultLanczosWidth = 8
	// maxBasisBytes is the size above which the basis shrinks toward its minimum.
	maxBasisBytes = 256 << 20
	// ritzCheckInterval is the ratio of the flops between two Rayleigh–Ritz steps to the flops of one.
	ritzCheckInterval = 8
	// restartsBeforeGrowth is the restart count at which a basis that was shortened to save flops
	// grows to full size, since a short basis can stagnate on a clustered spectrum.
	restartsBeforeGrowth = 12
	// residualRoundoff, times the norm, is added to inferred residuals, which omit rounding error.
	residualRoundoff = RelativeRoundoff / 20
)

// lanczos maintains A·V = T·V + coupling·V⁺ for the basis V and the next block V⁺, so residuals
// follow from coupling without storing any product.
type lanczos struct {
	*session
	v         Block // the basis, then the next block, then space for that block's product
	t         Block // V·A·Vᵀ; its order is the capacity of the basis
	coupling  Block // coefficients of the last block's product along the next block
	basisSize int
	nextWidth int // less than width once the basis nearly spans the space
	width     int
	// recentIndex is the first basis row along which the next product has a large component.
	recentIndex        int
	restartCount       int
	normEstimate       float64
	costSinceRitzCheck float64
	monitor            orthogonalityMonitor
	narrowerPairs      *Pairs // found before the block was widened, or nil
}

// initialLanczosWidth is at least 2 when K > 1 or a tie is to be detected, because a single vector cannot detect a repeated eigenvalue.
func (s *session) initialLanczosWidth() int {
	return max(s.blockWidth(cmp.Or(s.LanczosWidth, defaultLanczosWidth)), min(s.visibleCopies(), 2))
}

// visibleCopies returns the number of copies of a repeated eigenvalue that may have to be found.
func (s *session) visibleCopies() int {
	if s.DetectTie {
		return min(s.K+1, s.Dim())
	}
	return s.K
}

func newLanczos(s *session) iteration {
	return newLanczosFrom(s, s.initialBlock(s.Start, s.initialLanczosWidth(), s.warmStartNoise()))
}

func lanczosFootprint(s *session) footprint {
	return s.basisFootprint(s.initialLanczosWidth(), s.ProductCost)
}

// basisFootprint counts the basis, the next block, and the initial block or the copy of the next one.
func (s *session) basisFootprint(width int, productCost float64) footprint {
	capacity := s.basisCapacity(width, productCost)
	return footprint{width: width, vectorCount: capacity + 2*width, projectedOrder: capacity}
}

// newLanczosFrom makes Lanczos the active algorithm, starting from an orthonormal block.
func newLanczosFrom(s *session, start Block) *lanczos {
	s.active, s.method, s.beta = Algorithm{Krylov: true}, string(Lanczos), 0
	l := &lanczos{session: s, nextWidth: start.Rows, width: start.Rows}
	l.allocateBasis(start, s.basisCapacity(start.Rows, s.ProductCost))
	return l
}

// basisCapacity returns the number of basis vectors at which Lanczos restarts. A long basis saves
// products, so it is as long as memory allows, unless reorthogonalisation would exceed productCost flops.
func (s *session) basisCapacity(width int, productCost float64) int {
	const minPreferred, blocksPerRestart, maxPreferred = 96, 32, 512
	d := s.Dim()
	capacity := max(minPreferred, PreferredBasisSize(s.K), min(blocksPerRestart*width, maxPreferred))
	if productCost > 0 {
		capacity = min(capacity, int(productCost/(2*ReorthogonalizationCost(width, d))))
	}
	byteLimit := min(maxBasisBytes, cmp.Or(s.MemoryLimit, math.MaxInt)/2)
	minCapacity := max(2*s.K+16, s.K+6*width)
	return min(max(min(capacity, byteLimit/8/d), minCapacity), d+width)
}

// PreferredBasisSize returns the size below which a basis for k pairs restarts too often.
func PreferredBasisSize(k int) int { return 3*k + 32 }

// ReorthogonalizationCost returns the flops of one step for each basis vector. Fewer than 4 vectors are memory-bound.
func ReorthogonalizationCost(width, d int) float64 { return float64(8 * max(width, 4) * d) }

// allocateBasis grows the basis to the given capacity, and copies vectors to its first rows.
func (l *lanczos) allocateBasis(vectors Block, capacity int) {
	if capacity > l.t.Rows {
		l.v, l.t = subspace.New(capacity+l.width, l.Dim()), subspace.New(capacity, capacity)
		l.v.Copy(vectors)
	}
}

func (l *lanczos) step(ctx context.Context) (*Pairs, error) {
	if l.nextWidth == 0 { // the basis spans the whole space
		pairs, _ := l.solveProjected(l.K)
		return pairs, nil
	}
	if err := l.extendBasis(ctx); err != nil {
		return nil, err
	}
	needsRestart := l.basisSize+l.nextWidth > l.t.Rows
	l.costSinceRitzCheck += l.ProductCost + float64(l.basisSize)*ReorthogonalizationCost(l.nextWidth, l.Dim())
	isCheckDue := l.ProductCost == 0 || l.RunAllSteps || l.nextWidth == 0 ||
		l.costSinceRitzCheck > ritzCheckInterval*subspace.EigenCost(l.basisSize, l.K)
	if l.basisSize < l.K || !needsRestart && !isCheckDue {
		return nil, nil
	}
	pairCount := l.K
	if l.costSinceRitzCheck = 0; needsRestart {
		pairCount = max(l.K+4, (l.t.Rows-l.nextWidth)/2)
	}
	pairs, coordinates := l.solveProjected(pairCount)
	l.normEstimate, l.monitor.residualLimit = pairs.NormEstimate, l.Tolerance*pairs.Values[l.K-1]
	top := pairs.Top(l.K)
	if !l.RunAllSteps && top.MeetsTolerance(l.Tolerance) {
		if l.mayMissCopies(top) {
			return nil, l.widenBlock()
		}
	} else if needsRestart {
		l.restart(pairs.Values, coordinates)
	}
	return top, nil
}

// extendBasis appends the next block to the basis, and orthonormalises its product into the block after it.
func (l *lanczos) extendBasis(ctx context.Context) error {
	start, end := l.basisSize, l.basisSize+l.nextWidth
	product := l.v.Slice(end, end+l.nextWidth)
	if err := l.multiply(ctx, product, l.v.Slice(start, end)); err != nil {
		return err
	}
	firstRow, recentIndex := 0, l.recentIndex
	if l.canDelay() {
		firstRow = recentIndex
	}
	factors := l.Workspace.Orthonormalize(product, l.v.Slice(firstRow, end), recentIndex-firstRow)
	l.normEstimate = max(l.normEstimate, floats.Max(factors.C.Data), -floats.Min(factors.C.Data))
	for i := range factors.Rows {
		l.normEstimate = max(l.normEstimate, factors.L.Row(i)[i])
	}
	if err := l.checkAsymmetry(subspace.Symmetrize(factors.C.Columns(start-firstRow, end-firstRow)), l.normEstimate); err != nil {
		return err
	}
	l.t.Slice(start, end).Columns(firstRow, end).Copy(factors.C)
	l.t.Slice(firstRow, end).Columns(start, end).CopyTransposed(factors.C)
	l.coupling, l.basisSize, l.nextWidth, l.recentIndex = factors.L.Columns(0, factors.Rows), end, factors.Rows, start
	l.limitLoss(factors, firstRow, recentIndex)
	return nil
}

// solveProjected returns the top count Ritz pairs without vectors, and the vectors' coordinates in the basis.
func (l *lanczos) solveProjected(count int) (pairs *Pairs, coordinates Block) {
	values, coordinates := subspace.Eigen(l.t.Slice(0, l.basisSize).Columns(0, l.basisSize).Clone(), count)
	pairs = &Pairs{Values: values[:count], Residuals: make([]float64, count), NormEstimate: max(l.normEstimate, maxMagnitude(values))}
	pairs.Following, pairs.origin = values[count:], l.origin
	if l.nextWidth > 0 {
		residuals := l.residualCoordinates(coordinates)
		for i := range count {
			pairs.Residuals[i] = subspace.Norm(residuals.Row(i))
		}
	}
	floats.AddConst(residualRoundoff*pairs.NormEstimate+l.monitor.relationError, pairs.Residuals)
	return pairs, coordinates
}

// residualCoordinates returns the coordinates of each residual Av − θv in the next block.
func (l *lanczos) residualCoordinates(coordinates Block) Block {
	return l.Workspace.Multiply(coordinates.Columns(l.basisSize-l.coupling.Rows, l.basisSize), l.coupling)
}

// restart replaces the basis with the given Ritz vectors, followed by the next block.
func (l *lanczos) restart(values []float64, coordinates Block) {
	size := len(values)
	l.Workspace.Rotate(l.v.Slice(0, l.basisSize), coordinates)
	l.v.Slice(size, size+l.nextWidth).Copy(l.v.Slice(l.basisSize, l.basisSize+l.nextWidth))
	l.coupling = l.residualCoordinates(coordinates)
	if l.restartCount++; l.restartCount == restartsBeforeGrowth && l.reserveMemory(l.basisFootprint(l.width, 0)) == nil {
		l.allocateBasis(l.v.Slice(0, size+l.nextWidth), l.basisCapacity(l.width, 0))
	}
	l.t.Clear()
	for i, value := range values {
		l.t.Row(i)[i] = value
	}
	l.basisSize, l.recentIndex = size, 0
}

// mayMissCopies reports whether a cluster of equal values is as large as the block and a smaller
// value follows it. Block Lanczos finds at most width copies of an eigenvalue, and then converges to
// lower eigenvalues instead. To detect a tie, the value after the last pair counts too.
func (l *lanczos) mayMissCopies(pairs *Pairs) bool {
	values := pairs.Values
	if l.DetectTie && !pairs.IsTied(l.Tolerance) {
		values = append(slices.Clip(values), math.Inf(-1))
	}
	clusterWidth := max(10*l.Tolerance, min(1000*l.Tolerance, 1e-5))
	areWithin := func(a, b, tolerance float64) bool {
		return a-b <= tolerance*math.Abs(a-l.origin)+10*RelativeRoundoff*l.normEstimate
	}
	for i := 0; i+l.width < len(values) && l.nextWidth > 0; i++ {
		if areWithin(values[i], values[i+l.width-1], clusterWidth) && !areWithin(values[i], values[len(values)-1], l.Tolerance) {
			return true
		}
	}
	return false
}

// widenBlock starts again with a block twice as wide. It retains the pairs for a partial result.
func (l *lanczos) widenBlock() error {
	pairs, width := l.best(), min(2*l.width, l.visibleCopies())
	l.v, l.basisSize, l.narrowerPairs = Block{}, 0, pairs // releases the old basis before the new one is allocated
	if err := l.reserveMemory(l.basisFootprint(width, l.ProductCost)); err != nil {
		return err
	}
	*l = *newLanczosFrom(l.session, l.initialBlock(Block{}, width, 1))
	l.narrowerPairs = pairs
	return nil
}

func (l *lanczos) current() Block {
	if l.basisSize < l.K {
		return l.v.Slice(0, min(l.basisSize+l.nextWidth, l.K))
	}
	return l.best().Vectors
}

func (l *lanczos) best() *Pairs {
	if l.basisSize < l.K {
		return l.narrowerPairs
	}
	workspace := l.Workspace
	pairs, coordinates := l.solveProjected(l.K)
	pairs.Vectors = workspace.Multiply(coordinates, l.v.Slice(0, l.basisSize))
	if l.nextWidth == 0 || l.RunAllSteps {
		return pairs
	}
	residuals, next := l.residualCoordinates(coordinates), l.v.Slice(l.basisSize, l.basisSize+l.nextWidth).Clone()
	pairs.ApplyApproximate = func(coefficients Block) Block { // Av = θv + residuals·next
		product, scaled := workspace.Multiply(workspace.Multiply(coefficients, residuals), next), coefficients.Clone()
		for i := range scaled.Rows {
			floats.Mul(scaled.Row(i), pairs.Values)
		}
		workspace.AddProduct(product, 1, scaled, pairs.Vectors)
		return product
	}
	return pairs
}

// isIncomplete reports whether pairs returned by best may lack a copy of a repeated eigenvalue.
func (l *lanczos) isIncomplete(pairs *Pairs) bool {
	return pairs == l.narrowerPairs || l.mayMissCopies(pairs)
}
