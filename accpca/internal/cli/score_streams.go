package cli

import (
	"context"
	"iter"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/rows"
)

// NumberedNames returns the names prefix1 to prefixN.
func NumberedNames(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = prefix + strconv.Itoa(i+1)
	}
	return names
}

// TransformStream returns the scores of the rows, in columns PC1 to PCk, with the rows' labels. Each batch is
// a *[rows.Table].
func TransformStream(model *accpca.Model, data rows.Stream) rows.Stream {
	names := NumberedNames("PC", len(model.ExplainedVariance())+1) // a label PC(k+1) would also be read back as a score
	return flatMappedStream{data, func(ctx context.Context, batch *rows.Table, yield func(*rows.Table) bool) error {
		scores, err := model.Transform(ctx, batch)
		if err != nil {
			return err
		}
		yield(&rows.Table{Matrix: scores, Columns: names[:len(names)-1], Labels: renameConflictingLabels(batch.Labels, names), RowNumbers: batch.RowNumbers})
		return nil
	}}
}

// nameAnalyzedColumns returns the model's feature names or, if it has none, the positions of those columns
// among the variables, as "column 3".
func nameAnalyzedColumns(model *accpca.Model) []string {
	names := model.FeatureNames()
	if names == nil {
		for _, j := range model.SelectedColumns() {
			names = append(names, "column "+strconv.Itoa(j+1))
		}
	}
	return names
}

// renameConflictingLabels renames the labels that would be read back as one of the named columns.
func renameConflictingLabels(labels []rows.Label, names []string) []rows.Label {
	labels = slices.Clone(labels)
	for i, label := range labels {
		if slices.Contains(names, label.Name) {
			labels[i].Name += " (label)"
		}
	}
	return labels
}

// InverseTransformStream returns the rows reconstructed from the scores, with their labels.
func InverseTransformStream(model *accpca.Model, scores rows.Stream) rows.Stream {
	const maxBatchEntries = 1 << 20 // batches are split because reconstruction enlarges them by d/k
	names, maxRowCount := model.FeatureNames(), max(1, maxBatchEntries/len(model.Mean()))
	return flatMappedStream{scores, func(ctx context.Context, batch *rows.Table, yield func(*rows.Table) bool) error {
		if names == nil && batch.Labels != nil { // the labels need a header
			names = nameAnalyzedColumns(model)
		}
		n, _ := batch.Dims()
		labels := renameConflictingLabels(batch.Labels, names)
		for start := 0; start < n; start += maxRowCount {
			x, err := model.InverseTransform(ctx, sliceRows(batch.Matrix, start, min(start+maxRowCount, n)))
			if err != nil {
				return err
			}
			table := &rows.Table{Matrix: x, Columns: names}
			for _, label := range labels {
				table.Labels = append(table.Labels, rows.Label{Name: label.Name, Values: label.Values[start:min(start+maxRowCount, n)]})
			}
			if !yield(table) {
				break
			}
		}
		return nil
	}}
}

// sliceRows returns the rows of x from start up to end, which share its memory if it is a *mat.Dense.
func sliceRows(x mat.Matrix, start, end int) mat.Matrix {
	_, columnCount := x.Dims()
	if dense, isDense := x.(*mat.Dense); isDense {
		return dense.Slice(start, end, 0, columnCount)
	}
	part := mat.NewDense(end-start, columnCount, nil)
	part.Apply(func(i, j int, _ float64) float64 { return x.At(start+i, j) }, part)
	return part
}

// flatMappedStream maps each non-empty batch of a stream to any number of batches.
type flatMappedStream struct {
	rows.Stream
	mapBatch func(ctx context.Context, batch *rows.Table, yield func(*rows.Table) bool) error
}

func (m flatMappedStream) Batches(ctx context.Context) iter.Seq2[mat.Matrix, error] {
	return func(yield func(mat.Matrix, error) bool) {
		more := true
		yieldTable := func(table *rows.Table) bool {
			more = yield(table, nil)
			return more
		}
		rowOffset := 0
		for batch, err := range m.Stream.Batches(ctx) {
			if err == nil {
				err = m.mapNonEmptyBatch(ctx, batch, &rowOffset, yieldTable)
			}
			if more && err != nil {
				yield(nil, err)
			}
			if !more || err != nil {
				return
			}
		}
	}
}

// mapNonEmptyBatch numbers the rows after the first batch, so that an error names the row of the stream.
func (m flatMappedStream) mapNonEmptyBatch(ctx context.Context, batch mat.Matrix, rowOffset *int, yield func(*rows.Table) bool) error {
	rowCount, _ := batch.Dims()
	if rowCount == 0 {
		return nil
	}
	table := rows.Table{Matrix: batch}
	if batch, isTable := batch.(*rows.Table); isTable {
		table = *batch
	}
	if table.RowNumbers == nil && *rowOffset > 0 {
		table.RowNumbers = make([]int, rowCount)
		for i := range table.RowNumbers {
			table.RowNumbers[i] = *rowOffset + i + 1
		}
	}
	*rowOffset += rowCount
	return m.mapBatch(ctx, &table, yield)
}
