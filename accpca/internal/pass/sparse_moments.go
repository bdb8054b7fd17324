package pass

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/internal/kernel"
)

// computeSparseMoments sums the stored values as they are. If that cancels, overflows or underflows in a column,
// it sums them again with a shift and a scale.
func (p *Pass) computeSparseMoments(ctx context.Context) (err error) {
	m := p.sumUnshiftedMoments(ctx)
	if m == nil {
		if m, err = p.sumShiftedMoments(ctx); err != nil {
			return err
		}
	}
	m.Rows = p.src.Rows
	p.setMoments(m, true)
	return p.ReportRead(m.Rows, nil)
}

// sumUnshiftedMoments returns nil if the moments need a shift or a scale, or if the pass fails.
func (p *Pass) sumUnshiftedMoments(ctx context.Context) *Moments {
	const sum, square, magnitude, sumsPerColumn = 0, 1, 2, 3
	src, cols := p.src, p.src.Cols
	total, err := p.sumRows(ctx, sumsPerColumn*cols, src.scanCostPerRow(), nil, func(sums []float64, row int, columns []int32, values []float64) {
		weight := src.Weight(row)
		for e, v := range values {
			to := (*[sumsPerColumn]float64)(sums[sumsPerColumn*int(columns[e]):])
			to[sum] += weight * v
			to[square] += weight * v * v
			to[magnitude] += math.Abs(v)
		}
	})
	m := &Moments{
		Centered: p.centered, SinglePrecision: src.SinglePrecision, Weight: src.sumWeights(nil), ExpandedRows: src.countExpandedRows(),
		Shift: make([]float64, cols), Scale: slices.Repeat([]float64{1}, cols), MeanOffset: make([]float64, cols), SumSquares: make([]float64, cols),
	}
	sums := kernel.New[float64](sumsPerColumn, cols)
	sums.CopyTransposed(Block{Data: total, Rows: cols, Cols: sumsPerColumn, Stride: sumsPerColumn})
	m.setFromSums(sums.Row(sum), sums.Row(square))
	if err != nil || m.Weight == 0 || m.ExpandedRows > maxWeightSum || !m.isWellScaled(sums.Row(magnitude), Float64) {
		return nil
	}
	spreads := make([]float64, cols)
	for j := range spreads {
		spreads[j] = m.spread(j)
	}
	m.Scale = chooseScales(spreads)
	for j, scale := range m.Scale {
		m.MeanOffset[j], m.SumSquares[j] = m.MeanOffset[j]*scale, m.SumSquares[j]*scale*scale
	}
	return m
}

// sumShiftedMoments makes two passes: one for the shift and scale, and one for the sums.
func (p *Pass) sumShiftedMoments(ctx context.Context) (*Moments, error) {
	src := p.src
	m, err := p.estimateShiftAndScale(ctx, 1)
	if err != nil {
		return nil, err
	}
	// The weight of a column's zeros is the total weight minus that of its stored entries. To avoid
	// cancellation, each weight is split into a high part, whose sums are exact, and a low part.
	const sum, square, high, low, sumsPerColumn = 0, 1, 2, 3, 4
	splitter, totalOffset := 1/ReciprocalPowerOfTwo(m.Weight), sumsPerColumn*src.Cols
	rowCost := src.scanCostPerRow()
	total, err := p.sumRows(ctx, totalOffset+sumsPerColumn, rowCost, nil, func(sums []float64, row int, columns []int32, values []float64) {
		weight := src.Weight(row)
		highWeight := weight + splitter - splitter // rounds to a multiple of the splitter's ulp
		for e, j := range columns {
			v, to := (values[e]-m.Shift[j])*m.Scale[j], (*[sumsPerColumn]float64)(sums[sumsPerColumn*int(j):])
			to[sum] += weight * v
			to[square] += weight * v * v
			to[high] += highWeight
			to[low] += weight - highWeight
		}
		sums[totalOffset+high] += highWeight
		sums[totalOffset+low] += weight - highWeight
	})
	if err != nil {
		return nil, err
	}
	sums, squares := make([]float64, src.Cols), make([]float64, src.Cols)
	for j := range sums {
		stored := total[sumsPerColumn*j:]
		sums[j], squares[j] = stored[sum], stored[square]
		if zeroWeight := total[totalOffset+high] - stored[high] + (total[totalOffset+low] - stored[low]); zeroWeight > 0 {
			v := -m.Shift[j] * m.Scale[j]
			sums[j] += zeroWeight * v
			squares[j] += zeroWeight * v * v
		}
	}
	m.setFromSums(sums, squares)
	return m, nil
}

// SparsePairCost is the cost in flops, at the throughput of the tiles, of one product of two stored
// entries.
const SparsePairCost = 60

// CountEntryPairs returns the number of products in the upper half of the sparse rows' Gram matrix.
func (s *Source) CountEntryPairs() (pairs float64) {
	for i := range s.Rows {
		columns, _ := s.sparse.Row(i)
		pairs += float64(len(columns)) * float64(len(columns)+1) / 2
	}
	return pairs
}

