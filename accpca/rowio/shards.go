package rowio

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/rowio/internal/infer"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
	"github.com/accpca/toolkit/accpca/rowio/internal/text"
	"github.com/accpca/toolkit/accpca/rows"
)

const (
	// minInferenceRows is the number of rows from which column kinds are inferred reliably.
	minInferenceRows = 100
	// minLargeShardBytes is the size from which a shard is assumed to have minInferenceRows.
	minLargeShardBytes = 1 << 20
)

// Shard is one file of a data set that is split by rows.
type Shard struct {
	Name string
	Size int64 // in bytes
	// Use opens the file with the options, calls use with its stream, and closes it.
	Use func(ctx context.Context, options Options, use func(*Stream) error) error
}

// InferLayout infers one layout for all shards, as reading their concatenation would. It returns the
// summary whose Layout to give as [Options.Layout], and the index of the shard that it describes: the
// first that is not empty or, if that has few rows, the largest.
func InferLayout(ctx context.Context, shards []Shard, options Options) (summary *Summary, shardIndex int, err error) {
	if summary, shardIndex, err = selectLayout(ctx, shards, options); err != nil {
		return nil, shardIndex, err
	}
	resolveEmptyColumns(ctx, shards, options, summary.Layout)
	options.Layout = summary.Layout
	err = shards[shardIndex].Use(ctx, options, func(stream *Stream) error {
		summary = stream.Summary()
		return WrapWithFileName(stream.name, stream.checkFirstRows(ctx))
	})
	return summary, shardIndex, err
}

// checkFirstRows returns an [ErrAmbiguous] about the first rows, which passes with [Options.Layout] do not check.
func (s *Stream) checkFirstRows(ctx context.Context) error {
	if !s.source.IsTable {
		return nil
	}
	o := s.options.toReaderOptions()
	o.Reference = nil
	checker := infer.NewChecker(s.source, s.plan, o)
	for batch, err := range s.source.Batches(ctx, s.plan) {
		if err != nil {
			return ctx.Err() // Errors in the rows are left to whoever reads them.
		}
		if err := checker.Add(batch); err != nil || !checker.IsSampling() {
			return err
		}
	}
	return checker.CheckSample()
}

// resolveEmptyColumns gives each column that is empty in the layout the kind that it has in another of the first shards.
func resolveEmptyColumns(ctx context.Context, shards []Shard, options Options, layout *Layout) {
	const maxOpenedShards = 32
	for _, shard := range shards[:min(len(shards), maxOpenedShards)] {
		if layout.Names == nil || !slices.Contains(layout.Kinds, schema.Empty) {
			return
		}
		_ = shard.Use(ctx, options, func(stream *Stream) error { // A shard that cannot be opened fails when it is read.
			indices, _ := rows.MatchColumns(layout.Names, stream.source.Names)
			for column, index := range indices {
				if layout.Kinds[column] == schema.Empty && index >= 0 {
					layout.Kinds[column] = stream.source.Kind(index)
				}
			}
			return nil
		})
	}
}

func selectLayout(ctx context.Context, shards []Shard, options Options) (summary *Summary, shardIndex int, err error) {
	if len(shards) == 0 {
		return nil, 0, ErrEmpty
	}
	for index, shard := range shards {
		summary, hasFewRows, err := shard.summarize(ctx, options)
		if errors.Is(err, ErrEmpty) {
			continue
		}
		if err == nil && !hasFewRows || ctx.Err() != nil {
			return summary, index, err
		}
		maxSize := slices.MaxFunc(shards, func(a, b Shard) int { return cmp.Compare(a.Size, b.Size) }).Size
		largestIndex := slices.IndexFunc(shards, func(s Shard) bool { return s.Size == maxSize })
		largest, _, largestErr := shards[largestIndex].summarize(ctx, options)
		// If one file was split into the shards, only the first has the header.
		if largestErr == nil && (err != nil || summary.Layout.Names == nil || slices.Equal(summary.Layout.Names, largest.Layout.Names)) {
			index, summary, err = largestIndex, largest, nil
		}
		if err == nil && hasRowCounter(ctx, shards, options, summary) {
			summary.Layout.Kinds[0] = schema.Counter
		}
		return summary, index, err
	}
	return nil, 0, option.Errorf("%s and every other shard: %w", shards[0].Name, ErrEmpty)
}

// summarize infers the layout of the shard alone. Errors in its rows are left to whoever reads them.
func (s Shard) summarize(ctx context.Context, options Options) (summary *Summary, hasFewRows bool, err error) {
	options.Missing, options.Means = MissingDrop, nil // so that the pass counts every row
	err = s.Use(ctx, options, func(stream *Stream) (err error) {
		stream.isUnchecked = true
		isSmall := s.Size < minLargeShardBytes
		if isSmall {
			_, _, err = stream.Means(ctx)
		}
		summary = stream.Summary()
		rowCount := summary.Rows + summary.DroppedRows
		if hasFewRows = isSmall && rowCount < minInferenceRows; rowCount == 0 && errors.Is(err, ErrEmpty) {
			return err
		}
		return nil
	})
	return summary, hasFewRows, err
}

// hasRowCounter reports whether the first column of a text table numbers the rows across the first shards.
func hasRowCounter(ctx context.Context, shards []Shard, options Options, summary *Summary) bool {
	layout := summary.Layout
	if layout.Kinds == nil || options.Columns != nil || summary.Variables <= infer.MinVariablesBesideCounter || layout.Kind(0) != schema.Number {
		return false
	}
	options.Layout, options.Missing, options.Means = layout, MissingMean, make([]float64, summary.Variables)
	var values []float64
	appendFirstColumn := func(stream *Stream) error {
		stream.isUnchecked = true
		for batch, err := range stream.Batches(ctx) {
			if err != nil {
				return err
			}
			rowCount, _ := batch.Dims()
			for i := range min(rowCount, minInferenceRows) {
				values = append(values, batch.At(i, 0))
			}
			if len(values) >= minInferenceRows {
				break
			}
		}
		return nil
	}
	for _, shard := range shards {
		if len(values) < minInferenceRows && shard.Use(ctx, options, appendFirstColumn) != nil {
			return false
		}
	}
	var column infer.Profile
	for _, v := range values {
		column.Add(text.AppendNumber(nil, v, false))
	}
	return column.Kind("", true) == schema.Counter
}
