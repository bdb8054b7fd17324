package accpca

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/accpca/toolkit/accpca/internal/memory"
	"github.com/accpca/toolkit/accpca/internal/npy"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

const (
	modelFormatVersion = 2
	maxModelFileBytes  = 16 << 30
	// maxCompressionRatio bounds the decompressed size of a file. Deflate reaches at most 1032.
	maxCompressionRatio = 1100
	// maxMethodNameLength bounds the array "method", whose size no other array constrains.
	maxMethodNameLength = 4096
	// componentNormTolerance admits components that were rounded to float32.
	componentNormTolerance = 1e-4
	zipSignature           = "PK"
)

// modelFile is a Model together with the arrays that a file stores in another form than the Model does.
type modelFile struct {
	Model
	version, steps int64
	componentData  []float64 // k×d, without padding between the rows
	method         []string  // one element
	// These two are derived from the variances. They are stored for other programs that read the file.
	ratios, singularValues []float64

	inputCount, imputationIterations int64
	stepKinds                        []string
}

// listArrays returns the arrays of format 1 for k components of d columns and nameCount column names.
func (f *modelFile) listArrays(k, d, nameCount int) []npy.Array {
	return []npy.Array{
		{Name: "format_version", Value: &f.version},
		{Name: "components", Value: &f.componentData, Shape: []int{k, d}},
		{Name: "explained_variance_ratio", Value: &f.ratios, Shape: []int{k}},
		{Name: "singular_values", Value: &f.singularValues, Shape: []int{k}},
		{Name: "steps", Value: &f.steps},
		{Name: "explained_variance", Value: &f.variances, Shape: []int{k}},
		{Name: "mean", Value: &f.mean, Shape: []int{d}},
		{Name: "scale", Value: &f.scale, Shape: []int{d}},
		{Name: "residuals", Value: &f.report.Residuals, Shape: []int{k}},
		{Name: "total_variance", Value: &f.total},
		{Name: "noise_variance", Value: &f.noise},
		{Name: "samples", Value: &f.samples},
		{Name: "whiten", Value: &f.whiten},
		{Name: "passes", Value: &f.report.Passes},
		{Name: "beta", Value: &f.report.Beta},
		{Name: "converged", Value: &f.report.Converged},
		{Name: "estimate", Value: &f.report.Estimate},
		{Name: "method", Value: &f.method},
		{Name: "feature_names", Value: &f.names, Shape: []int{nameCount}},
	}
}

// Save writes the model as an npz file, which numpy.load can open. To replace a file atomically,
// pass the model to rowio.Save. In column names, each byte that is not valid UTF-8 becomes U+FFFD.
func (m *Model) Save(w io.Writer) error {
	if err := m.checkFitted(); err != nil {
		return err
	}
	file := modelFile{
		Model: *m, version: modelFormatVersion, steps: int64(m.report.Steps), method: []string{m.report.Method},
		componentData: m.Components().RawMatrix().Data, ratios: m.ExplainedVarianceRatio(), singularValues: m.SingularValues(),
	}
	file.inputCount, file.imputationIterations = int64(m.InputColumnCount()), int64(m.imputation.Iterations)
	file.pipeline.InputCount, file.pipeline.InputNames = m.InputColumnCount(), m.inputNames()
	for _, stage := range m.pipeline.Stages {
		file.stepKinds = append(file.stepKinds, string(stage.Step.Kind))
	}
	k, d := m.components.Rows, m.components.Cols
	keepLength := func(_ string, length int) int { return length }
	arrays := slices.Concat(file.listArrays(k, d, len(m.names)), file.listFormat2Arrays(d, keepLength), file.listPipelineArrays(keepLength))
	return npy.WriteArchive(w, maxModelFileBytes, arrays...)
}

// Load reads a model that [Model.Save] wrote. It returns an error if the file is corrupt, has a newer
// format version, is larger than 16 GiB or needs more memory than is available.
func Load(r io.Reader) (*Model, error) {
	data, err := readModelBytes(r)
	if err != nil {
		return nil, err
	}
	m := new(Model)
	if err := m.UnmarshalBinary(data); err != nil {
		return nil, err
	}
	return m, nil
}

// readModelBytes is io.ReadAll with a memory check before each doubling of the buffer. It stops early
// if the input is not a zip file.
func readModelBytes(r io.Reader) (data []byte, err error) {
	const initialCapacity = 1 << 16
	for capacity := int64(initialCapacity); err == nil; capacity = min(2*capacity, maxModelFileBytes+1) {
		if err := memory.Check(float64(capacity)); err != nil {
			return nil, fmt.Errorf("reading the model file: %w", err)
		}
		data = append(make([]byte, 0, capacity), data...)
		var count int
		count, err = io.ReadFull(r, data[len(data):capacity])
		data = data[:len(data)+count]
		switch {
		case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
			return nil, err
		case !bytes.HasPrefix(data, []byte(zipSignature)):
			return nil, errors.New("this is not a model file: a model is an npz archive")
		case int64(len(data)) > maxModelFileBytes:
			return nil, errors.New("the model file is larger than the limit of 16 GiB")
		}
	}
	return data, nil
}

