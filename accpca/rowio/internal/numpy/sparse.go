package numpy

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/parallel"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
	"github.com/accpca/toolkit/accpca/rows"
)

// readSparse reads the matrix that scipy.sparse.save_npz writes.
func (a archive) readSparse() (mat.Matrix, error) {
	format, err := a.readSparseFormat()
	if err != nil {
		return nil, fmt.Errorf(`array "format": %w`, err)
	}
	if format != "csr" && format != "csc" && format != "coo" {
		return nil, fmt.Errorf("SciPy's %q format is not supported; save x.tocsr()", format)
	}
	var shape []int
	if err := readVector(a, "shape", &shape); err != nil {
		return nil, err
	}
	if len(shape) != 2 {
		return nil, fmt.Errorf("the sparse array has %d dimensions, and a matrix has 2", len(shape))
	}
	arrays, err := a.readSparseArrays(format)
	if err != nil {
		return nil, err
	}
	r, c := shape[0], shape[1]
	if err := schema.CheckSparseShape(int64(r), int64(c), int64(len(arrays.values))); err != nil {
		return nil, err
	}
	var x *rows.CSR
	switch format {
	case "coo":
		x, err = rows.FromEntries(r, c, arrays.rowIndices, arrays.indices, arrays.values)
	case "csr":
		x, err = rows.NewCSR(r, c, arrays.offsets, arrays.indices, arrays.values)
	default:
		if x, err = rows.NewCSR(c, r, arrays.offsets, arrays.indices, arrays.values); err != nil {
			err = fmt.Errorf("the transpose of the CSC matrix is invalid: %w", err)
		}
	}
	if err != nil {
		return nil, err
	}
	if a.hasBooleanData() { // SciPy adds repeated booleans with a logical or.
		x = x.Map(func(v float64) float64 { return min(v, 1) })
	}
	if format == "csc" {
		return x.T(), nil
	}
	return x, nil
}

func (a archive) hasBooleanData() bool {
	header, r, err := a.openMember("data")
	if err != nil {
		return false
	}
	defer r.Close()
	return strings.HasSuffix(header.Dtype, "b1")
}

// readSparseFormat reads the name of the sparse format, stored as bytes or as UTF-32.
func (a archive) readSparseFormat() (string, error) {
	_, r, err := a.openMember("format")
	if err != nil {
		return "", err
	}
	defer r.Close()
	text, err := io.ReadAll(io.LimitReader(r, 64))
	return strings.ReplaceAll(string(text), "\x00", ""), err
}

// sparseArrays holds the members of a sparse matrix. COO has rowIndices, and the other formats have offsets.
type sparseArrays struct {
	values              []float64
	offsets             []int
	rowIndices, indices []int32
}

// readSparseArrays inflates the members in parallel.
func (a archive) readSparseArrays(format string) (*sparseArrays, error) {
	arrays := new(sparseArrays)
	tasks := []func() error{func() error { return readVector(a, "data", &arrays.values) }}
	switch {
	case format != "coo":
		tasks = append(tasks,
			func() error { return readVector(a, "indptr", &arrays.offsets) },
			func() error { return readVector(a, "indices", &arrays.indices) })
	case a.members["coords"] != nil:
		tasks = append(tasks, func() error {
			var coordinates []int32
			err := readVector(a, "coords", &coordinates)
			arrays.rowIndices, arrays.indices = coordinates[:len(coordinates)/2], coordinates[len(coordinates)/2:]
			return err
		})
	default:
		tasks = append(tasks,
			func() error { return readVector(a, "row", &arrays.rowIndices) },
			func() error { return readVector(a, "col", &arrays.indices) })
	}
	errs := make([]error, len(tasks))
	err := parallel.Run(a.ctx, a.workers, len(tasks), func(_, i int) { errs[i] = tasks[i]() }, nil)
	return arrays, cmp.Or(err, cmp.Or(errs...))
}
