package strategy

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/accpca/toolkit/accpca/internal/memory"
	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
)

const (
	// minFloat32Tolerance is the tightest tolerance that float32 arithmetic is likely to meet.
	minFloat32Tolerance = 5e-7
	// minFloat32Cost is the cost in flops from which halving it pays for the float64 verification.
	minFloat32Cost = 5e7
	// float32CostLimit times its estimated cost stops float32 Lanczos, which rounding can keep from converging.
	float32CostLimit = 50
	// float32ToleranceShare of the tolerance goes to float32 Lanczos, and the rest to its rounding error.
	float32ToleranceShare = 0.9
	// maxBoundedSteps is the step count above which a cost limit is treated as none.
	maxBoundedSteps = 1e6
)

// candidate is a route with its estimated cost in flops.
type candidate struct {
	cost      float64
	precision pass.Precision
	iterative bool
	unbounded bool // it has no cost limit, so no other route can succeed where it fails
	solve     func(ctx context.Context, run solver.Run, precision pass.Precision) (*solver.Result, error)
}

func isNotConverged(err error) bool { return errors.Is(err, solver.ErrNotConverged) }

// solveCheapest tries the routes in order of cost. A route that misses the tolerance or lacks
// memory provides the start of the next, and eliminates those that would fail for the same reason.
func (r *Rows) solveCheapest(ctx context.Context, run solver.Run) (*solver.Result, error) {
	if r.covariance != nil {
		return r.covariance.Solve(ctx, run, nil, CovarianceRoute)
	}
	model := r.costModel(run.K)
	candidates := r.rankCandidates(model, run.Tolerance)
	var best *solver.Result
	for {
		route := r.lanczosCandidate(model, pass.Float64, run.Tolerance, math.Inf(1)) // used once all others have failed
		if len(candidates) > 0 {
			route, candidates = candidates[0], candidates[1:]
		}
		result, err := route.solve(ctx, run, route.precision)
		if result != nil {
			best, run.Start = result, result.Vectors
		}
		if !isNotConverged(err) && !errors.Is(err, memory.ErrInsufficient) || route.unbounded {
			return best, err
		}
		if run.MaxSteps > 0 && run.Steps >= run.MaxSteps {
			if best != nil && !route.iterative { // the route's error describes only why another should be tried
				err = solver.StepLimitError(best, run.Steps, run.Tolerance, nil)
			}
			return best, err
		}
		candidates = slices.DeleteFunc(candidates, func(other candidate) bool {
			if errors.Is(err, errVerificationFailed) {
				return other.precision >= max(route.precision, pass.Float32)
			}
			return route.iterative && other.iterative
		})
	}
}

// rankCandidates returns the routes in every precision that may reach the tolerance, cheapest first.
func (r *Rows) rankCandidates(model costModel, tolerance float64) []candidate {
	candidates := r.listCandidates(model, pass.Float64, tolerance)
	if !r.isDenseOnCPU() || candidates[0].cost <= minFloat32Cost {
		return candidates
	}
	if tolerance >= minFloat32Tolerance {
		candidates = append(candidates, r.listCandidates(model, pass.Float32, tolerance)...)
	}
	return sortByCost(append(candidates, r.listInt16Candidates(model, tolerance)...))
}

// isDenseOnCPU reports whether reduced precision, the row Gram matrix and the sampled covariance are available.
func (r *Rows) isDenseOnCPU() bool { return !r.source.IsSparse() && r.Device == nil }

func sortByCost(candidates []candidate) []candidate {
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.cost, b.cost) })
	return candidates
}

// listCandidates returns the routes that the memory limit allows in one precision, cheapest first.
func (r *Rows) listCandidates(model costModel, precision pass.Precision, tolerance float64) (candidates []candidate) {
	n, d, maxOrder := r.source.Rows, r.source.Cols, MaxDenseOrder(r.MemoryLimit)
	if d <= maxOrder {
		candidates = append(candidates, candidate{cost: model.covarianceCost(precision), precision: precision, solve: r.solveByCovariance})
	}
	if n <= maxOrder && n < d && r.isDenseOnCPU() {
		candidates = append(candidates, candidate{cost: model.rowGramCost(precision), precision: precision, solve: r.solveByRowGram})
	}
	denseCost := math.Inf(1)
	if len(candidates) > 0 {
		denseCost = sortByCost(candidates)[0].cost
	}
	if sampleSize, cost := model.chooseSampleSize(precision, tolerance); d <= maxOrder && r.isDenseOnCPU() && cost < denseCost {
		solve := func(ctx context.Context, run solver.Run, precision pass.Precision) (*solver.Result, error) {
			return r.solveBySample(ctx, run, precision, sampleSize, denseCost)
		}
		candidates = append(candidates, candidate{cost: cost, precision: precision, solve: solve})
	}
	return sortByCost(append(candidates, r.lanczosCandidate(model, precision, tolerance, denseCost)))
}

// lanczosCandidate returns Lanczos on the rows. It stops after costLimit flops, so that a clustered
// spectrum costs at most a few times as much as a dense route.
func (r *Rows) lanczosCandidate(model costModel, precision pass.Precision, tolerance, costLimit float64) candidate {
	width, cost := model.chooseLanczosWidth(precision, tolerance)
	if precision == pass.Float32 {
		costLimit = min(costLimit, float32CostLimit*cost)
	}
	solve := func(ctx context.Context, run solver.Run, precision pass.Precision) (*solver.Result, error) {
		problem := r.Problem(precision)
		problem.LanczosWidth, problem.ProductCost = width, model.productCost(width, precision)
		limited := limitSteps(run, costLimit/problem.ProductCost+1)
		if precision == pass.Float64 {
			return limited.Solve(ctx, problem, lanczosScheme)
		}
		limited.Tolerance *= float32ToleranceShare
		result, err := limited.Solve(ctx, problem, lanczosScheme)
		if err != nil {
			return result, err
		}
		return r.verify(ctx, run, r.Problem(pass.Float64), result)
	}
	return candidate{cost: cost, precision: precision, iterative: true, unbounded: math.IsInf(costLimit, 1), solve: solve}
}

// limitSteps returns the run limited to stepCount steps, and to what remains of the user's limit.
// Without a user's limit, a solve that is near convergence may take three times as many.
func limitSteps(run solver.Run, stepCount float64) solver.Run {
	hasUserLimit := run.MaxSteps > 0
	run.MaxSteps = max(run.MaxSteps-run.Steps, 0)
	if stepCount < maxBoundedSteps && (run.MaxSteps == 0 || int(stepCount) < run.MaxSteps) {
		run.MaxSteps = int(stepCount)
	}
	if !hasUserLimit {
		run.ExtraSteps = 2 * run.MaxSteps
	}
	return run
}
