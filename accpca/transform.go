package accpca

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/memory"
	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/internal/parallel"
	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
	"github.com/accpca/toolkit/accpca/rows"
)

// InverseTransform gives each parallel task a panel of about inversePanelEntries output entries, and
// of at least minInversePanelRows rows.
const inversePanelEntries, minInversePanelRows = 1 << 16, 16

// Transform returns the n×k scores of the rows of x. If both the model and x (as a rows.Table) have
// column names, columns are matched by name, in any order, and additional columns are ignored. Like every
// method that takes rows, it first applies the model's preprocessing steps and imputation.
func (m *Model) Transform(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	if err := m.checkFitted(); err != nil {
		return nil, err
	}
	axes := m.components
	if m.whiten {
		axes = m.whitenedComponents()
	}
	scores, _, err := m.project(ctx, x, axes, false)
	return scores, err
}

// whitenedComponents returns the axes that give scores of unit variance, or of 0 if a component has no variance.
func (m *Model) whitenedComponents() solver.Block {
	return m.scaledComponents(invertNonzero(m.standardDeviations()))
}

// invertNonzero replaces each nonzero element of values with its reciprocal, and returns values.
func invertNonzero(values []float64) []float64 {
	for i, v := range values {
		if v != 0 {
			values[i] = 1 / v
		}
	}
	return values
}

// project returns the scores of the centered and scaled rows of x on the k×d axes. If withResiduals is
// set, the axes must be orthonormal, and it also returns each row's squared distance from their span.
func (m *Model) project(ctx context.Context, x mat.Matrix, axes solver.Block, withResiduals bool) (scores *mat.Dense, squaredResiduals []float64, err error) {
	src, err := m.openPreprocessed(ctx, x)
	if err != nil {
		return nil, nil, err
	}
	if src.Rows == 0 {
		return new(mat.Dense), nil, nil
	}
	scores = newDense(src.Rows, axes.Rows)
	if withResiduals {
		squaredResiduals = make([]float64, src.Rows)
	}
	// The smallest positive variance sets the accuracy that the centering of sparse columns must reach.
	minVariance := m.total
	for _, variance := range m.variances {
		if variance > 0 {
			minVariance = min(minVariance, variance)
		}
	}
	projection := pass.NewWithShiftAndScale(src, m.mean, invertNonzero(m.Scale()), minVariance, resolveWorkerCount(m.workers))
	projection.UseDevice(m.device)
	defer projection.Close()
	if err := projection.Project(ctx, viewAsBlock(scores), axes, squaredResiduals); err != nil {
		return nil, nil, err
	}
	if !isFinite(floats.Sum(viewAsBlock(scores).Data) + floats.Sum(squaredResiduals)) {
		return nil, nil, src.ExplainNonFinite()
	}
	return scores, squaredResiduals, nil
}

// openPreprocessed returns the d analyzed columns of x, before centering and without row weights.
func (m *Model) openPreprocessed(ctx context.Context, x mat.Matrix) (*pass.Source, error) {
	src, err := m.openInput(x)
	if err != nil || src.Rows == 0 {
		return src, err
	}
	return m.pipeline.Apply(ctx, src, resolveWorkerCount(m.workers))
}

// openInput returns the model's input columns of x, in the order of the fit and without row weights.
func (m *Model) openInput(x mat.Matrix) (*pass.Source, error) {
	src, err := pass.Open(x)
	if err != nil {
		return nil, err
	}
	src.Weights = nil
	if names := m.inputNames(); src.Names != nil && names != nil && !slices.Equal(src.Names, names) {
		columnIndices, err := findColumns(names, src.Names)
		if err != nil {
			return nil, err
		}
		src = src.SelectColumns(columnIndices)
	}
	if src.Rows > 0 && src.Cols != m.InputColumnCount() {
		return nil, fmt.Errorf("the data has %d columns, and the model was fitted to %d", src.Cols, m.InputColumnCount())
	}
	return src, nil
}

// PreprocessTable returns a copy of the d analyzed columns of t, after the model's preprocessing steps and
// imputation, and before centering and scaling. It shares the labels, weights and row numbers of t. Sparse
// data stays sparse.
func (m *Model) PreprocessTable(ctx context.Context, t *rows.Table) (*rows.Table, error) {
	if err := m.checkFitted(); err != nil {
		return nil, err
	}
	src, err := m.openPreprocessed(ctx, t)
	switch {
	case err != nil:
		return nil, err
	case src.Rows == 0:
		return newRowTable(t, rows.NewDense32(0, len(m.mean), nil), m.FeatureNames()), nil
	case src.IsSparse():
		return newRowTable(t, src.Sparse(), m.FeatureNames()), nil
	case m.pipeline.Stages != nil && src.StoredRows().Data != nil: // the pipeline's own copy
		return newRowTable(t, mat.NewDense(src.Rows, src.Cols, src.StoredRows().Data), m.FeatureNames()), nil
	}
	if err := memory.Check(8 * float64(src.Rows) * float64(src.Cols)); err != nil {
		return nil, fmt.Errorf("storing %d×%d preprocessed entries: %w", src.Rows, src.Cols, err)
	}
	x := newDense(src.Rows, src.Cols)
	if err := src.ReadRows(viewAsBlock(x), 0); err != nil {
		return nil, err
	}
	return newRowTable(t, x, m.FeatureNames()), nil
}

