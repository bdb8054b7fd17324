package kernel

// A triangle is a block-packed symmetric matrix. Its square blocks are one strip wide and contiguous.
// Each block row holds the blocks left of the diagonal and then the diagonal block, of which the upper
// half is used. A partial last strip then gives a few short tiles instead of many narrow ones.

// TriangleLen returns the length of the triangle of a matrix of the given order.
func TriangleLen[T Float](order int) int {
	width := StripCols[T]()
	strips := ceilDiv(order, width)
	return width * width * strips * (strips + 1) / 2
}

// GramSteps is the number of tile steps in the [Gram] or the [GramInt16] of a panel.
func GramSteps[T Float](rows, cols int, useInt16 bool) int {
	if useInt16 && cpu.useInt16 {
		rows /= int16StepRows
	}
	return rows * TriangleLen[T](cols) / (cpu.mulRows * StripCols[T]())
}

// Gram adds pᵀp to a triangle, like BLAS syrk. The panel must be packed.
func Gram[T Float](triangle []T, p *Panel[T], prefetcher *Prefetcher) {
	gram(triangle, p, false, prefetcher)
}

func gram[T Float](triangle []T, p *Panel[T], isInt16 bool, prefetcher *Prefetcher) {
	size, lanes, width := Size[T](), Lanes[T](), StripCols[T]()
	t := tile{
		aStride: size, aDepthStride: p.Stride * size, bStride: p.Stride * size, cStride: width * size,
		aNext: cpu.mulRows * size, cNext: cpu.mulRows * width * size, m: cpu.mulRows, depth: p.Rows,
	}
	multiply := func() { mulTile[T, T](&t) }
	if isInt16 {
		t.depth, multiply = p.Rows/int16StepRows, func() { mulInt16(&t, variant[T, T]()) }
	}
	t.loadPrefetcher(prefetcher)
	for i := 0; i < p.Cols; i += width {
		a, rows, blocks := p.Strip(i), min(width, p.Cols-i), triangle[TriangleLen[T](i):]
		for j, from := 0, 0; j <= i; j, from = j+width, from+p.stripStride {
			b, c := a, Mat[T]{blocks[j*width:][:width*width], a.Cols, a.Cols, width}
			if j < i {
				b.Data, b.Cols, c.Cols = p.Data[from:], width, width
			}
			switch {
			case !cpu.hasTiles:
				mulGeneric(c, a.Data, 1, a.Stride, b)
			case j < i:
				t.a, t.b, t.c = a.pointerAt(0, 0), b.pointerAt(0, 0), c.pointerAt(0, 0)
				t.n, t.repeat = mulVectors, ceilDiv(rows, cpu.mulRows)
				multiply()
			default:
				for row := 0; row < rows; row += cpu.mulRows {
					skippedCols := row &^ (lanes - 1) // the whole vectors left of the diagonal
					t.a, t.b, t.c = a.pointerAt(0, row), b.pointerAt(0, skippedCols), c.pointerAt(row, skippedCols)
					t.n, t.repeat = (b.Cols-skippedCols)/lanes, 1
					multiply()
				}
			}
		}
	}
	t.storePrefetcher(prefetcher)
}

// UnpackTriangle fills the symmetric matrix dst from the float64 sum of triangles of T.
func UnpackTriangle[T Float](dst Mat[float64], triangle []float64) {
	width := StripCols[T]()
	for band := 0; band < dst.Rows; band += width {
		for first := 0; first <= band; first += width {
			block := triangle[TriangleLen[T](band)+first*width:]
			for i := band; i < min(band+width, dst.Rows); i++ {
				from := first
				if first == band {
					from = i
				}
				for j := from; j < min(first+width, dst.Cols); j++ {
					v := block[(i-band)*width+j-first]
					dst.Data[i*dst.Stride+j], dst.Data[j*dst.Stride+i] = v, v
				}
			}
		}
	}
}
