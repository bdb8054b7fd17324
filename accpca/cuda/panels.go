package cuda

import (
	"context"
	"math"
	"slices"
	"unsafe"

	"github.com/accpca/toolkit/accpca/internal/pass"
)

// The elementwise functions of the load_panel kernel.
const loadValues, loadSquares, loadMagnitudes = 0, 1, 2

const (
	threadsPerBlock = 256
	maxPanelRows    = 1 << 18
)

// panelLoader brings the rows of a pass to the device, and converts them to shifted and scaled float64 panels.
// If they fit, they are uploaded once and stay resident. Otherwise each operation uploads them again.
type panelLoader struct {
	*Device
	pass                *pass.Pass
	rowBytes, panelRows int

	rows                      buffer // all rows if resident, and otherwise those of two panels, which take turns
	isResident                bool
	residentRowCount          int // uploaded so far
	streamedPanelCount        int
	panel, scores, rowIndices buffer
	ones, sqrtWeights         buffer
	transform                 buffer // the shift of each column, and then its scale
	uploadedShiftAndScale     []float64

	arguments kernelArguments // for the current panel
}

// kernelArguments are the parameters of load_panel, in order.
type kernelArguments struct {
	rows, rowIndices, sqrtWeights, shift, scale, panel devicePtr
	columnCount, entryCount, isFloat32, mode           uint32
}

func newPanelLoader(d *Device, p *pass.Pass) panelLoader {
	source := p.Source()
	l := panelLoader{Device: d, pass: p, rowBytes: source.Cols * float64Bytes}
	l.panelRows = max(1, min(d.panelEntries/source.Cols, maxPanelRows, source.Rows))
	if l.arguments.columnCount = uint32(source.Cols); p.CopiesFloat32() {
		l.rowBytes, l.arguments.isFloat32 = l.rowBytes/2, 1
	}
	return l
}

// prepare allocates the buffers on first use, and uploads the shift and scale if they have changed.
func (l *panelLoader) prepare(ctx context.Context, scale []float64) {
	source := l.pass.Source()
	if l.rows.byteCount == 0 {
		l.arguments.panel = l.reserve(&l.panel, l.panelRows*source.Cols*float64Bytes)
		uploadSlice(ctx, l.Device, &l.ones, slices.Repeat([]float64{1}, l.panelRows), 1)
		rowCount := 2 * l.panelRows
		if l.isResident = float64(source.Rows*l.rowBytes) <= l.maxResidentFraction*float64(l.readFreeBytes()); l.isResident {
			rowCount = source.Rows
		}
		l.reserve(&l.rows, rowCount*l.rowBytes)
	}
	shift, passScale, _ := l.pass.ColumnTransform()
	if scale == nil {
		scale = passScale
	}
	if uploaded := l.uploadedShiftAndScale; uploaded == nil || !slices.Equal(uploaded[:len(shift)], shift) || !slices.Equal(uploaded[len(shift):], scale) {
		values := slices.Concat(shift, scale)
		if l.arguments.shift = uploadSlice(ctx, l.Device, &l.transform, values, 1); l.err == nil {
			l.arguments.scale, l.uploadedShiftAndScale = l.arguments.shift+devicePtr(len(shift)*float64Bytes), values
		}
	}
}

// forEachPanel calls visit with each panel of the selected rows, and the position of its first row among them.
// A nil rowIndices selects all rows, and a nil scale that of the pass. The upload of one panel overlaps with the arithmetic on the one before.
func (l *panelLoader) forEachPanel(ctx context.Context, rowIndices []int, scale []float64, visit func(panel matrix, first int)) (rowCount int) {
	source := l.pass.Source()
	if rowCount = len(rowIndices); rowIndices == nil {
		rowCount = source.Rows
	}
	l.prepare(ctx, scale)
	for first := 0; first < rowCount && l.err == nil; first += l.panelRows {
		count := min(l.panelRows, rowCount-first)
		l.selectRows(ctx, rowIndices, first, count)
		l.selectWeights(ctx, rowIndices, first, count)
		l.arguments.entryCount = uint32(count * source.Cols)
		l.load(loadValues)
		visit(matrix{l.panel.pointer, count, source.Cols, source.Cols}, first)
		l.fail(ctx.Err())
	}
	return rowCount
}

