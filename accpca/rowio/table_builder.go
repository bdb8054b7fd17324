package rowio

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/rowio/internal/input"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
	"github.com/accpca/toolkit/accpca/rows"
)

// tableBuilder concatenates batches into a table.
type tableBuilder struct {
	summary            *Summary
	isFloat32          bool
	imputes            bool
	rowCount, capacity int // in rows
	float64Values      chunkedBuffer[float64]
	float32Values      chunkedBuffer[float32]
	rowNumbers         []int
	weights            []float64
	labels             [][]string
}

func (s *Stream) newTableBuilder() *tableBuilder {
	summary := s.Summary()
	isFloat32 := s.source.IsFloat32 && !slices.ContainsFunc(s.plan.Variables, func(column int) bool { return s.source.Kind(column) != schema.Number })
	return &tableBuilder{summary: summary, isFloat32: isFloat32, imputes: s.options.Missing == MissingMean, labels: make([][]string, len(summary.Labels))}
}

func (b *tableBuilder) rowBytes() int64 {
	const labelBytes = 40 // a string header and its typical text
	size := 8
	if b.isFloat32 {
		size = 4
	}
	return int64(size*b.summary.Variables + labelBytes*len(b.labels))
}

func (b *tableBuilder) byteCount() int64 { return int64(b.rowCount) * b.rowBytes() }

// reserve preallocates about n rows. It limits n by fileSize, because a header may overstate the count.
func (b *tableBuilder) reserve(n int, fileSize int64) {
	const maxExpansionRatio = 64
	n = min(n, int(maxExpansionRatio*fileSize/b.rowBytes()))
	if n += n / 16; n <= 0 || input.CheckAllocation(int64(n), b.rowBytes()) != nil {
		return
	}
	if b.capacity = n; b.isFloat32 {
		b.float32Values.lastChunk = kernel.Make[float32](n * b.summary.Variables)[:0]
	} else {
		b.float64Values.lastChunk = kernel.Make[float64](n * b.summary.Variables)[:0]
	}
	for i := range b.labels {
		b.labels[i] = make([]string, 0, n)
	}
}

func (b *tableBuilder) reset() {
	b.rowCount, b.weights, b.rowNumbers = 0, b.weights[:0], b.rowNumbers[:0]
	b.float64Values.reset()
	b.float32Values.reset()
	for i := range b.labels {
		b.labels[i] = b.labels[i][:0]
	}
}

func (b *tableBuilder) add(batch *schema.Batch) {
	if b.isFloat32 {
		schema.ConvertFloats(b.float32Values.extend(len(batch.Values)), batch.Values)
	} else {
		copy(b.float64Values.extend(len(batch.Values)), batch.Values)
	}
	for i, labels := range batch.Labels {
		b.labels[i] = append(b.labels[i], labels...)
	}
	b.rowCount, b.weights = b.rowCount+batch.Rows, append(b.weights, batch.Weights...)
	b.rowNumbers = append(b.rowNumbers, batch.RowNumbers...)
}

func (b *tableBuilder) imputeMeans(means []float64) {
	if b.imputes {
		replaceNaN(b.float64Values.concatenate(), means)
		replaceNaN(b.float32Values.concatenate(), means)
	}
}

func replaceNaN[T float32 | float64](values []T, means []float64) {
	for i, v := range values {
		if math.IsNaN(float64(v)) {
			values[i] = T(means[i%len(means)])
		}
	}
}

func (b *tableBuilder) table() *rows.Table {
	table := &rows.Table{Columns: b.summary.Columns, Weights: b.weights, RowNumbers: b.rowNumbers}
	if b.isFloat32 || b.rowCount == 0 { // gonum has no empty matrix with columns
		table.Matrix = rows.NewDense32(b.rowCount, b.summary.Variables, b.float32Values.concatenate())
	} else {
		table.Matrix = mat.NewDense(b.rowCount, b.summary.Variables, b.float64Values.concatenate())
	}
	for i, name := range b.summary.Labels {
		table.Labels = append(table.Labels, rows.Label{Name: name, Values: b.labels[i]})
	}
	return table
}

// chunkedBuffer collects values in chunks and concatenates them once. Growing one slice would leave
// several times the data as garbage, which counts against a memory limit.
type chunkedBuffer[T float32 | float64] struct {
	fullChunks [][]T
	lastChunk  []T
	size       int
}

// extend appends n values and returns them for the caller to set.
func (p *chunkedBuffer[T]) extend(n int) []T {
	if cap(p.lastChunk)-len(p.lastChunk) < n {
		if len(p.lastChunk) > 0 {
			p.fullChunks = append(p.fullChunks, p.lastChunk)
		}
		p.lastChunk = make([]T, 0, max(n, p.size/8))
	}
	p.lastChunk, p.size = p.lastChunk[:len(p.lastChunk)+n], p.size+n
	return p.lastChunk[len(p.lastChunk)-n:]
}

func (p *chunkedBuffer[T]) concatenate() []T {
	if p.fullChunks != nil {
		p.lastChunk, p.fullChunks = slices.Concat(append(p.fullChunks, p.lastChunk)...), nil
	}
	return p.lastChunk
}

func (p *chunkedBuffer[T]) reset() { *p = chunkedBuffer[T]{lastChunk: p.lastChunk[:0]} }
