package solver

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

const (
	// leadingFraction of the norm is the magnitude from which an eigenvalue gains nothing by deflation.
	leadingFraction = 1e-2
	// roundoffMargin covers the uncertainty of a measured rounding error. A solver stops at that multiple of it,
	// and the residual that is then recomputed may be as much larger again.
	roundoffMargin = 4
	// negligibleFraction of the smallest row norm is the rounding error below which a zero is accepted.
	negligibleFraction = 1e-6
	// formationMargin covers the error of forming a covariance, which products with it do not show.
	formationMargin = 8
)

// Resolve makes every pair of a converged result, or of an estimate, accurate relative to its own eigenvalue.
//
// A solve stops once a residual is below the rounding error of the largest eigenvalue, which says nothing
// about far smaller ones. Resolve locks the large pairs and solves for the others in their orthogonal
// complement, repeatedly, by the scheme or, if that is nil, by the cheapest solver. Eigenvalues of a
// complement that is only rounding error become zero. If rounding error exceeds a pair's tolerance, the error wraps
// [ErrNotConverged]. A result without small eigenvalues costs no product. The argument is not changed.
func (r Run) Resolve(ctx context.Context, result *Result, problem *Problem, scheme *Scheme) (*Result, error) {
	if r.IsResolved(result) {
		return result, nil
	}
	r.K = len(result.Values)
	stage := resolver{Run: r, problem: problem, scheme: scheme, first: result, pairs: result.Pairs, resolved: &Pairs{NormEstimate: result.NormEstimate}}
	stage.operator, stage.resolved.Vectors = newDeflatedOperator(problem, r.Workspace.Workers), subspace.New(r.K, problem.Dim()).Slice(0, 0)
	err := stage.run(ctx)
	if errors.Is(err, ErrNoProduct) { // an online estimate cannot be improved
		return result, nil
	}
	final := *result
	final.Pairs = stage.combine(stage.pairs)
	if err == nil && !result.Estimate {
		err = stage.checkResolved(final.Pairs)
	}
	final.Converged = result.Converged && err == nil
	return &final, err
}

// SolveAndResolve is [Run.Solve] by the scheme, or by Lanczos if that is nil, followed by [Run.Resolve].
func (r Run) SolveAndResolve(ctx context.Context, problem *Problem, scheme *Scheme) (*Result, error) {
	result, err := r.Solve(ctx, problem, SchemeOrLanczos(scheme))
	if err != nil {
		return result, err
	}
	return r.Resolve(ctx, result, problem, scheme)
}

// IsResolved reports whether no eigenvalue of the result is so small that [Run.Resolve] would change it.
func (r Run) IsResolved(result *Result) bool {
	stage := resolver{Run: r, problem: new(Problem), pairs: result.Pairs}
	return stage.countLeading() == len(result.Values)
}

// resolver is the state of [Run.Resolve]. Each stage is one solve of the deflated operator.
type resolver struct {
	Run
	problem  *Problem
	scheme   *Scheme
	first    *Result
	operator *deflatedOperator
	resolved *Pairs  // locked so far, in the coordinates of problem
	pairs    *Pairs  // the others, in the coordinates of operator
	roundoff float64 // the measured rounding error of the operator's products; 0 in the first stage
}

// residualFloor returns the residual that counts as converged in this stage, whatever the eigenvalue.
// Products with the rows are as accurate as their SVD, so their measured error counts too.
func (s *resolver) residualFloor() float64 {
	if s.problem.Factored {
		return max(RelativeRoundoff*s.pairs.NormEstimate, roundoffMargin*s.roundoff)
	}
	return RelativeRoundoff * s.pairs.NormEstimate
}

// residualMargin returns the factor that makes a recomputed residual of this stage an upper bound.
func (s *resolver) residualMargin() float64 {
	if s.problem.Semidefinite && !s.problem.Factored && len(s.resolved.Values) > 0 {
		return formationMargin
	}
	return 1
}

func (s *resolver) isLeading(value float64) bool {
	return value != 0 && math.Abs(value) >= min(s.residualFloor()/s.Tolerance, leadingFraction*s.pairs.NormEstimate)
}

// countLeading returns the number of pairs before the first that this stage cannot resolve.
func (s *resolver) countLeading() int {
	if index := slices.IndexFunc(s.pairs.Values, func(value float64) bool { return !s.isLeading(value) }); index >= 0 {
		return index
	}
	return len(s.pairs.Values)
}

