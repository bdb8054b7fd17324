package command

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/internal/cli"
	"github.com/accpca/toolkit/accpca/internal/parallel"
	"github.com/accpca/toolkit/accpca/rowio"
	"github.com/accpca/toolkit/accpca/rows"
)

// maxStreamingColumns is the width up to which a large table is streamed even if it fits in memory. A stream
// forms its covariance in float64; above this width, the faster routes of a loaded table repay the loading.
const maxStreamingColumns = 256

type fitFlags struct {
	cli.FitFlags
	allowEstimate bool
}

func newFitCommand(openDevice DeviceOpener) *cobra.Command {
	var flags fitFlags
	command := &cobra.Command{
		Use:   "fit FILE -k K",
		Short: "Find the principal components of a file",
		Long: `Find the principal components of the rows of FILE: CSV or TSV, npy, npz, Parquet or
Matrix Market, or - for standard input. Text may be gzipped. Columns of numbers are the
variables, and the others become labels. A file too large for memory is streamed.`,
		Example: `  accpca fit iris.csv -k 2 --standardize --scores scores.csv --report iris.html
  accpca fit digits.csv.gz -k 0.95 --drop 65 --model digits.npz
  accpca fit counts.mtx -k 50 --transpose --preprocess normalize-rows=10000,log1p,top-variance=2000
  cat survey.tsv | accpca fit - -k mle --missing drop`,
		Args: cli.RequireArguments("FILE"),
		RunE: func(command *cobra.Command, args []string) error {
			return runFit(command.Context(), &flags, args[0], openDevice)
		},
	}
	flags.Register(command)
	command.Flags().BoolVar(&flags.allowEstimate, "estimate", false, "read a pipe only once, with no temporary file; the result is an estimate if the pipe is too wide for memory")
	return command
}

func runFit(ctx context.Context, flags *fitFlags, path string, openDevice DeviceOpener) error {
	method, err := flags.Method()
	if err != nil {
		return err
	}
	options, err := flags.Options()
	if err != nil {
		return err
	}
	if err := flags.CheckOutputs(ctx, path); err != nil {
		return err
	}
	if err := configureRuntimeLimits(options.Workers); err != nil {
		return err
	}

	device, err := openDevice()
	if err != nil {
		return err
	}

	status := newReadingStatus(path)
	defer status.Close()
	stream, err := rowio.Open(ctx, path, options)
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := flags.CheckReportLabels(stream.Summary()); err != nil {
		return err
	}
	if err := configureRuntimeLimits(options.Workers); err != nil {
		return err
	}
	method = method.Memory(computeSolverMemory()).UseDevice(device)
	table, err := flags.loadTableUnlessStreaming(ctx, stream)
	if err != nil {
		return err
	}
	result, err := fitAndMeasure(ctx, method, stream, table, status)
	if !cli.HasReportableResult(result.Model != nil, err) {
		return err
	}
	result.Name, result.Summary = formatInputName(path), stream.Summary()
	return cmp.Or(flags.WriteResults(ctx, result, status), err)
}

// loadTableUnlessStreaming returns all the rows, or nil if the fit should stream them. It spools a
// pipe to a temporary file unless --estimate allows a single pass, since small components may need more.
func (f *fitFlags) loadTableUnlessStreaming(ctx context.Context, stream *rowio.Stream) (*rows.Table, error) {
	streamingColumnLimit := 0
	if f.IsAutoMethod() && !f.LearnsBeforeFitting() {
		streamingColumnLimit = maxStreamingColumns
	}
	table, err := stream.LoadUnlessStreaming(ctx, streamingColumnLimit)
	if table != nil || err != nil || stream.Rereadable() {
		return table, err
	}
	if !f.allowEstimate || f.Scores != "" || f.Report != "" || f.LearnsBeforeFitting() {
		return nil, stream.Hold(ctx)
	}
	return nil, nil
}

// fitAndMeasure fits the table, or the stream if table is nil, and records the duration.
func fitAndMeasure(ctx context.Context, method accpca.Method, stream *rowio.Stream, table *rows.Table, status *cli.Status) (cli.FitResult, error) {
	if status != nil {
		method = method.Observe(status.Observe)
	}
	result := cli.FitResult{Rows: stream, Streamed: table == nil}
	fitModel := func() (*accpca.Model, error) { return method.FitStream(ctx, status.CountRows("fitting", stream)) }
	if table != nil {
		fitModel = func() (*accpca.Model, error) { return method.Fit(ctx, table) }
		switch table.Matrix.(type) {
		case *mat.Dense, *rows.Dense32: // avoids parsing again; other types are scored in batches to bound memory
			result.Rows = rows.Concat(table)
		}
	}
	status.SetTask("fitting")
	// Parts of a fit, such as a dense eigendecomposition, cannot be cancelled.
	return parallel.Await(ctx, func() (_ cli.FitResult, err error) {
		start := time.Now()
		result.Model, err = fitModel()
		result.Seconds = time.Since(start).Seconds()
		return result, err
	}, nil)
}

func formatInputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return filepath.Base(path)
}
