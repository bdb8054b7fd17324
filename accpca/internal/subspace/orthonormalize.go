package subspace

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// A row whose norm a projection reduces by this factor is numerically dependent.
	dependenceThreshold = 4e-15
	// A row that keeps this fraction of its norm needs no reorthogonalization (Daniel et al., 1976).
	reorthogonalizationThreshold = 0.5
)

// Factors is the LQ factorization of a block against a basis: input = C·basis + L·output.
type Factors struct {
	C, L Block // L is lower triangular, with a zero on the diagonal for each dependent row
	Rows int   // orthonormal output rows, at most the dimension minus basis.Rows; the others are zero
}

// Orthonormalize makes the rows of w orthonormal, in order, and orthogonal to an orthonormal basis, by
// block Gram–Schmidt with reorthogonalization. Random directions replace dependent rows. If recent > 0,
// the basis rows from that index on are projected out first; in Lanczos they hold most of w, and one pass
// over the whole basis then suffices.
func (s *Workspace) Orthonormalize(w, basis Block, recent int) Factors {
	f := Factors{C: New(w.Rows, basis.Rows), Rows: min(w.Rows, w.Cols-basis.Rows)}
	g := gramSchmidtPass{Workspace: s, w: w, maxRank: f.Rows, recentNorms: make([]float64, w.Rows)}
	if recent > 0 {
		f.C.Columns(recent, basis.Rows).Copy(s.OrthogonalizeAgainst(w, basis.Slice(recent, basis.Rows)))
		for i := range g.recentNorms {
			g.recentNorms[i] = Norm(f.C.Row(i))
		}
	}
	for iteration := 0; iteration == 0 || g.needsReorthogonalization; iteration++ {
		g.c, g.l, g.needsReorthogonalization = Block{Rows: w.Rows}, New(w.Rows, w.Rows), false
		if basis.Rows > 0 {
			g.c = s.OrthogonalizeAgainst(w, basis)
		}
		g.factorize(0, w.Rows)
		if iteration == 0 {
			floats.Add(f.C.Data, g.c.Data)
			f.L = g.l
		} else {
			if basis.Rows > 0 {
				s.AddProduct(f.C, 1, f.L, g.c)
			}
			f.L = s.Multiply(f.L, g.l)
		}
		g.replaceDependentRows()
	}
	w.Slice(f.Rows, w.Rows).Clear()
	return f
}

// gramSchmidtPass is one pass of Gram–Schmidt. It halves the block recursively to use matrix products.
type gramSchmidtPass struct {
	*Workspace
	w                        Block
	c, l                     Block // the coefficients of this pass along the basis and along the earlier rows
	maxRank                  int
	recentNorms              []float64 // of the part of each row that was projected out before this pass
	needsReorthogonalization bool      // a row lost most of its norm to cancellation
}

// factorize orthonormalizes the rows [from, to) and stores their coefficients in l.
func (g *gramSchmidtPass) factorize(from, to int) {
	if to-from > 1 {
		middle := (from + to) / 2
		g.factorize(from, middle)
		if end := min(middle, g.maxRank); end > from {
			g.l.Slice(middle, to).Columns(from, end).Copy(g.OrthogonalizeAgainst(g.w.Slice(middle, to), g.w.Slice(from, end)))
		}
		g.factorize(middle, to)
		return
	}
	row := g.w.Row(from)
	norm := g.ComputeNorm(row)
	// The coefficients give the norm before the pass without another read of the row.
	initialNorm := math.Hypot(norm, math.Hypot(Norm(g.c.Row(from)), Norm(g.l.Row(from))))
	switch {
	case from >= g.maxRank: // no dimension is left for this row, so its remainder is not normalized
		g.l.Row(from)[from] = 1
	case norm > max(dependenceThreshold*math.Hypot(initialNorm, g.recentNorms[from]), 1e-300):
		g.l.Row(from)[from] = norm
		g.needsReorthogonalization = g.needsReorthogonalization || norm < reorthogonalizationThreshold*initialNorm
		g.scaleVector(row, 1/norm)
	default:
		clear(row)
		g.needsReorthogonalization = true
	}
}

// replaceDependentRows randomizes the dependent rows, which the next pass orthogonalizes.
func (g *gramSchmidtPass) replaceDependentRows() {
	for i := range g.maxRank {
		if g.l.Row(i)[i] == 0 {
			g.Randomize(g.w.Slice(i, i+1))
			floats.Scale(1/Norm(g.w.Row(i)), g.w.Row(i))
		}
	}
	clear(g.recentNorms)
}

// OrthonormalizeWithCompanions replaces w = L·Q by its orthonormal Q and multiplies each companion by L⁻¹,
// which preserves a linear recurrence between them. If w is singular it returns false, with random
// directions in w and zeros in the companions.
func (s *Workspace) OrthonormalizeWithCompanions(w Block, companions ...Block) bool {
	if w.Rows == 1 { // fast path for single-vector steps: no allocation, no copy of a Block
		row := w.Data[:w.Cols]
		if norm := Norm(row); norm > 1e-300 && norm < 1e300 {
			floats.Scale(1/norm, row)
			for i := range companions {
				floats.Scale(1/norm, companions[i].Data[:len(row)])
			}
			return true
		}
	}
	inverse, nonsingular := invertLower(s.Orthonormalize(w, Block{}, 0).L)
	for _, companion := range companions {
		if nonsingular {
			s.Rotate(companion, inverse)
		} else {
			companion.Clear()
		}
	}
	return nonsingular
}

func invertLower(l Block) (inverse Block, nonsingular bool) {
	inverse = New(l.Rows, l.Rows)
	for i := range l.Rows {
		row, pivot := inverse.Row(i), l.Row(i)[i]
		if pivot == 0 {
			return inverse, false
		}
		row[i] = 1
		for j, v := range l.Row(i)[:i] {
			floats.AddScaled(row, -v, inverse.Row(j))
		}
		floats.Scale(1/pivot, row)
	}
	return inverse, true
}