func (s *resolver) run(ctx context.Context) error {
	for {
		if err := s.CheckMemory(VectorBytes(4*roundoffProbeCount, s.problem.Dim())+s.problem.EstimateScratch(s.K), s.problem.Dim()); err != nil {
			return err
		}
		isSettled, err := s.markZeros(ctx)
		if err != nil || isSettled && len(s.resolved.Values) == 0 {
			return err
		}
		products, err := s.recomputeResiduals(ctx)
		if err != nil {
			return err
		}
		relative, count := s.pairs.RelativeResiduals(s.Tolerance), 0
		for count < s.countLeading() && (relative[count] <= s.Tolerance || s.first.Estimate) {
			count++
		}
		if count == 0 || count == len(relative) || isSettled && s.pairs.MeetsTolerance(s.Tolerance) {
			return nil
		}
		s.lock(products.Slice(0, count))
		profile, err := s.measureRoundoff(ctx, s.operator)
		if err != nil {
			return err
		}
		if profile.isRoundingError() || profile.norm() <= min(profile.storageError, RelativeRoundoff*s.first.NormEstimate) {
			s.pairs = newZeroPairs(len(s.pairs.Values), s.operator.Dim())
			return nil
		}
		if s.roundoff = roundoffMargin * profile.productError(); !s.problem.Factored {
			s.roundoff /= math.Sqrt(float64(s.operator.Dim())) // that of a typical vector, since stopping early would be a failure
		}
		if err := s.solveDeflated(ctx); err != nil {
			return err
		}
	}
}

// markZeros sets the divisor of each residual, and sets the eigenvalues that are known to be zero: those
// beyond the maximum rank, and those of an indefinite operator that are negligible against every row.
// It reports whether all other pairs are leading.
func (s *resolver) markZeros(ctx context.Context) (isSettled bool, err error) {
	floor, areZerosAccepted := s.residualFloor(), false
	isNegligible := func(value float64) bool { return math.Abs(value) <= floor }
	if !s.problem.Semidefinite && slices.ContainsFunc(s.pairs.Values, isNegligible) {
		profile, err := s.measureRoundoff(ctx, s.operator)
		if err != nil {
			return false, err
		}
		areZerosAccepted = max(floor, s.roundoff) <= negligibleFraction*profile.minRowNorm()
	}
	pairs := *s.pairs
	pairs.Values, pairs.divisors, isSettled = slices.Clone(pairs.Values), make([]float64, len(pairs.Values)), true
	for i, value := range pairs.Values {
		pairs.divisors[i] = max(math.Abs(value), floor/s.Tolerance, minDivisor)
		switch rank := s.problem.MaxRank; {
		case rank > 0 && len(s.resolved.Values)+i >= rank, areZerosAccepted && isNegligible(value):
			pairs.Values[i] = 0
		case !s.isLeading(value):
			pairs.divisors[i], isSettled = max(math.Abs(value), floor*RelativeRoundoff, minDivisor), false
		}
	}
	s.pairs = &pairs
	return isSettled, nil
}

// recomputeResiduals replaces the residuals of the non-zero pairs, and returns their products. Scaling
// the vectors first makes the rounding errors differ from those that the solver has converged to.
func (s *resolver) recomputeResiduals(ctx context.Context) (products Block, err error) {
	const scale = math.Sqrt2 / 2
	w, products := s.pairs.Vectors.Clone(), subspace.New(len(s.pairs.Values), s.operator.Dim())
	subspace.Scale(w, scale)
	if err := s.operator.Apply(ctx, products, w); err != nil {
		return products, err
	}
	s.pairs.Residuals = slices.Clone(s.pairs.Residuals)
	for i, value := range s.pairs.Values {
		if value != 0 {
			floats.AddScaledTo(w.Row(i), products.Row(i), -value, w.Row(i))
			s.pairs.Residuals[i] = s.residualMargin() * subspace.Norm(w.Row(i)) / scale
		}
	}
	return products, nil
}

// lock moves the leading pairs to resolved. Their products replace their vectors: this power step removes
// the components along small eigenvalues, which the error of a large pair would otherwise dominate.
func (s *resolver) lock(products Block) {
	count, resolved := products.Rows, s.resolved
	others, products := s.operator.expand(s.pairs.Vectors.Slice(count, len(s.pairs.Values))), s.operator.expand(products)
	for i := range count {
		resolved.Vectors.Rows++
		resolved.Vectors.Slice(resolved.Vectors.Rows-1, resolved.Vectors.Rows).Copy(s.operator.lock(products.Slice(i, i+1)))
	}
	resolved.Values = append(resolved.Values, s.pairs.Values[:count]...)
	resolved.Residuals = append(resolved.Residuals, s.pairs.Residuals[:count]...)
	resolved.divisors = append(resolved.divisors, s.pairs.divisors[:count]...)

	vectors := subspace.New(others.Rows, s.operator.Dim())
	s.operator.restrict(vectors, others)
	s.Workspace.OrthonormalizeWithCompanions(vectors)
	s.pairs = &Pairs{Values: s.pairs.Values[count:], Vectors: vectors, Residuals: s.pairs.Residuals[count:], divisors: s.pairs.divisors[count:], NormEstimate: s.pairs.NormEstimate}
}

// newZeroPairs returns count pairs of an operator that is zero up to rounding error.
func newZeroPairs(count, dim int) *Pairs {
	return &Pairs{Values: make([]float64, count), Vectors: newIdentity(count, dim), Residuals: make([]float64, count), Following: make([]float64, min(1, dim-count))}
}

