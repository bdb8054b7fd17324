package cuda

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/internal/subspace"
	"github.com/accpca/toolkit/accpca/rows"
	"github.com/accpca/toolkit/datasets"
)

const rowCount, columnCount, k = 700, 21, 3

// generateRows returns rows with the variances 0.7ⁱ for the divisor n, after a function of each entry.
func generateRows(transform func(j int, value float64) float64) *mat.Dense {
	x := must(datasets.Geometric(columnCount, 0.7).Rows(rowCount, 1)).X
	x.Apply(func(_, j int, value float64) float64 { return transform(j, value) }, x)
	return x
}

func keepValue(_ int, value float64) float64 { return value }

func assertClose(t *testing.T, description string, actual, expected []float64, tolerance float64) {
	t.Helper()
	if !floats.EqualFunc(actual, expected, func(a, b float64) bool { return scalar.EqualWithinRel(a, b, tolerance) }) {
		t.Errorf("%s: %v, expected %v", description, actual, expected)
	}
}

func TestEachMethodFindsTheKnownSpectrum(t *testing.T) {
	x := generateRows(func(j int, value float64) float64 { return value + 1e6*float64(j) })
	expected := floats.ScaleTo(make([]float64, k), rowCount/(rowCount-1.0), datasets.Geometric(k, 0.7))
	forEachDevice(t, func(t *testing.T, device *Device) {
		for _, method := range []accpca.Method{accpca.Auto(), accpca.Lanczos(), accpca.AutoSVRG(), accpca.Momentum(0.02).Minibatch(400).SVRG(30)} {
			model := must(method.Components(k).UseDevice(device).Fit(t.Context(), x))
			assertClose(t, method.String(), model.ExplainedVariance(), expected, 1e-8)
			if report := model.Report(); report.Device != device.Name() || !strings.Contains(report.String(), " on "+device.Name()) {
				t.Errorf("%v: the report %q does not name the device", method, report)
			}
			if again := must(method.Components(k).Workers(1).UseDevice(device).Fit(t.Context(), x)); !mat.Equal(again.Components(), model.Components()) {
				t.Errorf("%v: a second run gives different bits", method)
			}
		}
	})
}

func TestFitAndTransformMatchTheCPU(t *testing.T) {
	x, single := generateRows(keepValue), make([]float32, rowCount*columnCount)
	for i, value := range x.RawMatrix().Data {
		single[i] = float32(value + 100)
	}
	inputs := map[string]mat.Matrix{
		"float32":      rows.NewDense32(rowCount, columnCount, single),
		"column-major": mat.DenseCopyOf(x.T()).T(),
		"strided":      x.Slice(0, rowCount, 1, 9),
		"weighted":     &rows.Table{Matrix: x, Weights: floats.Span(make([]float64, rowCount), 0, 3)},
		"huge":         generateRows(func(_ int, value float64) float64 { return 1e140 * value }),
		"tiny":         generateRows(func(_ int, value float64) float64 { return 1e-140 * value }),
		"constant":     generateRows(func(j int, value float64) float64 { return 0.1 + float64(j%2)*value }),
		"graded":       generateRows(func(j int, value float64) float64 { return (value + 5) * math.Pow(1e10, float64(j/(columnCount-1))) }),
	}
	methods := []accpca.Method{accpca.Auto(), accpca.Lanczos(), accpca.Auto().Standardize().Whiten(), accpca.Lanczos().Uncentered(), accpca.Power().Minibatch(300).Steps(5)}
	forEachDevice(t, func(t *testing.T, device *Device) {
		for name, input := range inputs {
			for _, method := range methods {
				method, description := method.Components(k).Tolerance(1e-10), fmt.Sprint(name, " ", method)
				expected, actual := must(method.Fit(t.Context(), input)), must(method.UseDevice(device).Fit(t.Context(), input))
				assertClose(t, description, actual.ExplainedVariance(), expected.ExplainedVariance(), 1e-9)
				scores, expectedScores := must(expected.UseDevice(device).Transform(t.Context(), input)), must(expected.Transform(t.Context(), input))
				for j := range k {
					if column := mat.Col(nil, j, expectedScores); floats.Distance(mat.Col(nil, j, scores), column, 2) > 1e-10*floats.Norm(column, 2) {
						t.Errorf("%s: the scores of component %d differ", description, j+1)
					}
				}
			}
		}
	})
}

