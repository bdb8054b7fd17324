package accpca

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/parallel"
	"github.com/accpca/toolkit/accpca/internal/solver"
)

// Experiment traces several methods on one problem, over seeded trials. Within a trial all the
// methods share the seed, and so the random start.
type Experiment struct {
	Operator Operator   // several goroutines use it at once, unless Workers is 1
	Truth    mat.Matrix // the reference eigenvectors, as for [Method.Trace]; nil has them computed
	Start    mat.Matrix // for every trial of a method that has none of its own, or nil
	Trials   int        // default 1
	Seed     uint64     // trial i adds this and i to the method's own seed
	Workers  int        // default GOMAXPROCS
}

// Run returns one curve for each method: the mean of its trials, with their range. The trials run
// in parallel, where they also call any observer, and the result, apart from its Seconds, does not
// depend on the number of workers. If the context is cancelled, its error comes with the means of the trials that were finished.
func (e Experiment) Run(ctx context.Context, methods ...Method) ([]Curve, error) {
	if e.Trials < 0 || e.Trials > math.MaxInt32 || e.Workers < 0 || len(methods) == 0 {
		return nil, fmt.Errorf("an experiment cannot have %d methods, %d trials and %d workers", len(methods), e.Trials, e.Workers)
	}
	trials, workers := max(e.Trials, 1), resolveWorkerCount(e.Workers)
	references, err := e.prepareReferences(ctx, methods, workers)
	if err != nil {
		return nil, err
	}
	type trialResult struct {
		methodIndex int
		curve       Curve
		err         error
	}
	trialContext, cancel := context.WithCancel(ctx)
	defer cancel()
	taskCount := len(methods) * trials
	curves, results := make([]Curve, len(methods)), make([]trialResult, min(workers, taskCount))
	var firstErr error
	err = parallel.Run(trialContext, workers, taskCount, func(worker, task int) {
		result := &results[worker]
		result.methodIndex = task % len(methods) // interleaved, so that a cancelled experiment has trials of each method
		m := e.configureTrial(methods[result.methodIndex], task/len(methods)).Workers(max(workers/taskCount, 1))
		result.curve, result.err = m.traceAgainst(trialContext, e.Operator, references[result.methodIndex])
	}, func(worker int) {
		if result := results[worker]; result.err == nil {
			curves[result.methodIndex].addTrial(result.curve)
		} else if firstErr == nil {
			firstErr = fmt.Errorf("%v: %w", methods[result.methodIndex], result.err)
			cancel()
		}
	})
	if firstErr != nil && ctx.Err() == nil {
		return nil, firstErr
	}
	return curves, cmp.Or(firstErr, err)
}

// prepareReferences rejects invalid methods before any trial runs, and returns the reference of each.
func (e Experiment) prepareReferences(ctx context.Context, methods []Method, workers int) ([]solver.Block, error) {
	if _, err := prepareOperator(ctx, e.Operator, workers); err != nil {
		return nil, err
	}
	references := make([]solver.Block, len(methods))
	for i, m := range methods {
		_, _, err := e.configureTrial(m, 0).prepareRun(ctx, e.Operator)
		if earlier := slices.IndexFunc(methods[:i], func(other Method) bool { return max(other.k, 1) == max(m.k, 1) && other.smallest == m.smallest }); earlier >= 0 {
			references[i] = references[earlier]
		} else if err == nil {
			references[i], err = m.Workers(workers).prepareReference(ctx, e.Operator, e.Truth)
		}
		if err != nil {
			return nil, fmt.Errorf("%v: %w", m, err)
		}
	}
	return references, nil
}

func (e Experiment) configureTrial(m Method, trial int) Method {
	if e.Start != nil && m.start.Rows == 0 && m.warmStart == nil {
		m = m.Start(e.Start)
	}
	return m.Seed(m.seed + e.Seed + uint64(trial))
}

// addTrial updates the mean and the range. Only the steps that all trials took are kept.
func (c *Curve) addTrial(trial Curve) {
	if c.Trials == 0 {
		*c = trial
		return
	}
	c.Trials++
	stepCount, weight := min(len(c.Sin2), len(trial.Sin2)), 1/float64(c.Trials)
	updateMean := func(mean, other []float64) []float64 {
		for i, v := range mean {
			mean[i] = v + weight*(other[i]-v)
		}
		return mean
	}
	c.Passes, c.Samples = updateMean(c.Passes[:stepCount], trial.Passes), updateMean(c.Samples[:stepCount], trial.Samples)
	c.Sin2, c.Beta = updateMean(c.Sin2[:stepCount], trial.Sin2), updateMean(c.Beta[:stepCount], trial.Beta)
	c.Seconds = updateMean(c.Seconds[:stepCount], trial.Seconds)
	c.Low, c.High, c.Ritz = c.Low[:stepCount], c.High[:stepCount], c.Ritz[:stepCount]
	var previousMean, previousTrial *float64 // identify the slices of the previous step, so that shared Ritz values stay shared
	var ritz []float64
	for t := range stepCount {
		c.Low[t], c.High[t] = min(c.Low[t], trial.Sin2[t]), max(c.High[t], trial.Sin2[t])
		if previousMean != &c.Ritz[t][0] || previousTrial != &trial.Ritz[t][0] {
			previousMean, previousTrial, ritz = &c.Ritz[t][0], &trial.Ritz[t][0], updateMean(slices.Clone(c.Ritz[t]), trial.Ritz[t])
		}
		c.Ritz[t] = ritz
	}
}