// MarshalBinary returns the bytes that [Model.Save] writes. It lets gob, and therefore GoNB's cache,
// encode a model.
func (m *Model) MarshalBinary() ([]byte, error) {
	var data bytes.Buffer
	err := m.Save(&data)
	return data.Bytes(), err
}

// UnmarshalBinary replaces m with the model in data, as [Load] reads it. After an error m is unchanged.
func (m *Model) UnmarshalBinary(data []byte) error {
	var file modelFile
	maxBytes := min(maxModelFileBytes, maxCompressionRatio*int64(len(data)))
	archive, err := npy.OpenArchive(data)
	if err == nil {
		err = archive.Read(maxBytes, memory.Check, npy.Array{Name: "format_version", Value: &file.version})
	}
	switch {
	case errors.Is(err, npy.ErrMissingArray):
		return errors.New("this is not a model file: the archive has no format_version")
	case err == nil && file.version > modelFormatVersion:
		return fmt.Errorf("the model file has version %d, and this release reads up to version %d; upgrade accpca", file.version, modelFormatVersion)
	case err == nil:
		err = file.read(archive, maxBytes)
	}
	if errors.Is(err, memory.ErrInsufficient) {
		return fmt.Errorf("loading the model: %w", err)
	}
	if err != nil {
		return fmt.Errorf("the model file is corrupt: %w", err)
	}
	*m = file.Model
	return nil
}

// read fills f from an archive whose arrays may decompress to at most maxBytes.
func (f *modelFile) read(archive npy.Archive, maxBytes int64) error {
	k, d, nameCount, err := readModelDimensions(archive)
	if err != nil {
		return err
	}
	// The components are copied once more, into a block with padded rows.
	checkMemory := func(byteCount float64) error { return memory.Check(byteCount + 8*float64(k)*float64(d)) }
	if err := archive.Read(maxBytes, checkMemory, f.listArrays(k, d, nameCount)...); err != nil {
		return err
	}
	f.components = solver.Block{Data: f.componentData, Rows: k, Cols: d, Stride: d}.Clone()
	f.report.Method, f.report.Steps = f.method[0], int(f.steps)
	if f.version >= 2 {
		if err := f.readFormat2Arrays(archive, d, func(arrays ...npy.Array) error { return archive.Read(maxBytes, memory.Check, arrays...) }); err != nil {
			return err
		}
	}
	return f.validateFields()
}

// readModelDimensions returns the arguments of listArrays, from the npy headers alone.
func readModelDimensions(archive npy.Archive) (k, d, nameCount int, err error) {
	components, componentsErr := archive.ReadHeader("components")
	names, namesErr := archive.ReadHeader("feature_names")
	method, methodErr := archive.ReadHeader("method")
	if err := cmp.Or(componentsErr, namesErr, methodErr); err != nil {
		return 0, 0, 0, err
	}
	if len(components.Shape) != 2 {
		return 0, 0, 0, fmt.Errorf(`array "components": the number of dimensions is %d, expected 2`, len(components.Shape))
	}
	if k, d = components.Shape[0], components.Shape[1]; k == 0 || k > d {
		return 0, 0, 0, fmt.Errorf(`array "components": the shape is %v, expected [k d] with 1 ≤ k ≤ d`, components.Shape)
	}
	if width := method.TextWidth(); width > maxMethodNameLength {
		return 0, 0, 0, fmt.Errorf(`array "method" has %d characters, expected at most %d`, width, maxMethodNameLength)
	}
	if len(names.Shape) == 1 && names.Shape[0] == 0 {
		return k, d, 0, nil
	}
	return k, d, d, nil
}

// validateFields checks norms and ranges, since a file from another program may have valid checksums
// and invalid values.
func (f *modelFile) validateFields() error {
	if f.version < 1 {
		return fmt.Errorf("format_version is %d, expected at least 1", f.version)
	}
	for i := range f.components.Rows {
		if norm := subspace.Norm(f.components.Row(i)); !(math.Abs(norm-1) < componentNormTolerance) {
			return fmt.Errorf("component %d has the norm %g, expected 1", i+1, norm)
		}
	}
	isNonNegative, isPositive := func(v float64) bool { return v >= 0 }, func(v float64) bool { return v > 0 }
	return cmp.Or(
		checkModelValues("mean", "", func(float64) bool { return true }, f.mean...),
		checkModelValues("explained_variance", " ≥ 0", isNonNegative, f.variances...),
		checkModelValues("column_variance", " ≥ 0", isNonNegative, f.columnVariances...),
		checkModelValues("noise_variance", " ≥ 0", isNonNegative, f.noise),
		checkModelValues("scale", " > 0", isPositive, f.scale...),
		checkModelValues("total_variance", " > 0", isPositive, f.total),
		checkModelValues("samples", " > 1", func(v float64) bool { return v > 1 }, f.samples),
	)
}

// checkModelValues returns an error for the first value of an array that is not finite or not in range.
func checkModelValues(arrayName, rangeText string, isInRange func(float64) bool, values ...float64) error {
	for i, value := range values {
		if !isFinite(value) || !isInRange(value) {
			return fmt.Errorf("array %q has the value %g at index %d; expected a finite value%s", arrayName, value, i, rangeText)
		}
	}
	return nil
}
