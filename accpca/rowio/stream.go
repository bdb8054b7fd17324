package rowio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/rowio/internal/input"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
	"github.com/accpca/toolkit/accpca/rows"
)

// The size of a dense and of a sparse batch: enough rows for an efficient pass, in little memory.
const (
	batchBytes      = 8 << 20
	batchValueCount = 1 << 20
)

// Stream is an opened file, and a [rows.Stream] whose batches are *[rows.Table] values with the same
// rows that [Read] returns. Text tables, dense ARFF, npy and Parquet are read in bounded memory. The other formats,
// and a transposed table, are loaded whole.
type Stream struct {
	name    string
	options Options
	input   *input.Input
	source  *schema.Source
	plan    *schema.Plan
	sparse  *rows.Table // the whole table, if the matrix is sparse

	formatName  string
	isUnchecked bool // passes skip the checks for an ambiguous layout
	isParsed    bool // every pass decodes the file, as opposed to reading a stored matrix

	mutex   sync.Mutex // guards the counts in the summary
	summary Summary

	meansMutex sync.Mutex
	means      *meanAccumulator
}

// Open infers the layout of a file, which stays open until Close. Paths are as for [Read].
func Open(ctx context.Context, path string, options Options) (*Stream, error) {
	file, err := resolveInputPath(path)
	if err != nil {
		return nil, err
	}
	if file.input, err = input.Open(ctx, file.path); err != nil {
		return nil, err
	}
	switch {
	case path == "-":
		path, file.path = "standard input", ""
	case file.parts == nil:
		path = file.path
	}
	return openStream(ctx, file, path, options)
}

// OpenReader is [Open] for a reader, which it does not close. The name is as for [Decode].
// A long npy, npz, Parquet, xlsx or ARFF file is first copied to a temporary file.
func OpenReader(ctx context.Context, r io.Reader, name string, options Options) (*Stream, error) {
	return openStream(ctx, &inputFile{input: input.FromReader(r)}, name, options)
}

func openStream(ctx context.Context, file *inputFile, name string, options Options) (*Stream, error) {
	in := file.input
	s := &Stream{name: name, options: options, input: in}
	if err := options.Validate(); err != nil {
		in.Close()
		return nil, err
	}
	if err := cmp.Or(s.openSource(ctx, file), ctx.Err()); err != nil {
		in.Close()
		return nil, WrapWithFileName(name, err)
	}
	return s, nil
}

func (s *Stream) openSource(ctx context.Context, file *inputFile) error {
	file.options = &s.options
	detected, source, err := file.open(ctx, s.name)
	if err == nil {
		s.formatName, s.source, s.isParsed = detected.name, source, source.Matrix == nil
	}
	if err == nil {
		s.removeOmittedFromDrop()
	}
	if err == nil && s.options.Transpose {
		err = s.transpose(ctx)
	}
	if reference := s.options.Layout; reference != nil && errors.Is(err, ErrEmpty) {
		s.source, err = schema.NewMatrixSource(rows.NewDense32(0, reference.Width, nil)), nil
		s.formatName, s.isParsed = delimitedFormat.name, true
	}
	if err != nil {
		return err
	}
	if sparse := toCSR(s.source.Matrix); sparse != nil {
		s.source.Matrix = sparse
	}
	return s.applyOptions()
}

// removeOmittedFromDrop removes from Drop the names of columns that can never be variables.
func (s *Stream) removeOmittedFromDrop() {
	s.options.Drop = slices.DeleteFunc(slices.Clone(s.options.Drop), func(name string) bool {
		isLabel := slices.ContainsFunc(s.source.Labels, func(label rows.Label) bool { return label.Name == name })
		return (isLabel || slices.Contains(s.source.OmittedColumns, name)) && !slices.Contains(s.source.Names, name)
	})
}

// applyOptions applies the options to the layout.
func (s *Stream) applyOptions() (err error) {
	layout := &s.source.Layout
	reference := cmp.Or(s.options.Layout, layout)
	if reference != layout {
		if err := layout.AdoptLayout(reference); err != nil {
			return err
		}
	}
	sparse, isSparse := s.source.Matrix.(*rows.CSR)
	if layout.Width > schema.MaxColumns && !isSparse {
		return fmt.Errorf("its %d columns exceed the limit of %d", layout.Width, schema.MaxColumns)
	}
	if s.plan, err = newPlan(reference, &s.options); err != nil {
		return s.addTransposeHint(err)
	}
	reindexPlan(s.plan, reference, layout)
	if means := s.options.Means; means != nil && len(means) != len(s.plan.Variables) {
		return fmt.Errorf("it has %s, but the model or the given means have %d", formatCount(len(s.plan.Variables), "numeric column"), len(means))
	}
	s.initializeSummary()
	if isSparse {
		s.sparse, err = s.applyOptionsToSparse(sparse)
	}
	return err
}

