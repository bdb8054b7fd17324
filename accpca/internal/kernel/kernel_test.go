package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// randomIntegerMatrix returns a padded matrix of small integers. Their sums are exact in any order, so the
// assembly and the generic kernels must agree bit for bit, padding included.
func randomIntegerMatrix[T Float](rng *rand.Rand, rows, cols int) Mat[T] {
	stride := cols + rng.IntN(3)
	m := Mat[T]{make([]T, rows*stride), rows, cols, stride}
	for i := range m.Data {
		m.Data[i] = T(rng.IntN(9) - 4)
	}
	return m
}

func cloneWithStride[T Float](m Mat[T]) Mat[T] {
	m.Data = append([]T(nil), m.Data...)
	return m
}

func assertEqual[T Float](t *testing.T, name string, actual, expected Mat[T]) {
	t.Helper()
	for i, v := range expected.Data {
		if actual.Data[i] != v {
			t.Fatalf("%s, %d×%d: entry %d is %v, expected %v", name, expected.Rows, expected.Cols, i, actual.Data[i], v)
		}
	}
}

// forEachShapeAndCPU calls visit with random shapes, for each supported CPU model.
func forEachShapeAndCPU(visit func(rng *rand.Rand, m, n, k int)) {
	defer func(best cpuModel) { cpu = best }(cpu)
	count := 400
	if testing.Short() { // as under emulation
		count = 100
	}
	for _, cpu = range supportedCPUModels() {
		rng := rand.New(rand.NewPCG(1, 2))
		for range count {
			visit(rng, 1+rng.IntN(19), 1+rng.IntN(110), 1+rng.IntN(70))
		}
		visit(rng, 5, 4500, 37)
		visit(rng, 7, 9, 2500)
	}
}

func TestProductsMatchGenericKernels(t *testing.T) {
	t.Run("64 to 64", testProducts[float64, float64])
	t.Run("32 to 64", testProducts[float32, float64])
	t.Run("32 to 32", testProducts[float32, float32])
}

func testProducts[S, T Float](t *testing.T) {
	forEachShapeAndCPU(func(rng *rand.Rand, m, n, k int) {
		a, aT := randomIntegerMatrix[T](rng, m, k), randomIntegerMatrix[T](rng, k, m)
		b, bT := randomIntegerMatrix[S](rng, k, n), randomIntegerMatrix[S](rng, n, k)
		actual := randomIntegerMatrix[T](rng, m, n)
		expected := cloneWithStride(actual)
		prefetcher := NewPrefetcher(b.Data, 10)

		Mul(actual, a, b, &prefetcher)
		mulGeneric(expected, a.Data, a.Stride, 1, b)
		assertEqual(t, "Mul", actual, expected)
		MulT(actual, aT, b)
		mulGeneric(expected, aT.Data, 1, aT.Stride, b)
		assertEqual(t, "MulT", actual, expected)
		Dot(actual, a, bT, nil)
		dotGeneric(expected, a, bT)
		assertEqual(t, "Dot", actual, expected)
	})
}

func TestPanelsMatchTheirDefinitions(t *testing.T) {
	t.Run("64 to 64", testPanels[float64, float64])
	t.Run("64 to 32", testPanels[float64, float32])
	t.Run("32 to 64", testPanels[float32, float64])
	t.Run("32 to 32", testPanels[float32, float32])
}

