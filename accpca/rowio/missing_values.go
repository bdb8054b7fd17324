package rowio

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/accpca/toolkit/accpca/rowio/internal/infer"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
)

// passCounts counts the rows that a pass kept and dropped, and the values that it imputed.
type passCounts struct{ kept, dropped, imputed int }

// runPass reads the file once and calls use with each batch, without the dropped rows. Values that are
// to be imputed are still NaN.
func (s *Stream) runPass(ctx context.Context, use func(*schema.Batch) error) error {
	var counts passCounts
	var checker *infer.Checker
	if s.source.IsTable && !s.options.Graph && !s.isUnchecked {
		checker = infer.NewChecker(s.source, s.plan, s.options.toReaderOptions())
	}
	for batch, err := range s.source.Batches(ctx, s.plan) {
		if err == nil && checker != nil {
			err = checker.Add(batch)
		}
		if err != nil {
			return cmp.Or(s.input.CheckUnchanged(), err)
		}
		labeled := *batch
		labeled.Labels = nil
		for _, label := range s.source.Labels {
			labeled.Labels = append(labeled.Labels, slices.Clone(label.Values[counts.kept+counts.dropped:][:batch.Rows]))
		}
		labeled.Labels = append(labeled.Labels, batch.Labels...)
		if err := s.applyMissingPolicy(&labeled, &counts); err != nil {
			return err
		}
		if err := use(&labeled); err != nil {
			return err
		}
	}
	s.recordCounts(counts)
	if s.source.Matrix == nil {
		if err := s.input.CheckUnchanged(); err != nil {
			return err
		}
	}
	if checker != nil {
		return cmp.Or(s.checkNotEmpty(counts), checker.Finish())
	}
	return s.checkNotEmpty(counts)
}

func (s *Stream) recordCounts(counts passCounts) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.summary.Rows, s.summary.DroppedRows, s.summary.FilledCells = counts.kept, counts.dropped, counts.imputed
	if s.options.Missing == MissingKeep {
		s.summary.MissingCells, s.summary.FilledCells = counts.imputed, 0
	}
}

func (s *Stream) checkNotEmpty(counts passCounts) error {
	switch {
	case counts.kept > 0 || s.options.Layout != nil:
		return nil
	case counts.dropped > 0:
		return fmt.Errorf("%w: each of the %d has a missing cell", ErrEmpty, counts.dropped)
	}
	return ErrEmpty
}

// applyMissingPolicy validates the rows of a batch and removes the dropped ones, in place.
func (s *Stream) applyMissingPolicy(batch *schema.Batch, counts *passCounts) error {
	if s.plan.Weight < 0 && s.options.Missing != MissingDrop && (s.source.ValidatesMissing && !s.plan.AllowMissing || isSumFinite(batch.Values)) {
		counts.kept += batch.Rows
		return nil
	}
	width, kept := len(s.plan.Variables), 0
	for i := range batch.Rows {
		row, weight := batch.Values[i*width:][:width], 1.0
		if s.plan.Weight >= 0 {
			weight = batch.Weights[i]
		}
		keep, err := s.validateRow(row, func(e int) int { return e }, weight, counts)
		if err != nil {
			return err
		}
		if keep && kept < i {
			moveRow(batch, kept, i, width)
		}
		if keep && s.options.Missing == MissingDrop {
			batch.RowNumbers = append(batch.RowNumbers, counts.kept+counts.dropped)
		}
		if keep {
			kept++
		}
	}
	batch.Rows, batch.Values, batch.Weights = kept, batch.Values[:kept*width], batch.Weights[:min(kept, len(batch.Weights))]
	for j := range batch.Labels {
		batch.Labels[j] = batch.Labels[j][:kept]
	}
	return nil
}

// isSumFinite is a fast, sufficient condition for all values to be finite.
func isSumFinite(values []float64) bool {
	sum := floats.Sum(values)
	return sum-sum == 0
}

func moveRow(batch *schema.Batch, to, from, width int) {
	copy(batch.Values[to*width:], batch.Values[from*width:][:width])
	if len(batch.Weights) > 0 {
		batch.Weights[to] = batch.Weights[from]
	}
	for _, labels := range batch.Labels {
		labels[to] = labels[from]
	}
}

// validateRow checks and counts the next row, and reports whether to keep it. values[e] belongs to the
// variable with index variableIndex(e).
func (s *Stream) validateRow(values []float64, variableIndex func(e int) int, weight float64, counts *passCounts) (bool, error) {
	formatLocation := func(column int) string {
		return fmt.Sprintf("row %d, %s", counts.kept+counts.dropped+1, s.source.DescribeColumn(column))
	}
	missingCount := 0
	if isSumFinite(values) {
		values = nil
	}
	for e, v := range values {
		switch {
		case v-v == 0: // finite
		case !math.IsNaN(v):
			return false, fmt.Errorf("%s: %v is not a finite number", formatLocation(s.plan.Variables[variableIndex(e)]), v)
		case !s.plan.AllowMissing:
			return false, schema.NewMissingValueError(formatLocation(s.plan.Variables[variableIndex(e)]))
		default:
			missingCount++
		}
	}
	if s.options.Missing == MissingDrop && (missingCount > 0 || math.IsNaN(weight)) {
		counts.dropped++
		return false, nil
	}
	if !(weight >= 0 && weight <= math.MaxFloat64) {
		return false, fmt.Errorf("%s: a weight must be finite and not negative, but this is %v", formatLocation(s.plan.Weight), weight)
	}
	counts.kept, counts.imputed = counts.kept+1, counts.imputed+missingCount
	return true, nil
}