// selectRows points the kernel's arguments at count of the selected rows, and uploads them if necessary.
func (l *panelLoader) selectRows(ctx context.Context, rowIndices []int, first, count int) {
	l.arguments.rows, l.arguments.rowIndices = l.rows.pointer, 0
	switch {
	case !l.isResident:
		l.arguments.rows += devicePtr(l.streamedPanelCount % 2 * l.panelRows * l.rowBytes)
		l.streamedPanelCount++
		l.uploadRows(ctx, l.arguments.rows, rowIndices, first, count)
		l.waitFor(l.copyStream, l.computeStream) // the next upload overwrites the previous panel's rows
	case rowIndices == nil:
		l.extendResidentRows(ctx, first+count)
		l.arguments.rows += devicePtr(first * l.rowBytes)
	default:
		l.extendResidentRows(ctx, l.pass.Source().Rows)
		l.arguments.rowIndices = uploadSlice(ctx, l.Device, &l.rowIndices, rowIndices[first:first+count], 1)
	}
}

func (l *panelLoader) extendResidentRows(ctx context.Context, rowCount int) {
	if first := l.residentRowCount; first < rowCount {
		if l.uploadRows(ctx, l.rows.pointer+devicePtr(first*l.rowBytes), nil, first, rowCount-first); l.err == nil {
			l.residentRowCount = rowCount
		}
	}
}

func (l *panelLoader) uploadRows(ctx context.Context, dst devicePtr, rowIndices []int, first, count int) {
	l.upload(dst, count*l.rowBytes, l.rowBytes, l.copyStream, func(piece []byte, offset int) error {
		return l.pass.CopyRows(ctx, piece, first+offset/l.rowBytes, rowIndices)
	})
	l.waitFor(l.computeStream, l.copyStream)
}

func (l *panelLoader) selectWeights(ctx context.Context, rowIndices []int, first, count int) {
	weights := l.pass.Source().Weights
	if l.arguments.sqrtWeights = l.ones.pointer; weights == nil {
		return
	}
	roots := make([]float64, count)
	for i := range roots {
		row := first + i
		if rowIndices != nil {
			row = rowIndices[row]
		}
		roots[i] = math.Sqrt(weights[row])
	}
	l.arguments.sqrtWeights = uploadSlice(ctx, l.Device, &l.sqrtWeights, roots, 1)
}

// load fills the panel with an elementwise function of the current rows.
func (l *panelLoader) load(mode uint32) {
	a := &l.arguments
	if a.mode = mode; l.err != nil {
		return
	}
	parameters := []unsafe.Pointer{
		unsafe.Pointer(&a.rows), unsafe.Pointer(&a.rowIndices), unsafe.Pointer(&a.sqrtWeights), unsafe.Pointer(&a.shift), unsafe.Pointer(&a.scale),
		unsafe.Pointer(&a.panel), unsafe.Pointer(&a.columnCount), unsafe.Pointer(&a.entryCount), unsafe.Pointer(&a.isFloat32), unsafe.Pointer(&a.mode),
	}
	blockCount := (a.entryCount + threadsPerBlock - 1) / threadsPerBlock
	l.check("cuLaunchKernel", l.cuLaunchKernel(l.loadPanel, blockCount, 1, 1, threadsPerBlock, 1, 1, 0, l.computeStream, &parameters[0], nil))
}

// computeScores returns panel·blockᵀ.
func (l *panelLoader) computeScores(panel, block matrix) matrix {
	scores := matrix{l.reserve(&l.scores, l.panelRows*block.rows*float64Bytes), panel.rows, block.rows, block.rows}
	l.multiply(scores, 0, 1, noTranspose, panel, transpose, block)
	return scores
}

// addProduct adds alpha·block·panelᵀ·panel to dst.
func (l *panelLoader) addProduct(dst matrix, alpha float64, block, panel matrix) {
	l.multiply(dst, 1, alpha, transpose, l.computeScores(panel, block), noTranspose, panel)
}

// addMoments adds the panel's Σ x, Σ x² and Σ |x| to the rows of moments, and overwrites the panel.
func (l *panelLoader) addMoments(moments, panel matrix) {
	coefficients := matrix{l.arguments.sqrtWeights, 1, panel.rows, panel.rows} // the panel has the other factor √weight
	l.multiply(moments.row(0), 1, 1, noTranspose, coefficients, noTranspose, panel)
	coefficients.pointer = l.ones.pointer
	for _, mode := range []uint32{loadSquares, loadMagnitudes} {
		l.load(mode)
		l.multiply(moments.row(int(mode)), 1, 1, noTranspose, coefficients, noTranspose, panel)
	}
}
