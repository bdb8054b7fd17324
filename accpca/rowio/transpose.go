package rowio

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/rowio/internal/infer"
	"github.com/accpca/toolkit/accpca/rowio/internal/input"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
	"github.com/accpca/toolkit/accpca/rows"
)

// transpose replaces the source by its transpose, exchanging the column names and the first label.
func (s *Stream) transpose(ctx context.Context) error {
	table, nameLabelIndex, err := s.readUntransposed(ctx)
	if err != nil {
		return err
	}
	x, err := transposeMatrix(table.Matrix)
	if err != nil {
		return err
	}
	stored := s.source
	s.source = schema.NewMatrixSource(x)
	s.source.SkippedLines, s.source.ValidatesMissing = stored.SkippedLines, stored.ValidatesMissing
	s.source.IsMapped, s.source.IsGraph = stored.IsMapped, stored.IsGraph
	s.source.Notes, s.source.OmittedColumns = stored.Notes, stored.OmittedColumns
	if len(table.Labels) > 0 {
		s.source.NameColumn = table.Labels[nameLabelIndex].Name
		s.source.Names = schema.MakeNamesUnique(slices.Clone(table.Labels[nameLabelIndex].Values))
	}
	if table.Columns != nil {
		s.source.Labels = []rows.Label{{Name: cmp.Or(stored.ColumnLabelName, "name"), Values: table.Columns}}
	}
	return nil
}

// readUntransposed reads the table as it is stored, and returns the index of the label that names its
// rows. It removes from Drop and Keep the entries that name a column of the file.
func (s *Stream) readUntransposed(ctx context.Context) (*rows.Table, int, error) {
	if s.source.Matrix != nil {
		return &rows.Table{Matrix: s.source.Matrix, Columns: s.source.Names, Labels: s.source.Labels}, 0, nil
	}
	o := s.options
	original := &Stream{input: s.input, source: s.source}
	original.options = Options{Graph: o.Graph, Header: o.Header, NAValues: o.NAValues, SkipRows: o.SkipRows, MaxRows: o.MaxRows, SkipFooter: o.SkipFooter}
	original.options.Drop, s.options.Drop = partitionByName(s.options.Drop, &s.source.Layout)
	original.options.Keep, s.options.Keep = partitionByName(s.options.Keep, &s.source.Layout)
	if s.options.allowsMissing() { // The policy is applied after the transposition.
		original.options.Missing = MissingKeep
	}
	if err := original.applyOptions(); err != nil {
		return nil, 0, err
	}
	table, err := original.readTable(ctx)
	if err == nil && s.source.IsTable && !o.Graph {
		var columnNames []string
		for _, column := range original.plan.Variables {
			columnNames = append(columnNames, s.source.Name(column))
		}
		err = infer.CheckAxisColumns(table.T(), columnNames, o.toReaderOptions())
	}
	nameLabelIndex := slices.IndexFunc(original.plan.Labels, func(column int) bool {
		return s.source.Kind(column) == schema.Text && slices.Contains(original.plan.InferredLabelColumns, column)
	})
	return table, max(nameLabelIndex, 0), err
}

// addTransposeHint extends err with advice if the requested column names are row names.
func (s *Stream) addTransposeHint(err error) error {
	requested, labels := s.options.Columns, s.source.Labels
	if len(requested) == 0 || len(labels) == 0 || !slices.Contains(labels[0].Values, requested[0]) || slices.Contains(s.source.Names, requested[0]) {
		return err
	}
	advice := "use"
	if s.options.Transpose {
		advice = "leave out"
	}
	return option.Errorf("%w; the needed names are those of its rows, so %s %v", err, advice, option.Transpose)
}

// partitionByName separates the names of columns, including "column N" in a headerless file, from other entries.
func partitionByName(columns []string, layout *Layout) (matched, unmatched []string) {
	for _, column := range columns {
		if position := layout.FindPosition(column); slices.Contains(layout.Names, column) || position >= 0 && layout.Name(position) == column {
			matched = append(matched, column)
		} else {
			unmatched = append(unmatched, column)
		}
	}
	return matched, unmatched
}

func transposeMatrix(x mat.Matrix) (mat.Matrix, error) {
	n, d := x.Dims()
	switch x := x.(type) {
	case mat.Transpose:
		return x.Matrix, nil
	case *rows.Mapped:
		return x.Transposed(), nil
	case *rows.CSR:
		return x.Transposed(), nil
	case *rows.Dense32:
		values, err := transposeValues(x.Raw(), n, d)
		if err != nil {
			return nil, err
		}
		return rows.NewDense32(d, n, values), nil
	}
	values, err := transposeValues(x.(*mat.Dense).RawMatrix().Data, n, d)
	if err != nil {
		return nil, err
	}
	return mat.NewDense(d, n, values), nil
}

// transposeValues returns the transpose of a row-major n×d matrix.
func transposeValues[T float32 | float64](values []T, n, d int) ([]T, error) {
	const bytesPerValue = 12 // 8 for a float64 copy, plus an allowance of 4 for the original
	if err := input.CheckAllocation(int64(len(values)), bytesPerValue); err != nil {
		return nil, err
	}
	result := make([]T, n*d)
	kernel.Transpose(kernel.Mat[T]{Data: result, Rows: d, Cols: n, Stride: n}, kernel.Mat[T]{Data: values, Rows: n, Cols: d, Stride: d})
	return result, nil
}
