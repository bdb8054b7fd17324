package solver

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// ShiftInvert is power iteration on (σI − A)⁻¹ (Garber et al., 2016). An epoch solves the linear system
// approximately, by momentum steps with variance-reduced or exact products.
const ShiftInvert Kind = "shift-invert"

const (
	// shiftGapFraction of the estimated gap, plus a residual, is the distance of a shift above its Ritz value.
	shiftGapFraction = 0.05
	// An epoch reduces the error of its linear system by cosh(shiftLogReduction), in at most maxShiftEpochLength steps.
	shiftLogReduction, maxShiftEpochLength = 4, 256
	// shiftCriticalBatches is the smallest batch, as a multiple of the estimated critical batch size.
	shiftCriticalBatches = 4
)

// shiftInvert uses (σ − θ)(σI − A)⁻¹v = v + e, where (σI − A)e = r for a Ritz pair (θ, v) with the residual r.
// Only the correction e is multiplied by a batch, so the noise vanishes with the residual. The part of e within the
// block does not change its span, and is projected out, so each Ritz vector can have a shift of its own.
type shiftInvert struct {
	recurrence // its iterate is the block of corrections
	bestPairsTracker
	vectors, residuals Block
	shifts             []float64
	interval           dampingInterval
	inner              semiIteration // for the systems divided by σ − interval.low

	remainingSteps, epochCount int
	batchSize                  int     // 0 for exact products
	batchFactor                float64 // doubles after each epoch that stalls
	lastResidual               float64
}

const shiftInvertBlocks = recurrenceBlocks + ritzBlocks + 2

func shiftInvertFootprint(s *session) footprint {
	width := s.oversampledWidth()
	return footprint{width: width, vectorCount: shiftInvertBlocks * width}
}

func newShiftInvert(s *session) iteration {
	vectors := s.initialBlock(s.Start, s.oversampledWidth(), s.warmStartNoise())
	return &shiftInvert{recurrence: newRecurrence(s, subspace.New(vectors.Rows, vectors.Cols)), vectors: vectors, batchFactor: 1}
}

func (s *shiftInvert) current() Block {
	corrected := s.vectors.Clone()
	for i := range corrected.Rows {
		floats.Add(corrected.Row(i), s.w.Row(i))
	}
	s.Workspace.OrthonormalizeWithCompanions(corrected)
	return corrected
}

func (s *shiftInvert) step(ctx context.Context) (pairs *Pairs, err error) {
	switch {
	case s.remainingSteps == 0:
		pairs, err = s.beginEpoch(ctx)
	case s.batchSize > 0:
		err = s.multiplyBatch(ctx, s.z, s.w, s.batchSize)
	default:
		err = s.Apply(ctx, s.z, s.w)
	}
	if err != nil {
		return nil, err
	}
	for i, shift := range s.shifts {
		gradient, correction, residual := s.z.Row(i), s.w.Row(i), s.residuals.Row(i)
		scale := 1 / max(shift-s.interval.low, minDivisor)
		for j, product := range gradient {
			gradient[j] = scale * (shift*correction[j] - product - residual[j])
		}
	}
	s.Workspace.OrthogonalizeAgainst(s.z, s.vectors)
	s.remainingSteps--
	c := s.inner.next()
	s.beta = c.beta
	if s.descend(c) != nil { // the batches are too small, so the epoch is discarded
		s.w.Clear()
		s.remainingSteps = 0
	}
	return pairs, nil
}

// beginEpoch applies the corrections, and sets up the linear systems of the new Ritz pairs, with zero corrections.
func (s *shiftInvert) beginEpoch(ctx context.Context) (*Pairs, error) {
	if s.epochCount == 0 && !s.Semidefinite && s.origin == 0 {
		probe, err := s.probeSpectrum(ctx, s.Problem)
		if err != nil {
			return nil, err
		}
		last := len(probe.Values) - 1
		s.interval.low = min(0, probe.Values[last]-2*probe.Residuals[last])
	}
	block := s.current()
	if err := s.multiply(ctx, s.z, block); err != nil {
		return nil, err
	}
	ritz, err := s.computeRitz(block, s.z, block.Rows)
	if err != nil {
		return nil, err
	}
	pairs := s.topPairs(ritz)
	pairs.NormEstimate = max(pairs.NormEstimate, -s.interval.low)
	s.vectors, s.residuals = ritz.Vectors, ritz.Products
	for i, value := range ritz.Values {
		floats.AddScaled(s.residuals.Row(i), -value, s.vectors.Row(i))
	}
	s.w.Clear()
	s.previous.Clear()
	s.z.Clear()
	residual := pairs.MaxRelativeResidual(s.Tolerance)
	if s.epochCount++; s.epochCount > 3 && residual > maxResidualRatio*s.lastResidual {
		s.batchFactor *= 2
	}
	s.lastResidual, s.exhausted = residual, s.scheme.MaxEpochs > 0 && s.epochCount > s.scheme.MaxEpochs
	s.chooseShifts(ritz)
	s.chooseBatchSize(ritz.Values)
	return s.track(pairs, s.Tolerance), nil
}

// chooseShifts puts each of the top K shifts just above its eigenvalue. The other vectors share shift K.
func (s *shiftInvert) chooseShifts(ritz *subspace.Ritz) {
	s.interval.degree += max(s.inner.stepCount, 1)
	high, _ := s.interval.update(ritz, s.K, s.Semidefinite)
	target := ritz.Values[s.K-1]
	distance := max(ritz.Residuals[s.K-1]+shiftGapFraction*(target-high), RelativeRoundoff*maxMagnitude(ritz.Values), minDivisor)
	s.shifts = s.shifts[:0]
	for _, value := range ritz.Values {
		s.shifts = append(s.shifts, max(value, target, s.interval.low)+distance)
	}
	s.inner = newSemiIteration((max(target-high, 0)+distance)/(max(target-s.interval.low, 0)+distance), 1, shiftLogReduction, maxShiftEpochLength)
	s.remainingSteps = cmp.Or(s.scheme.EpochLength, s.inner.stepCount)
}

// chooseBatchSize divides a fraction of a pass among the steps of the epoch, unless those batches would be too
// noisy. It selects exact products if a batch would have half of the rows.
func (s *shiftInvert) chooseBatchSize(values []float64) {
	if s.batchSize = s.scheme.BatchSize; s.batchSize > 0 || s.Trace == nil || !s.hasFinitePopulation() {
		return
	}
	population := float64(s.Sampler.Population())
	criticalBatchSize := max(0, s.Trace()-floats.Sum(values)) / (2 * math.Sqrt(s.inner.low) * s.shifts[s.K-1])
	batchSize := s.batchFactor * max(epochPassFraction*population/float64(s.remainingSteps), shiftCriticalBatches*criticalBatchSize)
	if batchSize < population/2 {
		s.batchSize = int(batchSize) + 1
	}
}
