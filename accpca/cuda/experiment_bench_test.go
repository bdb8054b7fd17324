package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/theory"
	"github.com/accpca/toolkit/datasets"
)

const (
	experimentRows, experimentColumns, experimentGap = 1_000_000, 256, 0.01
	experimentSeeds                                  = 3
	traceTimeout                                     = time.Second
)

var experimentMomentum = accpca.Momentum(theory.BestBeta(1 - experimentGap))

// runExperiment runs a benchmark on each processor. Its function trace runs a method on rows with a small
// eigengap, until the step limit or traceTimeout.
func runExperiment(b *testing.B, benchmark func(b *testing.B, trace func(accpca.Method) accpca.Curve)) {
	forEachProcessor(b, func() func(*testing.B, accpca.Device) {
		spectrum := datasets.Geometric(experimentColumns, 0.9)
		spectrum[1] = 1 - experimentGap
		data, err := spectrum.Rows(experimentRows, 1)
		requireNoError(b, err)
		operator := accpca.SecondMoment(data.X)
		return func(b *testing.B, device accpca.Device) {
			benchmark(b, func(method accpca.Method) accpca.Curve {
				ctx, cancel := context.WithCancel(b.Context())
				defer cancel()
				startTimeout := func(progress accpca.Progress) {
					if progress.Step == 1 {
						time.AfterFunc(traceTimeout, cancel)
					}
				}
				curve, err := method.UseDevice(device).Observe(startTimeout).Trace(ctx, operator, data.Truth(1))
				if !errors.Is(err, context.Canceled) {
					requireNoError(b, err)
				}
				return curve
			})
		}
	})
}

// BenchmarkStepSeconds prints the median time of a step on a batch against the batch size.
func BenchmarkStepSeconds(b *testing.B) {
	runExperiment(b, func(b *testing.B, trace func(accpca.Method) accpca.Curve) {
		for _, method := range []accpca.Method{
			accpca.Oja(0.1), accpca.Oja(0.1).SVRG(10), accpca.Power(), accpca.Power().SVRG(10), experimentMomentum, experimentMomentum.SVRG(10),
			accpca.Power().Components(32),
		} {
			fmt.Printf("%s: %v: µs per step:", b.Name(), method)
			for _, batchSize := range []int{1, 100, 1000, 10_000, 100_000} {
				seconds := trace(method.Minibatch(batchSize).Steps(100)).Seconds
				durations := make([]float64, len(seconds)-1)
				for i := range durations {
					durations[i] = seconds[i+1] - seconds[i]
				}
				fmt.Printf(" %.1f at %d;", 1e6*computeMedian(durations), batchSize)
			}
			fmt.Println()
		}
	})
}

// computeSecondsToStayBelow returns the time from the end of the first step, which on a GPU includes the upload, until the
// error stays at or below the target. It returns +Inf unless that holds for the last tenth of the curve.
func computeSecondsToStayBelow(curve accpca.Curve, target float64) float64 {
	step := len(curve.Sin2)
	for step > 1 && curve.Sin2[step-1] <= target {
		step--
	}
	if 10*step >= 9*len(curve.Sin2) {
		return math.Inf(1)
	}
	return curve.Seconds[step] - curve.Seconds[1]
}

// BenchmarkSecondsToError prints the median seconds that each method needs to reach two errors.
func BenchmarkSecondsToError(b *testing.B) {
	const unlimited = 1 << 20
	methods := []accpca.Method{
		accpca.Oja(1e-4).Steps(10 * unlimited),
		accpca.Oja(0.2).Minibatch(10_000).Steps(unlimited),
		accpca.Oja(1).Minibatch(50_000).Steps(unlimited),
		accpca.Power().Minibatch(50_000).Steps(unlimited),
		accpca.Power().Minibatch(100_000).Steps(unlimited),
		experimentMomentum.Minibatch(100_000).Steps(unlimited),
		experimentMomentum.Minibatch(400_000).Steps(unlimited),
		accpca.Oja(1e-3).SVRG(100).EpochLength(100_000),
		accpca.Oja(1).Minibatch(1000).SVRG(30).EpochLength(200),
		accpca.Oja(10).Minibatch(1000).SVRG(30).EpochLength(100),
		accpca.Power().Minibatch(1000).SVRG(30).EpochLength(100),
		accpca.Power().Minibatch(3000).SVRG(15).EpochLength(200),
		experimentMomentum.Minibatch(1000).SVRG(40).EpochLength(10),
		experimentMomentum.Minibatch(3000).SVRG(40).EpochLength(10),
		experimentMomentum.Minibatch(10_000).SVRG(20).EpochLength(15),
		experimentMomentum.Minibatch(30_000).SVRG(20).EpochLength(15),
		experimentMomentum.Steps(150),
		accpca.AutoSVRG().Steps(100),
		accpca.Lanczos().Steps(15),
	}
	runExperiment(b, func(b *testing.B, trace func(accpca.Method) accpca.Curve) {
		for _, method := range methods {
			var coarse, fine, firstStep, finalError []float64
			for seed := range uint64(experimentSeeds) {
				curve := trace(method.Seed(seed))
				coarse, fine = append(coarse, computeSecondsToStayBelow(curve, 1e-2)), append(fine, computeSecondsToStayBelow(curve, 1e-10))
				firstStep, finalError = append(firstStep, curve.Seconds[1]), append(finalError, curve.Final())
			}
			fmt.Printf("%s: %v: 1e-2 in %.3f s, 1e-10 in %.3f s, first step %.3f s, final error %.0e\n", b.Name(), method,
				computeMedian(coarse), computeMedian(fine), computeMedian(firstStep), computeMedian(finalError))
		}
	})
}
