package accpca

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/theory"
)

// Method is an algorithm with its options. It is an immutable value: each builder call returns a new
// one. An invalid argument is reported by Fit, Solve or Trace. The zero Method is [Auto].
type Method struct {
	scheme solver.Scheme // its Kind is empty for Auto
	calls  []string      // the builder calls that defined the scheme
	err    error         // the first invalid argument
	options

	smallest, detectTie bool
}

// Auto selects the route with the lowest estimated cost, and reports which that was. It needs no tuning.
func Auto() Method { return Method{} }

func newMethod(scheme solver.Scheme, name string, args ...float64) Method {
	return Method{scheme: scheme}.appendCall(name, args...)
}

// Power is power iteration, w⁺ = Aw. It takes about 1/Δ steps for a relative eigengap Δ.
func Power() Method { return newMethod(solver.Scheme{Kind: solver.Momentum}, "Power") }

// Momentum is power iteration with momentum, w⁺ = Aw − βw⁻, starting from w⁻ = 0. For k components
// the best β is λ²/4 of eigenvalue k+1, which takes about 1/√Δ steps. It cannot converge once β
// reaches λ²/4 of eigenvalue k.
func Momentum(beta float64) Method {
	return Method{scheme: solver.Scheme{Kind: solver.Momentum}}.Momentum(beta)
}

// AutoMomentum is momentum that derives β from the Ritz values of a few extra vectors. It also shifts
// the spectrum, so it handles negative eigenvalues, and seldom needs more steps than the best fixed β.
func AutoMomentum() Method {
	return newMethod(solver.Scheme{Kind: solver.AutoMomentum}, "AutoMomentum")
}

// AutoSVRG is variance reduction that chooses β, the batch size and the epoch length. It keeps past
// anchors in a basis, and falls back to Lanczos if sampling saves no passes, so it always converges.
func AutoSVRG() Method {
	return newMethod(solver.Scheme{Kind: solver.AutoMomentum, SVRG: true}, "AutoSVRG")
}

// ShiftInvert is power iteration on (σI − A)⁻¹ (Garber et al., 2016), with shifts σ that follow the Ritz values.
// An epoch solves one linear system by momentum steps, on variance-reduced batches of rows if those are
// cheaper, and otherwise on exact products. Minibatch, EpochLength and SVRG override its choices.
func ShiftInvert() Method {
	return newMethod(solver.Scheme{Kind: solver.ShiftInvert, SVRG: true}, "ShiftInvert")
}

// Oja is Oja's rule, w⁺ = w + ηÃw, where Ã is the mean of a batch: one row, unless Minibatch says
// otherwise. Sampling noise leaves a steady-state error, so its result is an estimate.
func Oja(eta float64) Method {
	return newMethod(solver.Scheme{Kind: solver.Momentum, Eta: eta, BatchSize: 1}, "Oja", eta).
		require(eta > 0 && isFinite(eta), "η must be positive and finite, not %v", eta)
}

// BestHeavyBall tunes β as the paper does: it runs five candidate values for ten steps and keeps the
// best. Each step therefore costs five passes.
func BestHeavyBall() Method {
	return newMethod(solver.Scheme{Kind: solver.BestHeavyBall}, "BestHeavyBall")
}

// Legendre is the [Inhomogeneous] recurrence for unwanted eigenvalues that are uniform on [−1, 1].
func Legendre(target float64) Method {
	m := Inhomogeneous(theory.Legendre, target)
	m.calls = nil
	return m.appendCall("Legendre", target)
}

// Inhomogeneous is the recurrence with the lowest expected error when the unwanted eigenvalues follow
// the family's distribution. The target is a lower estimate of the top eigenvalue.
func Inhomogeneous(family theory.Family, target float64) Method {
	return newMethod(solver.Scheme{Kind: solver.Inhomogeneous, Family: family, Target: target}, "Inhomogeneous", target).
		require(family != nil, "the family is nil").
		require(isFinite(target), "the target must be finite, not %v", target)
}

// Lanczos is thick-restart block Lanczos with full reorthogonalisation. It needs the fewest exact
// passes, and memory for a few hundred vectors, of which it keeps fewer if products are cheap.
func Lanczos() Method { return newMethod(solver.Scheme{Kind: solver.Lanczos}, "Lanczos") }

// UnstableLanczos is single-vector Lanczos without reorthogonalisation, the baseline of the paper's
// stability experiment. It produces spurious copies of eigenvalues, so use it only with Trace.
func UnstableLanczos() Method {
	return newMethod(solver.Scheme{Kind: solver.UnstableLanczos}, "UnstableLanczos")
}

// Momentum adds the term −βw⁻ to Power or Oja.
func (m Method) Momentum(beta float64) Method {
	m = m.require(m.scheme.Algorithm().AcceptsBeta, "%v takes no β; start from Power, Momentum or Oja", m.formatCalls()).
		require(beta >= 0 && isFinite(beta), "β must be finite and not negative, not %v", beta)
	m.scheme.Beta = beta
	return m.appendCall("Momentum", beta)
}

// Minibatch estimates each product from b rows, or b entries of a [Symmetric] matrix, drawn with
// replacement. Without SVRG, sampling noise leaves a steady-state error, and the result is an estimate.
func (m Method) Minibatch(b int) Method {
	m = m.requireBatches("Minibatch").require(b >= 1, "a batch needs at least 1 row, not %d", b)
	m.scheme.BatchSize = b
	return m.appendCall("Minibatch", float64(b))
}

