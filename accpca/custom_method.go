package accpca

import (
	"cmp"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/solver"
)

// UpdateFunc is one step of a custom method: it sets next, a d×p matrix that arrives as zeros, to the
// next iterate. In an [Experiment], several goroutines call it at once, each with a Step of its own.
type UpdateFunc func(next *mat.Dense, step *Step)

// Step is the input of an [UpdateFunc]. Its matrices are d×p copies, which the next step overwrites.
type Step struct {
	Number   int     // 1 at the first step
	StepSize float64 // from [Method.ScheduleStepSize], or else 1
	// W is the iterate, with orthonormal columns. Previous is the iterate before it, or zeros at the first
	// step. It has undergone the same change of basis as W, so a three-term recurrence is preserved.
	W, Previous *mat.Dense
	// Product is AW, or its estimate under Minibatch and SVRG.
	Product *mat.Dense
	// State belongs to the update function. It is nil at the first step of each run, and then keeps its value.
	State any
}

// NewCustomMethod returns a method that steps by update, and orthonormalises each iterate. It samples,
// counts and stops as [Power] does, and accepts Minibatch, SVRG and ScheduleStepSize. The name appears
// in reports and curves.
func NewCustomMethod(name string, update UpdateFunc) Method {
	scheme := solver.Scheme{Kind: solver.Custom, CustomName: name, NewUpdate: update.adaptToBlocks}
	return Method{scheme: scheme, calls: []string{name}}.
		require(name != "", "the name of a custom method is empty").
		require(update != nil, "the update function of %s is nil", name)
}

// adaptToBlocks returns the update of one run for the solver, whose vectors are rows.
func (f UpdateFunc) adaptToBlocks() solver.Update {
	var step Step
	buffers := make(columnBuffers, 4)
	return func(number int, stepSize float64, w, previous, product solver.Block) error {
		return buffers.call("the update function left next", func(m []mat.Dense) error {
			step = Step{Number: number, StepSize: cmp.Or(stepSize, 1), W: &m[1], Previous: &m[2], Product: &m[3], State: step.State}
			f(&m[0], &step)
			return nil
		}, product, w, previous, product)
	}
}
