package accpca

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/memory"
	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/internal/solver"
)

// OptionError is an error that advises changing options. Its Settings method lists them by name.
type OptionError = option.Error

// ErrInsufficientMemory is wrapped by the error of a fit that needs more memory than the process may use.
var ErrInsufficientMemory = memory.ErrInsufficient

// ErrNotConverged accompanies the best result of a run that missed its tolerance. The error that
// wraps it names the cause.
var ErrNotConverged = solver.ErrNotConverged

// Report says how an answer was reached, and how good it is.
type Report struct {
	// Method is the route that was taken, such as "covariance", "lanczos" or "svrg-momentum".
	Method string
	Steps  int
	// Passes counts full reads of the data. A batch counts as its fraction of one.
	Passes float64
	// Residuals holds ‖Av − θv‖/|θ| for each pair. For a θ far below the first, A is deflated by the
	// larger pairs. Where rounding error makes the tolerance unattainable for any method, as for θ = 0,
	// the divisor is that error over the tolerance.
	Residuals []float64
	// Converged means that every residual is within the tolerance.
	Converged bool
	// Estimate marks the answer of a method that cannot converge: Oja, plain mini-batches, a sketch.
	Estimate bool
	// Beta is the momentum of the last step, or 0.
	Beta float64
	// Device names the accelerator that made the passes, and is empty for the CPU. It is not saved with a model.
	Device string
}

func newReport(result *solver.Result, run solver.Run) Report {
	return Report{
		Method: result.Method, Steps: run.Steps, Passes: run.Passes, Residuals: result.RelativeResiduals(run.Tolerance),
		Converged: result.Converged, Estimate: result.Estimate, Beta: result.Beta, Device: run.Device,
	}
}

// String returns one line, such as "lanczos, 12 passes: converged, residual 3e-09".
func (r Report) String() string {
	status, unit := "not converged", "passes"
	if r.Converged {
		status = "converged"
	} else if r.Estimate {
		status = "an estimate"
	}
	if r.Passes == 1 {
		unit = "pass"
	}
	if r.Device != "" {
		unit += " on " + r.Device
	}
	return fmt.Sprintf("%s, %s %s: %s, residual %.1g", r.Method, strconv.FormatFloat(math.Round(100*r.Passes)/100, 'f', -1, 64), unit, status, slices.Max(append([]float64{0}, r.Residuals...)))
}

// Progress is the state of a run between two steps.
type Progress struct {
	Method      string
	Step, Steps int // the steps taken, and the step limit
	Passes      float64
	// Residual is the largest residual at the last convergence check, and +Inf before the first. The run ends when it
	// falls to the tolerance.
	Residual, Tolerance float64
	Beta                float64
	Values              []float64 // the Ritz values of the last check, or nil
	// Stage describes the state of a fit that takes an unknown number of solves, as Fraction does, and is
	// otherwise empty. The other fields then describe only the current solve.
	Stage string

	current func() solver.Block
}

// Vectors returns the current iterate as orthonormal rows. Call it only while the observer runs.
func (p Progress) Vectors() *mat.Dense {
	if p.current == nil {
		return new(mat.Dense)
	}
	return copyToDense(p.current())
}

func newProgress(p *solver.Progress) Progress {
	progress := Progress{
		Method: p.Method, Stage: p.Stage, Step: p.Step, Steps: p.StepLimit, Passes: p.Passes,
		Residual: math.Inf(1), Tolerance: p.Tolerance, Beta: p.Beta, current: p.Current,
	}
	if p.Residual > 0 {
		progress.Residual = p.Residual
	}
	if p.Latest != nil {
		progress.Residual, progress.Values = p.Latest.MaxRelativeResidual(p.Tolerance), p.Latest.UnscaleValues(p.Exponent)
	}
	return progress
}