// findLargeMeanColumns lists the columns whose mean is above four standard deviations, for which implicit
// centering would cancel. They have few zeros, so explicit centering is cheap.
func (m *Moments) findLargeMeanColumns() (largeMeanColumns []int32) {
	for j, scaledMean := range m.computeImplicitMean(nil) {
		if !m.isNearMean(j, scaledMean) {
			largeMeanColumns = append(largeMeanColumns, int32(j))
		}
	}
	return largeMeanColumns
}

// computeImplicitMean returns the scaled mean that remains after the shift is subtracted from
// largeMeanColumns.
func (m *Moments) computeImplicitMean(largeMeanColumns []int32) []float64 {
	mean := make([]float64, len(m.Shift))
	for j, shift := range m.Shift {
		mean[j] = shift*m.Scale[j] + m.MeanOffset[j]
	}
	for _, j := range largeMeanColumns {
		mean[j] = m.MeanOffset[j]
	}
	return mean
}

// appendShiftedRow appends a row's entries, with x − shift stored explicitly in each of largeMeanColumns.
func (p *Pass) appendShiftedRow(columns []int32, values []float64, row int, largeMeanColumns []int32) ([]int32, []float64) {
	storedColumns, storedValues := p.src.sparse.Row(row)
	for _, j := range largeMeanColumns {
		offset, found := slices.BinarySearch(storedColumns, j)
		columns = append(append(columns, storedColumns[:offset]...), j)
		values = append(append(values, storedValues[:offset]...), -p.moments.Shift[j])
		if found {
			values[len(values)-1] += storedValues[offset]
			offset++
		}
		storedColumns, storedValues = storedColumns[offset:], storedValues[offset:]
	}
	return append(columns, storedColumns...), append(values, storedValues...)
}

// computeSparseScatter multiplies the stored entries of each row in pairs, or by strips, or expands the rows
// into dense panels, whichever costs least.
func (p *Pass) computeSparseScatter(ctx context.Context) (*Moments, error) {
	if err := p.ComputeMoments(ctx); err != nil {
		return nil, err
	}
	src, m, cols := p.src, p.moments, p.src.Cols
	largeMeanColumns := m.findLargeMeanColumns()
	rowCost := SparsePairCost * max(src.CountEntryPairs()/float64(src.Rows), float64(len(largeMeanColumns))*float64(len(largeMeanColumns))/2)
	stripRowCost := src.StripGramCost() / float64(src.Rows)
	if min(rowCost, stripRowCost) >= float64(cols)*float64(cols) {
		sums, err := p.selectBackend(Float64).SumGram(ctx, nil, Float64, false)
		m.setScatter(sums.Gram, m.MeanOffset)
		return m, err
	}
	var gram []float64
	var err error
	if stripRowCost < rowCost {
		gram, err = p.sumGramByStrips(ctx, largeMeanColumns)
	} else {
		gram, err = p.sumGramByPairs(ctx, rowCost, largeMeanColumns)
	}
	if p.ReportRead(src.Rows, err) != nil {
		return nil, err
	}
	for i := range cols {
		for j := range i {
			sum := gram[i*cols+j] + gram[j*cols+i] // one of the two is 0
			gram[i*cols+j], gram[j*cols+i] = sum, sum
		}
	}
	m.setScatter(Block{Data: gram, Rows: cols, Cols: cols, Stride: cols}, m.computeImplicitMean(largeMeanColumns))
	return m, nil
}

// sumGramByPairs is [Pass.sumGramByStrips] for very sparse rows.
func (p *Pass) sumGramByPairs(ctx context.Context, rowCost float64, largeMeanColumns []int32) ([]float64, error) {
	cols, scale := p.src.Cols, p.moments.Scale
	return p.sumRows(ctx, cols*cols, rowCost, largeMeanColumns, func(sums []float64, row int, columns []int32, values []float64) {
		for e, i := range columns {
			to, factor := sums[int(i)*cols:][:cols], p.src.Weight(row)*(values[e]*scale[i])
			for f, j := range columns[e:] {
				to[j] += factor * (values[e+f] * scale[j])
			}
		}
	})
}

// sumRows returns the sums, of the given length, that add accumulates over the sparse rows, with
// largeMeanColumns shifted.
func (p *Pass) sumRows(ctx context.Context, length int, rowCost float64, largeMeanColumns []int32,
	add func(sums []float64, row int, columns []int32, values []float64),
) ([]float64, error) {
	chunks := partitionRows(p.src.Rows, 1, rowCost, length, math.MaxInt)
	total := kernel.Make[float64](length)
	newPartial := func() *[]float64 { return new(kernel.Make[float64](length)) }
	err := forEachChunk(ctx, p, chunks, newPartial, func(partial *[]float64, from, to int) {
		var columns []int32
		var values []float64
		for row := from; row < to; row++ {
			if largeMeanColumns == nil {
				columns, values = p.src.sparse.Row(row)
			} else {
				columns, values = p.appendShiftedRow(columns[:0], values[:0], row, largeMeanColumns)
			}
			add(*partial, row, columns, values)
		}
	}, func(partial *[]float64) { kernel.AccumulateAndClear(total, *partial) })
	if err == nil && !isFinite(floats.Sum(total)) {
		err = p.src.ExplainNonFinite()
	}
	return total, err
}
