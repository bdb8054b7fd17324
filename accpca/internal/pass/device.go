package pass

import (
	"context"
	"math"
	"unsafe"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/parallel"
)

// Device is an accelerator for dense rows. It is safe for concurrent use.
type Device interface {
	// Name identifies the hardware in reports.
	Name() string
	// NewBackend returns the float64 backend for one pass, which may delegate operations to cpu, and a
	// function that frees its memory.
	NewBackend(p *Pass, cpu Backend) (backend DeviceBackend, release func())
	// ComputeEigenvectors returns the eigenvectors of the k largest eigenvalues of a symmetric matrix.
	ComputeEigenvectors(ctx context.Context, a Block, k, workers int) (Block, error)
}

// DeviceBackend is a [Backend] that can also keep one block in its memory.
type DeviceBackend interface {
	Backend
	Block() DeviceBlock
}

// DeviceBlock is the solver's DeviceBlock, with the rows of each batch given. The moments must be known.
type DeviceBlock interface {
	Upload(ctx context.Context, src Block) error
	Download(ctx context.Context, dst Block) error
	Update(ctx context.Context, c Block, width int, gain float64, rowIndices []int) (innerProducts Block, err error)
}

// DeviceBlock returns the block of a pass that runs on a device.
func (p *Pass) DeviceBlock() DeviceBlock { return p.device.Block() }

// BatchTransform states [Pass.MultiplyBatch] as z = Weight·w·XᵀX/batchSize − w·Offsetᵀ·Offset, where X is the
// shifted rows of the batch times Scale.
type BatchTransform struct {
	Scale  []float64
	Offset []float64 // nil if its term is below the rounding error
	Weight float64
}

// ComputeBatchTransform returns the transform for the current moments.
func (p *Pass) ComputeBatchTransform() BatchTransform {
	m, divisor := p.moments, p.normalization.Divisor(p.moments)
	t := BatchTransform{Scale: floats.MulTo(make([]float64, len(p.factors)), m.Scale, p.factors), Weight: float64(p.src.Rows) / divisor}
	for j, offset := range m.MeanOffset {
		if offset*offset*m.Weight > 0x1p-53*m.SumSquares[j] {
			t.Offset = floats.MulTo(make([]float64, len(p.factors)), m.MeanOffset, p.factors)
			floats.Scale(math.Sqrt(p.sourceWeight()/divisor), t.Offset)
			break
		}
	}
	return t
}

// UseDevice runs the operations on a device, unless that is nil or the rows are sparse. It reports whether
// it does, in which case the caller must call [Pass.Close].
func (p *Pass) UseDevice(device Device) bool {
	if device != nil && !p.src.IsSparse() {
		p.device, p.releaseDevice = device.NewBackend(p, p.dense64)
	}
	return p.device != nil
}

// Close frees the memory that the pass holds on a device.
func (p *Pass) Close() {
	if p.device != nil {
		p.releaseDevice()
	}
}

// Source returns the rows that the pass reads.
func (p *Pass) Source() *Source { return p.src }

// Workers returns the number of goroutines that the pass may use.
func (p *Pass) Workers() int { return p.workers }

// ColumnTransform returns the current shift, scale and factor of each column. See [Backend].
func (p *Pass) ColumnTransform() (shift, scale, factors []float64) {
	return p.transform.Shift, p.transform.Scale, p.factors
}

// CopiesFloat32 reports whether [Pass.CopyRows] writes float32 entries rather than float64.
func (p *Pass) CopiesFloat32() bool { return p.src.rows32.Data != nil }

// copyTaskBytes is the amount that one task of CopyRows copies.
const copyTaskBytes = 256 << 10

// CopyRows fills dst, which is aligned to 8 bytes, with consecutive untransformed rows, in parallel. They are
// the rows from index first on, or those from rowIndices[first] on if that slice is not nil.
func (p *Pass) CopyRows(ctx context.Context, dst []byte, first int, rowIndices []int) error {
	if p.CopiesFloat32() {
		return copyRows(ctx, p, dst, first, rowIndices, func(dst []float32, row int) { copy(dst, p.src.rows32.Row(row)) })
	}
	return copyRows(ctx, p, dst, first, rowIndices, func(dst []float64, row int) { p.src.readEntries(dst, row, 0, false) })
}

func copyRows[T kernel.Float](ctx context.Context, p *Pass, dst []byte, first int, rowIndices []int, readRow func(dst []T, row int)) error {
	cols := p.src.Cols
	entries := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(dst))), len(dst)/kernel.Size[T]())
	rowCount, taskRows := len(entries)/cols, ceilDiv(copyTaskBytes, cols*kernel.Size[T]())
	return p.src.WithMapping(func() error {
		return parallel.Run(ctx, p.workers, ceilDiv(rowCount, taskRows), func(_, task int) {
			for i := task * taskRows; i < min((task+1)*taskRows, rowCount); i++ {
				row := first + i
				if rowIndices != nil {
					row = rowIndices[row]
				}
				readRow(entries[i*cols:(i+1)*cols], row)
			}
		}, nil)
	})
}