// SVRG reduces the variance of the batches with one exact product in each epoch, for at most the given
// number of epochs. The method then converges. Oja(η).Minibatch(b).SVRG(e) is VR-PCA.
func (m Method) SVRG(epochs int) Method {
	m = m.requireBatches("SVRG").require(epochs >= 1 && epochs <= maxEpochs, "SVRG takes 1 to %d epochs, not %d", maxEpochs, epochs)
	m.scheme.SVRG, m.scheme.MaxEpochs = true, epochs
	return m.appendCall("SVRG", float64(epochs))
}

// maxEpochs keeps the product of the epoch count and the epoch length within an int.
const maxEpochs = math.MaxInt32

// EpochLength sets the number of steps in an epoch of SVRG. The default is 10, or a self-tuned length.
func (m Method) EpochLength(steps int) Method {
	m = m.require(steps >= 1 && steps <= maxEpochs, "an epoch takes 1 to %d steps, not %d", maxEpochs, steps)
	m.scheme.EpochLength = steps
	return m.appendCall("EpochLength", float64(steps))
}

// ScheduleStepSize sets the step size η of each step to f(step), where the first step is 1. It replaces the η
// of Oja, turns Power and Momentum into Oja's rule, and is passed to a custom method.
func (m Method) ScheduleStepSize(f func(step int) float64) Method {
	m = m.require(m.scheme.Algorithm().AcceptsStepSize, "%v takes no step size; start from Oja, Power, Momentum or NewCustomMethod", m.formatCalls()).
		require(f != nil, "the step size schedule is nil")
	m.scheme.Schedule = f
	return m.appendCall("ScheduleStepSize")
}

// HalfStart halves the first step, w₁ = Aw₀/2. Theorem 1 of the paper assumes this, though its
// algorithms omit it.
func (m Method) HalfStart() Method {
	m = m.require(m.scheme.Algorithm().AcceptsBeta, "HalfStart applies to Power, Momentum or Oja, not to %v", m.formatCalls())
	m.scheme.HalfStart = true
	return m.appendCall("HalfStart")
}

// SelectSmallest makes Solve and Trace seek the k algebraically smallest eigenvalues, in ascending order. The
// method runs on cI − A, to which its β and η refer: c is 2 for a normalized [Laplacian], and otherwise
// about 1.05‖A‖. A residual is divided by the larger of |θ| and c/10⁴, so that it is defined at θ = 0.
func (m Method) SelectSmallest() Method {
	m.smallest = true
	return m
}

// DetectTie makes Solve report in [Result].Tied whether eigenvalue k + 1 equals eigenvalue k. It needs a
// method that tunes itself, and multiplies at least two vectors at once.
func (m Method) DetectTie() Method {
	m.detectTie = true
	return m
}

func (m Method) requireBatches(call string) Method {
	return m.require(m.scheme.Algorithm().AcceptsBatches,
		"%v does not sample, so %s does not apply; start from Power, Momentum, AutoMomentum or Oja", m.formatCalls(), call)
}

// require records an error unless the condition holds or there is an earlier error.
func (m Method) require(condition bool, format string, args ...any) Method {
	if !condition && m.err == nil {
		m.err = option.Errorf(format, args...)
	}
	return m
}

// appendCall records a builder call for [Method.String].
func (m Method) appendCall(name string, args ...float64) Method {
	texts := make([]string, len(args))
	for i, arg := range args {
		if texts[i] = strconv.FormatFloat(arg, 'g', 6, 64); arg == math.Trunc(arg) && math.Abs(arg) < 1e15 {
			texts[i] = strconv.FormatFloat(arg, 'f', 0, 64)
		}
	}
	m.calls = append(slices.Clip(m.calls), name+"("+strings.Join(texts, ", ")+")")
	return m
}

// String returns the label, or else the builder calls that chose the algorithm.
func (m Method) String() string { return cmp.Or(m.label, m.formatCalls()) }

func (m Method) formatCalls() string {
	if m.isAuto() {
		return "Auto()"
	}
	return strings.Join(m.calls, ".")
}

func (m Method) isAuto() bool { return m.scheme.Kind == "" }

// validate returns the first invalid argument or combination of options.
func (m Method) validate() error {
	switch scheme, algorithm := m.scheme, m.scheme.Algorithm(); {
	case m.err != nil:
		return m.err
	case !algorithm.SelfTuning && scheme.SVRG && scheme.BatchSize == 0:
		return errors.New("SVRG needs a batch size: add Minibatch(b), or use AutoSVRG")
	case algorithm.SelfTuning && scheme.HasNoiseFloor():
		return errors.New("AutoMomentum tunes itself on exact products, so Minibatch needs SVRG with it")
	case scheme.EpochLength > 0 && !scheme.SVRG:
		return errors.New("EpochLength needs SVRG")
	case m.width > 0 && (m.isAuto() || algorithm.LosesOrthogonality):
		return fmt.Errorf("%v chooses its own block, so Width does not apply", m.formatCalls())
	case m.width > 0 && m.width < m.k && !algorithm.Krylov:
		return fmt.Errorf("a block of width %d cannot hold %d components", m.width, m.k)
	case m.detectTie && (m.width > 0 || !m.isAuto() && !algorithm.SelfTuning):
		return errors.New("DetectTie needs a method that tunes itself, such as Auto or Lanczos, with no Width")
	case m.selectsK() && (m.width > 0 || !m.isAuto() && !algorithm.SelfTuning):
		return errors.New("Fraction and MLE need a method that tunes itself: Auto, Lanczos, AutoMomentum or AutoSVRG, with no Width")
	}
	return nil
}

func isFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