func testPanels[S, T Float](t *testing.T) {
	forEachShapeAndCPU(func(rng *rand.Rand, rows, cols, first int) {
		cols = min(cols, 200)
		src, rowIndices := randomIntegerMatrix[S](rng, 20, cols), make([]int, rows)
		var transform ColumnTransform
		for range first + cols {
			shift, scale := float64(rng.IntN(5)), math.Ldexp(1, rng.IntN(3))
			transform.Shift, transform.Shift32 = append(transform.Shift, shift), append(transform.Shift32, float32(shift))
			transform.Scale, transform.Scale32 = append(transform.Scale, scale), append(transform.Scale32, float32(scale))
		}
		expected, weights := New[T](rows, cols), randomIntegerMatrix[T](rng, 1, rows).Row(0)
		for i := range rowIndices {
			rowIndices[i] = rng.IntN(src.Rows)
			for j, v := range src.Row(rowIndices[i]) {
				expected.Row(i)[j] = T((float64(v) - transform.Shift[first+j]) * transform.Scale[first+j])
			}
		}
		rowMajor, packed := Panel[T]{}, newPackedPanel[T](rows, cols)
		rowMajor.ReshapeRowMajor(rows, cols)
		CenterRows(&rowMajor, &src, rowIndices, &transform, first)
		assertEqual(t, "CenterRows", rowMajor.Mat, expected)
		CenterRows(&packed, &src, rowIndices, &transform, first)

		expectedSums := New[T](3, Padded[T](cols))
		momentsGeneric(expectedSums, expected, weights, nil)
		for _, p := range []*Panel[T]{&rowMajor, &packed} {
			sums := New[T](3, Padded[T](cols))
			AccumulateMoments(sums, p, weights, nil)
			assertEqual(t, "AccumulateMoments", sums, expectedSums)
		}
		if Size[S]() <= Size[T]() {
			x, shift, sums := src.Slice(0, rows), randomIntegerMatrix[T](rng, 1, cols).Row(0), randomIntegerMatrix[T](rng, 3, cols)
			expectedSums = cloneWithStride(sums)
			momentsGeneric(expectedSums, x, weights, shift)
			AccumulateShiftedMoments(sums, x, weights, shift, nil)
			assertEqual(t, "AccumulateShiftedMoments", sums, expectedSums)
		}

		triangle, total := make([]T, TriangleLen[T](cols)), make([]float64, TriangleLen[T](cols))
		Gram(triangle, &packed, nil)
		AccumulateAndClear(total, triangle)
		AccumulateAndClear(total, triangle) // adds nothing if the first cleared it
		gram, expectedGram := New[float64](cols, cols), New[float64](cols, cols)
		UnpackTriangle[T](gram, total)
		for i := range rows {
			for j, a := range expected.Row(i) {
				for k, b := range expected.Row(i) {
					expectedGram.Row(j)[k] += float64(a * b)
				}
			}
		}
		assertEqual(t, "Gram", gram, expectedGram)
	})
}

// Quantization moves an entry by at most half a step, about 1/65000 of its column's norm. Constant columns
// give the largest sums, and a single nonzero entry the largest integer.
func TestGramInt16SatisfiesQuantizationBound(t *testing.T) {
	forEachShapeAndCPU(func(rng *rand.Rand, _, cols, rows int) {
		rows, cols = min(int16StepRows*(1+rows/2)-rng.IntN(4)/3, 128), min(cols, 200)
		x, transform := New[float64](rows, cols), ColumnTransform{Shift: make([]float64, cols), Scale: slices.Repeat([]float64{1}, cols)}
		for j := range cols {
			kind, size := rng.IntN(4), math.Ldexp(1+rng.Float64(), rng.IntN(40)-20)
			for i := range rows {
				x.Row(i)[j] = size * []float64{rng.NormFloat64(), 0, -1, float64(1 - min(i, 1))}[kind]
			}
		}
		panel, triangle := newPackedPanel[float32](rows, cols), make([]float32, TriangleLen[float32](cols))
		CenterRows(&panel, &x, rng.Perm(rows), &transform, 0)
		GramInt16(triangle, &panel, nil)
		total, actual, expected := make([]float64, len(triangle)), New[float64](cols, cols), New[float64](cols, cols)
		AccumulateAndClear(total, triangle)
		UnpackTriangle[float32](actual, total)
		mulGeneric(expected, x.Data, 1, x.Stride, x)
		for i := range cols {
			for j, v := range expected.Row(i) {
				bound := (math.Sqrt(float64(rows))/32767 + 1e-6) * math.Sqrt(expected.Row(i)[i]*expected.Row(j)[j])
				if !(math.Abs(actual.Row(i)[j]-v) <= bound) {
					t.Fatalf("%d×%d: entry (%d, %d) is %v, expected %v ± %g", rows, cols, i, j, actual.Row(i)[j], v, bound)
				}
			}
		}
	})
}

func TestGramInt16ErrorsAreUncorrelatedForEqualEntries(t *testing.T) {
	const rows, cols = 128, 48
	rng, panel := rand.New(rand.NewPCG(1, 2)), newPackedPanel[float32](rows, cols)
	x, expected := New[float32](rows, cols), New[float64](cols, cols)
	for i := range rows {
		for j := range cols {
			x.Row(i)[j] = 1
			if rng.IntN(20) == 0 {
				x.Row(i)[j] = 2 * rng.Float32()
			}
		}
	}
	for j := 0; j < cols; j += StripCols[float32]() {
		panel.Strip(j).Copy(x.Columns(j, j+StripCols[float32]()))
	}
	transposed, actual := New[float64](cols, rows), New[float64](cols, cols)
	Transpose(transposed, x)
	dotGeneric(expected, transposed, transposed)
	triangle, total := make([]float32, TriangleLen[float32](cols)), make([]float64, TriangleLen[float32](cols))
	GramInt16(triangle, &panel, nil)
	AccumulateAndClear(total, triangle)
	UnpackTriangle[float32](actual, total)
	if rmsError := floats.Distance(actual.Data, expected.Data, 2) / cols / math.Sqrt(rows); rmsError > 1.3*Int16RelativeError {
		t.Errorf("the error of a product is %g, expected about %g", rmsError, Int16RelativeError)
	}
}

