package accpca

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/solver"
	"github.com/accpca/toolkit/accpca/internal/subspace"
)

// readBlock copies a matrix, which must be non-empty and finite.
func readBlock(x mat.Matrix) (solver.Block, error) {
	source, err := pass.Open(x)
	if err != nil {
		return solver.Block{}, err
	}
	if source.Rows == 0 || source.Cols == 0 {
		return solver.Block{}, fmt.Errorf("the matrix is empty: it is %d×%d", source.Rows, source.Cols)
	}
	if err := source.FindNonFinite(); err != nil {
		return solver.Block{}, err
	}
	b := subspace.New(source.Rows, source.Cols)
	return b, source.ReadRows(b, 0)
}

// toUnitVectors returns the columns of b, or else its rows, as unit vectors of length d. name identifies b in errors.
func toUnitVectors(b solver.Block, d int, name string) (solver.Block, error) {
	switch {
	case b.Rows == d && b.Cols <= d:
		b = copyTransposed(b)
	case b.Cols == d && b.Rows <= d:
		b = b.Clone()
	default:
		return b, fmt.Errorf("%s is %d×%d, but it needs vectors of length %d, at most that many", name, b.Rows, b.Cols, d)
	}
	for i := range b.Rows {
		norm := subspace.Norm(b.Row(i))
		if norm < 1e-300 || norm > 1e300 {
			return b, fmt.Errorf("vector %d of %s has length %g", i+1, name, norm)
		}
		subspace.Scale(b.Slice(i, i+1), 1/norm)
	}
	return b, nil
}

// columnBuffers are the matrices in which a user's function receives blocks, with the vectors as columns.
type columnBuffers []mat.Dense

// call passes f a zero matrix followed by the transposed inputs, and sets output to the transpose of the first
// matrix afterwards. If f changes the shape of that matrix, the error begins with errorPrefix.
func (buffers columnBuffers) call(errorPrefix string, f func([]mat.Dense) error, output solver.Block, inputs ...solver.Block) error {
	for i := range buffers {
		buffers[i].Reset()
		buffers[i].ReuseAs(output.Cols, output.Rows)
	}
	for i, input := range inputs {
		viewAsBlock(&buffers[i+1]).CopyTransposed(input)
	}
	headers := slices.Clone(buffers) // f may make a header point elsewhere
	if err := f(headers); err != nil {
		return err
	}
	if rowCount, columnCount := headers[0].Dims(); rowCount != output.Cols || columnCount != output.Rows {
		return fmt.Errorf("%s %d×%d; it must stay %d×%d", errorPrefix, rowCount, columnCount, output.Cols, output.Rows)
	}
	output.CopyTransposed(viewAsBlock(&headers[0]))
	return nil
}

func copyTransposed(b solver.Block) solver.Block {
	t := subspace.New(b.Cols, b.Rows)
	t.CopyTransposed(b)
	return t
}

// viewAsBlock returns m as a block that shares its memory.
func viewAsBlock(m *mat.Dense) solver.Block {
	raw := m.RawMatrix()
	return solver.Block{Data: raw.Data, Rows: raw.Rows, Cols: raw.Cols, Stride: raw.Stride}
}

func newDense(rowCount, columnCount int) *mat.Dense {
	return mat.NewDense(rowCount, columnCount, kernel.Make[float64](rowCount*columnCount))
}

// copyToDense returns a copy of b.
func copyToDense(b solver.Block) *mat.Dense {
	if b.Rows == 0 {
		return new(mat.Dense)
	}
	m := newDense(b.Rows, b.Cols)
	viewAsBlock(m).Copy(b)
	return m
}