// initializeSummary sets the fields of the summary that are known before a pass.
func (s *Stream) initializeSummary() {
	layout := s.source.Layout
	s.summary = Summary{Format: s.formatName, IsGraph: s.source.IsGraph, Variables: len(s.plan.Variables), SkippedLines: s.source.SkippedLines, NameColumn: s.source.NameColumn, Layout: &layout}
	s.summary.Notes = s.describeOmissions()
	switch {
	case layout.Names == nil && layout.Separator != 0:
		for _, column := range s.plan.Variables {
			s.summary.Positions = append(s.summary.Positions, column+1)
		}
	case layout.Names == nil:
	case s.usesAllColumns():
		s.summary.Columns = layout.Names
	default:
		for _, column := range s.plan.Variables {
			s.summary.Columns = append(s.summary.Columns, layout.Names[column])
		}
	}
	for _, label := range s.source.Labels {
		s.summary.Labels = append(s.summary.Labels, label.Name)
	}
	s.summary.ByGene = !s.options.Transpose && slices.Contains(s.summary.Labels, geneLabel)
	for _, column := range s.plan.Labels {
		s.summary.Labels = append(s.summary.Labels, layout.Name(column))
	}
	if s.plan.Weight >= 0 {
		s.summary.Weights = layout.Name(s.plan.Weight)
	}
}

// describeOmissions returns a line for each part of the file that the reader or the options leave out.
func (s *Stream) describeOmissions() []string {
	notes := slices.Clone(s.source.Notes)
	if s.source.OmittedColumns != nil {
		notes = append(notes, "omitted nested columns: "+formatNames(s.source.OmittedColumns))
	}
	if n := s.options.SkipRows; n > 0 {
		notes = append(notes, "skipped the first "+formatCount(n, "row"))
	}
	if n := s.options.MaxRows; n > 0 {
		notes = append(notes, "read at most "+formatCount(n, "row"))
	}
	if n := s.options.SkipFooter; n > 0 {
		notes = append(notes, "skipped the last "+formatCount(n, "row"))
	}
	return notes
}

// usesAllColumns reports whether the variables are all the file's columns, in order.
func (s *Stream) usesAllColumns() bool {
	return len(s.plan.Variables) == s.source.Width && slices.IsSorted(s.plan.Variables)
}

// Summary describes how the file is read. Its counts are those of the last complete pass.
func (s *Stream) Summary() *Summary {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	summary := s.summary
	return &summary
}

// Rereadable reports whether Batches can be called again. This is true for a file. For a pipe it is true
// only if the pipe is short, or is spooled because of its format or to compute its means.
func (s *Stream) Rereadable() bool {
	return s.source.Matrix != nil || s.input.Rereadable() || s.imputesOwnMeans()
}

// Hold spools a pipe that has not been read yet, so that it is rereadable: a short one in memory, a long
// one in a temporary file.
func (s *Stream) Hold(ctx context.Context) error { return WrapWithFileName(s.name, s.spool(ctx)) }

func (s *Stream) spool(ctx context.Context) error {
	if s.source.Matrix != nil {
		return nil
	}
	return s.input.Spool(ctx)
}

// Batches reads the rows from the first on. A batch is valid until the next one.
func (s *Stream) Batches(ctx context.Context) iter.Seq2[mat.Matrix, error] {
	return func(yield func(mat.Matrix, error) bool) {
		emit := func(table *rows.Table) error {
			if !yield(table, nil) {
				return errStopped
			}
			return nil
		}
		if err := s.emitBatches(ctx, emit); err != nil && !errors.Is(err, errStopped) {
			yield(nil, WrapWithFileName(s.name, err))
		}
	}
}

var errStopped = errors.New("iteration stopped by the caller")

func (s *Stream) emitBatches(ctx context.Context, emit func(*rows.Table) error) error {
	if s.sparse != nil {
		return emitSparseBatches(ctx, s.sparse, emit)
	}
	means := s.options.Means
	if s.imputesOwnMeans() {
		accumulator, err := s.computeColumnMeans(ctx)
		if err != nil {
			return err
		}
		if means, err = s.requireMeans(accumulator); err != nil {
			return err
		}
	}
	b := s.newTableBuilder()
	b.reserve(min(s.source.RowCount(), int(batchBytes/b.rowBytes())*5/4), s.input.Size()) // The last rows exceed batchBytes.
	flush := func() error {
		if b.rowCount == 0 {
			return nil
		}
		defer b.reset()
		b.imputeMeans(means)
		return emit(b.table())
	}
	err := s.runPass(ctx, func(batch *schema.Batch) error {
		if b.add(batch); b.byteCount() < batchBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// Close releases the file. A memory-mapped table from [Stream.Table] cannot be used afterwards.
func (s *Stream) Close() error {
	if mapped, ok := s.source.Matrix.(*rows.Mapped); ok && s.source.IsMapped {
		return mapped.Close()
	}
	return s.input.Close()
}