func TestSparseMatchesDense(t *testing.T) {
	forEachShapeAndCPU(func(rng *rand.Rand, rows, width, cols int) {
		width = min(width, 40)
		s, dense := Sparse{Starts: []int{0}}, New[float64](rows, cols)
		rowIndices := rng.Perm(rows)
		selected := New[float64](rows, cols)
		for i := range rows {
			for j := range cols {
				if rng.IntN(8) == 0 {
					dense.Row(i)[j] = float64(rng.IntN(7) - 3)
					s.Columns, s.Values = append(s.Columns, int32(j)), append(s.Values, dense.Row(i)[j])
				}
			}
			s.Starts = append(s.Starts, len(s.Values))
		}
		for i, rowIndex := range rowIndices {
			copy(selected.Row(i), dense.Row(rowIndex))
		}
		block, scores := randomIntegerMatrix[float64](rng, cols, width), randomIntegerMatrix[float64](rng, rows, width)
		expectedBlock, expectedScores := cloneWithStride(block), cloneWithStride(scores)
		mulGeneric(expectedScores, selected.Data, selected.Stride, 1, block)
		MulSparse(scores, &s, rowIndices, block)
		assertEqual(t, "MulSparse", scores, expectedScores)
		mulGeneric(expectedBlock, selected.Data, 1, selected.Stride, scores)
		MulSparseT(block, &s, rowIndices, scores)
		assertEqual(t, "MulSparseT", block, expectedBlock)
	})
}

func TestSparsePanelMatchesDense(t *testing.T) {
	forEachShapeAndCPU(func(rng *rand.Rand, rows, _, cols int) {
		width, hasSharedValue := []int{3, 4, 8, 12, 16}[rng.IntN(5)], rng.IntN(2) == 0
		p, dense := SparsePanel{Starts: []int{0}}, New[float64](rows, cols)
		for _, j := range rng.Perm(cols) {
			for i := range rows {
				if rng.IntN(2) == 0 {
					if dense.Row(i)[j] = 3; !hasSharedValue {
						dense.Row(i)[j] = float64(rng.IntN(7) - 3)
					}
					p.Rows, p.Values = append(p.Rows, NewPanelRow(i)), append(p.Values, dense.Row(i)[j])
				}
			}
			p.Columns, p.Starts = append(p.Columns, int32(j)), append(p.Starts, len(p.Rows))
		}
		if hasSharedValue {
			p.Values = []float64{3}
		}
		block, scores := randomIntegerMatrix[float64](rng, cols, width), Mat[float64]{make([]float64, rows*width), rows, width, width}
		scores.Copy(randomIntegerMatrix[float64](rng, rows, width))
		expectedBlock, expectedScores := cloneWithStride(block), cloneWithStride(scores)
		mulGeneric(expectedScores, dense.Data, dense.Stride, 1, block)
		MulSparsePanel(scores, &p, block)
		assertEqual(t, "MulSparsePanel", scores, expectedScores)
		mulGeneric(expectedBlock, dense.Data, 1, dense.Stride, scores)
		MulSparsePanelT(block, &p, scores)
		assertEqual(t, "MulSparsePanelT", block, expectedBlock)
	})
}

func BenchmarkTiles(b *testing.B) {
	benchmarkTiles[float64](b)
	benchmarkTiles[float32](b)
}

func benchmarkTiles[T Float](b *testing.B) {
	const rows, cols, width = 48, 480, 12
	x, w, y := New[T](rows, cols), New[T](width, cols), New[T](width, rows)
	panel, triangle := newPackedPanel[T](128, cols), make([]T, TriangleLen[T](cols))
	for _, data := range [][]T{x.Data, panel.Data} {
		for i := range data {
			data[i] = 0 // pages that were never written share one physical page, which slows some caches
		}
	}
	run := func(name string, flops float64, f func()) {
		b.Run(fmt.Sprint(name, 8*Size[T]()), func(b *testing.B) {
			for b.Loop() {
				f()
			}
			b.ReportMetric(flops*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
	run("Dot", 2*rows*cols*width, func() { Dot(y, w, x, nil) })
	run("Mul", 2*rows*cols*width, func() { Mul(w, y, x, nil) })
	run("Gram", 128*cols*cols, func() { Gram(triangle, &panel, nil) })
}

func newPackedPanel[T Float](rows, cols int) (panel Panel[T]) {
	panel.ReshapePacked(rows, cols)
	return panel
}
