package solver

import (
	"cmp"
	"context"
	"math"
)

// Momentum is the recurrence with given coefficients: power iteration, momentum and Oja's rule, on
// exact products, mini-batches or SVRG.
const Momentum Kind = "momentum"

const defaultEpochLength = 10

func (s Scheme) fixedEpochLength() int { return cmp.Or(s.EpochLength, defaultEpochLength) }

func nameMomentum(s Scheme) string {
	var name string
	switch {
	case s.hasStepSize() && s.SVRG:
		return "vr-pca"
	case s.hasStepSize():
		name = "oja"
	case s.SVRG:
		name = "svrg"
	case s.BatchSize > 0:
		name = "minibatch"
	case s.Beta > 0:
		return "momentum"
	default:
		return "power"
	}
	if s.Beta > 0 {
		name += "-momentum"
	}
	return name
}

type momentum struct {
	recurrence
	bestPairsTracker
	scaled    coefficients // for the scaled operator
	anchor    anchor
	scratch   Block
	device    deviceIterate
	stepCount int
}

func momentumFootprint(s *session) footprint {
	const anchorBlocks = 6 // the anchor, its product and the scratch block, while the next three replace them
	if s.scheme.SVRG {
		return recurrenceFootprint(recurrenceBlocks + ritzBlocks + anchorBlocks)(s)
	}
	return recurrenceFootprint(recurrenceBlocks + ritzBlocks)(s)
}

func newMomentum(s *session) iteration {
	s.beta = s.scheme.Beta
	return &momentum{recurrence: newRecurrence(s, s.initialBlock(s.Start, s.blockWidth(s.K), 0)), device: newDeviceIterate(s)}
}

func (m *momentum) current() Block {
	_ = m.device.download(context.Background(), &m.recurrence) // a device that has failed fails the next product too
	return m.w
}

func (m *momentum) step(ctx context.Context) (*Pairs, error) {
	if m.device.block != nil && m.sampledTerms > 0 && m.isBatchStep() {
		return nil, m.stepOnDevice(ctx)
	}
	if err := m.device.release(ctx, &m.recurrence); err != nil {
		return nil, err
	}
	pairs, err := m.beginStep(ctx)
	if err != nil {
		return nil, err
	}
	if m.stepCount == 1 || m.scheme.Schedule != nil {
		m.scaleCoefficients()
	}
	if m.stepCount == 1 && m.scheme.HalfStart {
		return pairs, m.advance(m.scaled.firstStep())
	}
	return pairs, m.advance(m.scaled)
}

func (m *momentum) stepOnDevice(ctx context.Context) error {
	m.stepCount++
	if err := m.scheme.applySchedule(m.stepCount); err != nil {
		return err
	}
	m.scaleCoefficients()
	return m.device.advance(ctx, &m.recurrence, m.anchor, m.scaled)
}

// isBatchStep reports whether the next step estimates its product from a batch.
func (m *momentum) isBatchStep() bool {
	return m.scheme.HasNoiseFloor() || m.scheme.SVRG && m.stepCount%m.scheme.fixedEpochLength() != 0
}

// beginStep counts a step, sets its step size, and stores the exact or estimated product in z.
func (m *momentum) beginStep(ctx context.Context) (pairs *Pairs, err error) {
	switch scheme := &m.scheme; {
	case scheme.HasNoiseFloor():
		err = m.multiplyBatch(ctx, m.z, m.w, scheme.BatchSize)
	case m.isBatchStep():
		err = m.multiplyAnchored(ctx, m.anchor, m.scratch, scheme.BatchSize, false)
	default:
		pairs, err = m.updateAnchor(ctx)
	}
	if err != nil {
		return nil, err
	}
	m.stepCount++
	return pairs, m.scheme.applySchedule(m.stepCount)
}

// updateAnchor computes the exact product, and under SVRG makes W the anchor. The first step of an
// epoch needs no batch, because its correction term is zero at the anchor.
func (m *momentum) updateAnchor(ctx context.Context) (*Pairs, error) {
	ritz, err := m.multiplyExactly(ctx, m.K)
	if err != nil {
		return nil, err
	}
	if m.scheme.SVRG {
		m.anchor, m.scratch = anchor{m.w.Clone(), m.z.Clone()}, m.w.Clone()
	}
	return m.track(m.topPairs(ritz), m.Tolerance), nil
}

// scaleCoefficients converts β and η to the operator's scale, which is known after the first product.
func (m *momentum) scaleCoefficients() {
	if m.scheme.Eta > 0 {
		m.scaled = coefficients{math.Ldexp(m.scheme.Eta, -m.Exponent()), 1, m.scheme.Beta}
	} else {
		m.scaled = coefficients{1, 0, math.Ldexp(m.scheme.Beta, 2*m.Exponent())}
	}
}