func TestExperimentsShareADevice(t *testing.T) {
	experiment := accpca.Experiment{Operator: accpca.Covariance(generateRows(keepValue)), Trials: 3, Workers: 3}
	method := accpca.Momentum(0.1).Minibatch(200).SVRG(2)
	expected := must(experiment.Run(t.Context(), method))[0]
	forEachDevice(t, func(t *testing.T, device *Device) {
		assertClose(t, "errors", must(experiment.Run(t.Context(), method.UseDevice(device)))[0].Sin2, expected.Sin2, 1e-6)
	})
}

func TestStepsOnTheDeviceMatchTheCPU(t *testing.T) {
	single := make([]float32, rowCount*columnCount)
	for i, value := range generateRows(keepValue).RawMatrix().Data {
		single[i] = float32(value + 1e4) // the float32 nearest the mean is a poor shift
	}
	mostlyZero := generateRows(keepValue)
	mostlyZero.Slice(10, rowCount, 0, columnCount).(*mat.Dense).Zero()
	offset, momentum := accpca.Covariance(rows.NewDense32(rowCount, columnCount, single)), accpca.Momentum(0.02).Minibatch(200)
	testCases := map[string]struct {
		operator accpca.Operator
		method   accpca.Method
	}{
		"momentum":        {offset, momentum.Components(k).Steps(12)},
		"SVRG":            {offset, momentum.Components(k).SVRG(3).EpochLength(4)},
		"schedule":        {offset, accpca.Oja(1).ScheduleStepSize(func(step int) float64 { return 1 / float64(step) }).Steps(12)},
		"VR-PCA":          {offset, accpca.Oja(0.01).SVRG(2).EpochLength(6)},
		"dependent rows":  {offset, accpca.Oja(1e4).Components(2).Steps(6)},
		"zero products":   {accpca.SecondMoment(mostlyZero), accpca.Power().Minibatch(30).Steps(12)},
		"large step size": {offset, accpca.Oja(1e200).Minibatch(200).Steps(6)},
	}
	forEachDevice(t, func(t *testing.T, device *Device) {
		for name, testCase := range testCases {
			expected := must(testCase.method.Trace(t.Context(), testCase.operator, nil))
			actual := must(testCase.method.UseDevice(device).Trace(t.Context(), testCase.operator, nil))
			assertClose(t, name+": errors", actual.Sin2, expected.Sin2, 1e-8)
			assertClose(t, name+": passes", actual.Passes, expected.Passes, 0)
		}
	})
}

func TestIterateStaysOnTheDevice(t *testing.T) {
	x := generateRows(keepValue)
	forEachDevice(t, func(t *testing.T, device *Device) {
		downloadedBytes, copyToHost := 0, device.cuMemcpyDtoHAsync
		device.cuMemcpyDtoHAsync = func(dst unsafe.Pointer, src devicePtr, byteCount uint64, stream handle) status {
			downloadedBytes += int(byteCount)
			return copyToHost(dst, src, byteCount, stream)
		}
		method := accpca.Momentum(0.1).Minibatch(200).UseDevice(device)
		must(method.Steps(5).Fit(t.Context(), x))
		downloadedBytes = -downloadedBytes
		must(method.Steps(15).Fit(t.Context(), x))
		if expected := 10 * 2 * float64Bytes; downloadedBytes != expected {
			t.Errorf("10 more steps downloaded %d bytes, expected %d for two inner products each", downloadedBytes, expected)
		}
	})
}

func TestEigenvectorsMatchTheKnownOnes(t *testing.T) {
	known := must(datasets.Geometric(columnCount, 0.7).Rotated(1))
	a := subspace.New(columnCount, columnCount)
	for i := range columnCount {
		mat.Row(a.Row(i), i, known.A)
	}
	forEachDevice(t, func(t *testing.T, device *Device) {
		vectors := must(device.ComputeEigenvectors(t.Context(), a, k, 2))
		for i := range k {
			v := mat.NewVecDense(columnCount, vectors.Row(i))
			assertClose(t, "Rayleigh quotient and norm", []float64{mat.Inner(v, known.A, v), v.Norm(2)}, []float64{known.Values[i], 1}, 1e-12)
		}
	})
}