func newIdentity(rowCount, dim int) Block {
	identity := subspace.New(rowCount, dim)
	for i := range rowCount {
		identity.Row(i)[i] = 1
	}
	return identity
}

// solveDeflated replaces the unresolved pairs with those of the deflated operator.
func (s *resolver) solveDeflated(ctx context.Context) error {
	run, problem := s.Run, s.operator.problem(s.roundoff)
	run.K, run.Start, run.Tolerance = len(s.pairs.Values), Block{}, s.Tolerance/2/s.residualMargin() // leaves half for the recomputed residual
	run.MaxSteps, run.requestedTolerance = max(s.MaxSteps-s.Steps, 0), s.Tolerance
	if s.Observe != nil {
		run.Observe = s.observeDeflated
	}
	var pairs *Pairs
	var err error
	switch dim := problem.Dim(); {
	case s.scheme == nil && dim <= PreferredBasisSize(run.K):
		pairs, err = run.SolveByIdentityProduct(ctx, problem)
	case s.first.Estimate || s.MaxSteps > 0 && run.MaxSteps == 0:
		if pairs, err = run.ExtractPairs(ctx, problem, s.pairs.Vectors); err == nil && !s.first.Estimate {
			err = NotConvergedf("%d steps are too few for the components from %d on, which are far smaller than the first; raise %v", s.Steps, len(s.resolved.Values)+1, option.Steps)
		}
	default:
		var result *Result
		if result, err = run.Solve(ctx, problem, SchemeOrLanczos(s.scheme)); result != nil {
			pairs = result.Pairs
		}
	}
	if pairs == nil {
		return err
	}
	if !s.problem.Semidefinite { // the power step amplified errors along any larger negative eigenvalue
		for i, value := range s.resolved.Values {
			s.resolved.Residuals[i] *= max(1, maxMagnitude(pairs.Values)/math.Abs(value))
		}
	}
	s.pairs = pairs
	return err
}

// FormMatrix returns the scaled matrix of an operator, from one product with the identity matrix.
func (r Run) FormMatrix(ctx context.Context, problem *Problem) (Block, error) {
	dim := problem.Dim()
	if err := r.CheckMemory(VectorBytes(2*dim, dim)+problem.EstimateScratch(dim), dim); err != nil {
		return Block{}, err
	}
	matrix := subspace.New(dim, dim)
	if err := problem.Apply(ctx, matrix, newIdentity(dim, dim)); err != nil {
		return Block{}, err
	}
	subspace.Symmetrize(matrix)
	return matrix, nil
}

// SolveByIdentityProduct forms the matrix of an operator, and solves it directly.
func (r Run) SolveByIdentityProduct(ctx context.Context, problem *Problem) (*Pairs, error) {
	matrix, err := r.FormMatrix(ctx, problem)
	if err != nil {
		return nil, err
	}
	pairs, err := r.SolveDirect(ctx, matrix)
	if err == nil {
		pairs.origin = problem.origin
	}
	return pairs, err
}

// observeDeflated reports the progress of a deflated solve in terms of the original problem.
func (s *resolver) observeDeflated(deflated *Progress) {
	progress := *deflated
	if deflated.Latest != nil {
		latest := *deflated.Latest
		latest.Vectors = Block{}
		progress.Latest = s.combine(&latest)
	}
	progress.Exponent = s.first.Exponent
	progress.Current = func() Block { return s.combine(&Pairs{Vectors: deflated.Current()}).Vectors }
	s.Notify(&progress)
}

// combine returns the resolved pairs followed by the given pairs of the deflated operator.
func (s *resolver) combine(pairs *Pairs) *Pairs {
	resolved := s.resolved
	vectors := stackBlocks(resolved.Vectors, s.operator.expand(pairs.Vectors))
	return &Pairs{
		Values: slices.Concat(resolved.Values, pairs.Values), Vectors: vectors, Residuals: slices.Concat(resolved.Residuals, pairs.Residuals),
		divisors: slices.Concat(resolved.divisors, pairs.Divisors(s.Tolerance)), Following: pairs.Following, NormEstimate: resolved.NormEstimate,
	}
}

// checkResolved returns an error that names the first pair whose residual exceeds the tolerance.
func (s *resolver) checkResolved(pairs *Pairs) error {
	relative := pairs.RelativeResiduals(s.Tolerance)
	index := slices.IndexFunc(relative, func(residual float64) bool { return !(residual <= s.Tolerance) })
	if index < 0 {
		return nil
	}
	remedy := option.Errorf("lower %v or raise %v", option.Components, option.Tolerance)
	if s.problem.Semidefinite && !s.problem.Factored {
		remedy = option.Errorf("the covariance alone cannot resolve it, so fit a matrix, a file or a stream that can be read again, or %w", remedy)
	}
	return NotConvergedf("eigenvalue %d is at most %.1g of the largest magnitude, and rounding error leaves it a residual of %.2g against a tolerance of %.2g; %w",
		index+1, (math.Abs(pairs.Values[index])+pairs.Residuals[index])/pairs.NormEstimate, relative[index], s.Tolerance, remedy)
}
