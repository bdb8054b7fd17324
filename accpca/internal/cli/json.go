package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/internal/atomicfile"
	"github.com/accpca/toolkit/accpca/rowio"
	"github.com/accpca/toolkit/accpca/rows"
)

// jsonObject is printed with its keys in alphabetical order.
type jsonObject map[string]any

// printJSON writes a *mat.Dense value a few rows at a time, so that the whole text is never in memory.
func printJSON(ctx context.Context, o jsonObject) error {
	return atomicfile.Write(ctx, "-", func(w io.Writer) error {
		const bufferBytes = 1 << 16
		buffered, separator := bufio.NewWriterSize(w, bufferBytes), "{" // Flush returns the error of any write
		for _, key := range slices.Sorted(maps.Keys(o)) {
			fmt.Fprintf(buffered, "%s%q:", separator, key)
			separator = ","
			if x, isMatrix := o[key].(*mat.Dense); isMatrix {
				if err := writeJSONMatrix(ctx, buffered, x); err != nil {
					return err
				}
				continue
			}
			text, err := json.Marshal(o[key])
			if err != nil {
				return err
			}
			_, _ = buffered.Write(text)
		}
		_, _ = buffered.WriteString("}\n")
		return buffered.Flush()
	})
}

// writeJSONMatrix writes an array of the rows of x, which must be finite. The CSV encoder formats them in parallel.
func writeJSONMatrix(ctx context.Context, w *bufio.Writer, x *mat.Dense) error {
	_ = w.WriteByte('[')
	if err := rowio.Encode(ctx, &jsonRowWriter{output: w, prefix: "["}, "rows.csv", rows.Concat(x)); err != nil {
		return err
	}
	return w.WriteByte(']')
}

// jsonRowWriter turns lines of comma-separated numbers into comma-separated JSON arrays.
type jsonRowWriter struct {
	output *bufio.Writer
	prefix string // precedes the next byte
}

func (w *jsonRowWriter) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		numbers, isComplete := bytes.CutSuffix(line, []byte{'\n'})
		_, _ = w.output.WriteString(w.prefix)
		if _, err := w.output.Write(numbers); err != nil {
			return 0, err
		}
		if w.prefix = ""; isComplete {
			_ = w.output.WriteByte(']')
			w.prefix = ",["
		}
	}
	return len(text), nil
}

// buildCommonJSON returns the keys that fit and eig share: the input's summary and the solver's report.
func buildCommonJSON(report accpca.Report, summary *rowio.Summary) jsonObject {
	return jsonObject{
		"method": report.Method, "steps": report.Steps, "passes": report.Passes,
		"residuals": report.Residuals, "converged": report.Converged, "device": cmp.Or(report.Device, "cpu"),
		"rows": summary.Rows, "columns": summary.Columns, "labels": append([]string{}, summary.Labels...),
	}
}

func buildFitJSON(fit FitResult) jsonObject {
	model := fit.Model
	o := buildCommonJSON(model.Report(), fit.Summary)
	o["components"], o["mean"], o["scale"] = model.Components(), model.Mean(), model.Scale()
	o["explained_variance"], o["explained_variance_ratio"] = model.ExplainedVariance(), model.ExplainedVarianceRatio()
	o["singular_values"], o["total_variance"] = model.SingularValues(), model.TotalVariance()
	o["noise_variance"], o["samples"] = model.NoiseVariance(), model.Samples()
	o["dropped_rows"] = fit.Summary.DroppedRows
	o["estimate"], o["streamed"], o["fit_seconds"] = model.Report().Estimate, fit.Streamed, fit.Seconds
	imputation, steps := model.Imputation(), []string{}
	for _, step := range model.Preprocessing() {
		steps = append(steps, step.String())
	}
	o["preprocessing"], o["filled_cells"] = steps, fit.Summary.FilledCells+fit.Summary.MissingCells
	o["imputation_iterations"], o["imputation_converged"] = imputation.Iterations, nil
	if imputation != (accpca.ImputationReport{}) {
		o["imputation_converged"] = imputation.Converged
	}
	if model.InputColumnCount() > len(model.Mean()) {
		o["columns"] = nameAnalyzedColumns(model)
	}
	return o
}

// PrintEigenpairs prints the JSON object of a solved matrix.
func PrintEigenpairs(ctx context.Context, result *accpca.Result, summary *rowio.Summary) error {
	o := buildCommonJSON(result.Report, summary)
	o["values"], o["vectors"], o["tied"] = result.Values, result.Vectors, result.Tied
	if summary.IsGraph {
		o["nodes"], o["columns"] = summary.Columns, nil
	}
	return printJSON(ctx, o)
}