func TestSparseRowsRunOnTheCPU(t *testing.T) {
	x := must(rows.FromEntries(3, 2, []int32{0, 1}, []int32{0, 1}, []float64{1, 2}))
	forEachDevice(t, func(t *testing.T, device *Device) {
		if report := must(accpca.Auto().UseDevice(device).Fit(t.Context(), x)).Report(); report.Device != "" {
			t.Errorf("the report is %q, expected no device", report)
		}
	})
}

func TestFailedFitsLeaveTheDeviceUsable(t *testing.T) {
	x := generateRows(keepValue)
	invalid := mat.DenseCopyOf(x)
	invalid.Set(401, 2, math.NaN())
	forEachDevice(t, func(t *testing.T, device *Device) {
		method := accpca.Power().UseDevice(device)
		if _, err := method.Fit(t.Context(), invalid); err == nil || !strings.Contains(err.Error(), "NaN at row 402, column 3") {
			t.Errorf("error = %v, expected the position of the NaN", err)
		}
		for _, method := range []accpca.Method{method, method.Minibatch(100)} {
			ctx, cancel := context.WithCancel(t.Context())
			cancelAtStep3 := func(progress accpca.Progress) {
				if progress.Step == 3 {
					cancel()
				}
			}
			if model, err := method.Observe(cancelAtStep3).Fit(ctx, x); !errors.Is(err, context.Canceled) || model == nil {
				t.Errorf("%v: error = %v, expected context.Canceled with a partial model", method, err)
			}
			cancel()
		}
		must(method.Fit(t.Context(), x))
	})
}

func TestRowsLargerThanTheMemoryAreStreamed(t *testing.T) {
	const dataBytes = rowCount * columnCount * float64Bytes
	sizes := smallBuffers
	sizes.maxResidentFraction = defaultBufferSizes.maxResidentFraction
	var variances [][]float64
	for _, memoryBytes := range []uint64{1 << 30, dataBytes * 9 / 10, dataBytes / 4} {
		device := must(openDevice(0, loadStandIn(t, memoryBytes).libraries, sizes))
		model, err := accpca.Auto().Components(k).UseDevice(device).Fit(t.Context(), generateRows(keepValue))
		if device.Close(); memoryBytes > dataBytes/2 {
			variances = append(variances, must(model, err).ExplainedVariance())
		} else if !errors.Is(err, accpca.ErrInsufficientMemory) {
			t.Errorf("with %d bytes the error is %v, expected ErrInsufficientMemory", memoryBytes, err)
		}
	}
	if !slices.Equal(variances[0], variances[1]) {
		t.Errorf("resident and streamed rows give %v", variances)
	}
}

func TestMissingDriverLibraryOrDeviceIsAnError(t *testing.T) {
	s := loadStandIn(t, 1<<30)
	present, absent := s.libraries.driver, []string{"libabsent.so"}
	for substring, testCase := range map[string]struct {
		libraries          libraryNames
		deviceCount, index int
	}{
		"cannot load the NVIDIA driver":         {libraryNames{absent, present, present}, 1, 0},
		"cannot load cuBLAS":                    {libraryNames{present, absent, present}, 1, 0},
		"cuSOLVER lacks cusolver":               {libraryNames{present, present, []string{"libm.so.6"}}, 1, 0},
		"index 0: the driver reports 0 devices": {s.libraries, 0, 0},
		"index 2: the driver reports 2 devices": {s.libraries, 2, 2},
	} {
		s.configure(int32(testCase.deviceCount), 1<<30)
		if _, err := openDevice(testCase.index, testCase.libraries, smallBuffers); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), substring) {
			t.Errorf("error = %v, expected ErrUnavailable with %q", err, substring)
		}
	}
}

func TestClosedDeviceIsAnError(t *testing.T) {
	device := must(openDevice(0, loadStandIn(t, 1<<30).libraries, smallBuffers))
	device.Close()
	device.Close()
	if _, err := accpca.Auto().UseDevice(device).Fit(t.Context(), generateRows(keepValue)); !errors.Is(err, ErrClosed) {
		t.Errorf("error = %v, expected ErrClosed", err)
	}
}