// findColumns returns the index in dataNames of each of modelNames. It compares the names as a model
// file stores them, with U+FFFD for invalid UTF-8, so that saving a model does not affect the match.
func findColumns(modelNames, dataNames []string) ([]int, error) {
	toValidUTF8 := func(names []string) (valid []string) {
		for _, name := range names {
			valid = append(valid, string([]rune(name)))
		}
		return valid
	}
	indices, err := rows.MatchColumns(toValidUTF8(modelNames), toValidUTF8(dataNames))
	if err != nil {
		return nil, fmt.Errorf("the data does not match the model's columns: %w", err)
	}
	return indices, nil
}

// InverseTransform returns the n×d rows that have the scores z and lie in the model's subspace, in
// the units of the original data. It undoes the logarithms that follow the last preprocessing step that
// scales the rows, since that step cannot be undone. Columns that a step removed are not restored.
func (m *Model) InverseTransform(ctx context.Context, z mat.Matrix) (*mat.Dense, error) {
	if err := m.checkFitted(); err != nil {
		return nil, err
	}
	if src, err := pass.Open(z); err == nil && src.Rows == 0 {
		return new(mat.Dense), nil
	}
	scores, err := readBlock(z)
	if err != nil {
		return nil, option.Errorf("invalid scores: %w", err)
	}
	if scores.Cols != m.components.Rows {
		return nil, fmt.Errorf("the scores have %d columns, and the model has %d components", scores.Cols, m.components.Rows)
	}
	return m.reconstructRows(ctx, scores)
}

func (m *Model) reconstructRows(ctx context.Context, scores solver.Block) (*mat.Dense, error) {
	undoPreprocessing, err := m.pipeline.NewInverse()
	if err != nil {
		return nil, err
	}
	axes := m.components.Clone()
	if m.whiten {
		axes = m.scaledComponents(m.standardDeviations())
	}
	for i := range axes.Rows {
		floats.Mul(axes.Row(i), m.scale)
	}
	x, panelRows := newDense(scores.Rows, axes.Cols), max(minInversePanelRows, inversePanelEntries/axes.Cols)
	var overflow atomic.Bool
	err = parallel.Run(ctx, resolveWorkerCount(m.workers), (scores.Rows+panelRows-1)/panelRows, func(_, task int) {
		start, end := task*panelRows, min((task+1)*panelRows, scores.Rows)
		panel := viewAsBlock(x).Slice(start, end)
		kernel.Mul(panel, scores.Slice(start, end), axes, nil)
		for i := range panel.Rows {
			floats.Add(panel.Row(i), m.mean)
			undoPreprocessing(panel.Row(i))
		}
		if !isFinite(subspace.Norm(panel.Data[:panel.Rows*panel.Stride])) {
			overflow.Store(true)
		}
	}, nil)
	if err != nil {
		return nil, err
	}
	if overflow.Load() {
		return nil, errors.New("the scores are too large: the reconstructed rows overflow float64")
	}
	return x, nil
}

// ReconstructionError returns each row's squared distance from the model's subspace, after
// centering and scaling. A large value marks an outlier.
func (m *Model) ReconstructionError(ctx context.Context, x mat.Matrix) ([]float64, error) {
	if err := m.checkFitted(); err != nil {
		return nil, err
	}
	_, squaredResiduals, err := m.project(ctx, x, m.components, true)
	return squaredResiduals, err
}

// LogLikelihood returns each row's log density under probabilistic PCA (Tipping and Bishop, 1999):
// a Gaussian with the model's variances along its components, and the noise variance in their
// orthogonal complement. The density is in the units of the data after any preprocessing steps.
func (m *Model) LogLikelihood(ctx context.Context, x mat.Matrix) ([]float64, error) {
	if err := m.checkFitted(); err != nil {
		return nil, err
	}
	complementDim := float64(m.components.Cols - m.components.Rows)
	if slices.Min(m.variances) == 0 || complementDim > 0 && m.noise == 0 {
		return nil, option.Errorf("the model has no density because its covariance is singular; reduce %v from %d to less than the rank of the data",
			option.Components, m.components.Rows)
	}
	scores, likelihoods, err := m.project(ctx, x, m.components, true)
	if err != nil {
		return nil, err
	}
	// logNormalizer is log det(2πΣ), where Σ is the covariance of the model.
	logNormalizer, noise := float64(len(m.mean))*math.Log(2*math.Pi), math.Inf(1)
	for _, variance := range m.variances {
		logNormalizer += math.Log(variance)
	}
	for _, scale := range m.scale {
		logNormalizer += 2 * math.Log(scale)
	}
	if complementDim > 0 {
		logNormalizer, noise = logNormalizer+complementDim*math.Log(m.noise), m.noise
	}
	for i, squaredResidual := range likelihoods { // overwritten in place
		squaredMahalanobis := squaredResidual / noise
		for j, score := range scores.RawRowView(i) {
			squaredMahalanobis += score * score / m.variances[j]
		}
		likelihoods[i] = -(logNormalizer + squaredMahalanobis) / 2
	}
	return likelihoods, nil
}
