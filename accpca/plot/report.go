package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/plot/internal/scene"
	"github.com/accpca/toolkit/accpca/rows"
)

const (
	maxReportComponents = 3   // the number of leading components whose scores a report draws
	maxDefaultClasses   = 200 // a label with more classes colors the points only if ColorBy names it
)

// Report returns a page about a model: its options, variances, scores, most outlying rows and loadings.
// scores is the result of model.Transform, or nil to omit the scores and outliers. One label colors the
// points, as for [ReportOptions], and no other label is written to the page. A tooltip shows the row number.
// [ReportBuilder] selects the labels explicitly and accepts the scores in batches.
func Report(title string, model *accpca.Model, scores mat.Matrix, labels ...rows.Label) *Page {
	builder := NewReportBuilder(model, ReportOptions{})
	builder.Add(&rows.Table{Matrix: scores, Labels: labels, RowNumbers: getRowNumbers(scores)})
	return builder.Page(title)
}

// ReportOptions selects what a report contains.
type ReportOptions struct {
	// ColorBy names the label that colors the points; more than 20 distinct numbers get a color scale. The
	// default is the first label with 2 to 20 classes, or else the first with up to 200 classes of
	// several rows each.
	ColorBy string
	// NameBy names the label that tooltips and the outliers show with the row number. The default is none.
	NameBy string
	// FitOptions describes options of the fit that the model does not record, such as a command's flags.
	FitOptions string
	// OmitFeatureNames numbers the features instead of naming them.
	OmitFeatureNames bool
}

// ReportBuilder builds the page of [Report] from batches of scores, in memory that does not depend
// on the number of rows. It draws every row up to 100,000. Above that it draws a uniform sample plus every row that is isolated
// in a panel, and up to 200 of the most extreme rows beyond each outer Tukey fence of a component.
type ReportBuilder struct {
	model      *accpca.Model
	options    ReportOptions
	labelNames []string
	sampler    *scoreSampler // nil until the first row
	lastNumber int           // row number of the most recent row
	err        error
}

// NewReportBuilder returns a builder without scores.
func NewReportBuilder(model *accpca.Model, options ReportOptions) *ReportBuilder {
	return &ReportBuilder{model: model, options: options}
}

// Add appends a batch of scores with their labels, and copies what it retains. Rows are numbered
// consecutively from 1 unless the batch has RowNumbers. The page reports an invalid batch when written.
func (b *ReportBuilder) Add(scores *rows.Table) { b.AddWithResiduals(scores, nil) }

// AddWithResiduals is [ReportBuilder.Add] with the result of model.ReconstructionError for the same rows. The
// report then also lists the rows that are farthest from the components.
func (b *ReportBuilder) AddWithResiduals(scores *rows.Table, residuals []float64) {
	rowCount, k := matrixDims(scores)
	if rowCount == 0 || b.err != nil {
		return
	}
	if b.sampler == nil {
		b.sampler, b.labelNames = newScoreSampler(min(k, maxReportComponents)), Map(scores.Labels, getLabelName)
	}
	if b.err = b.validateBatch(scores, residuals); b.err != nil {
		return
	}
	weights, minResidual := computeT2Weights(b.model), minRelativeVariance*b.model.TotalVariance()
	for i := range rowCount {
		b.lastNumber++
		if scores.RowNumbers != nil {
			b.lastNumber = scores.RowNumbers[i]
		}
		t2, q := 0.0, getItemOrDefault(residuals, i, 0)
		for j, weight := range weights {
			score := scores.At(i, j)
			t2 += weight * score * score
		}
		if q < minResidual {
			q = 0
		}
		b.sampler.addRow(scores, i, b.lastNumber, t2, q)
	}
}

// minRelativeVariance is the fraction of the total variance below which a variance is rounding error.
const minRelativeVariance = 1e-13

// computeT2Weights returns the weight of each squared score in Hotelling's T².
func computeT2Weights(model *accpca.Model) []float64 {
	return Map(model.ExplainedVariance(), func(variance float64) float64 {
		switch {
		case variance <= minRelativeVariance*model.TotalVariance():
			return 0
		case model.Whitened():
			return 1
		}
		return 1 / variance
	})
}

func getLabelName(label rows.Label) string { return label.Name }

func (b *ReportBuilder) validateBatch(scores *rows.Table, residuals []float64) error {
	if _, err := resolveComponents(b.model, scores.Matrix, nil); err != nil {
		return err
	}
	if names := Map(scores.Labels, getLabelName); !slices.Equal(names, b.labelNames) {
		return fmt.Errorf("a batch of scores has the labels %q, but the first had %q", names, b.labelNames)
	}
	for _, name := range []string{b.options.ColorBy, b.options.NameBy} {
		if name != "" && !slices.Contains(b.labelNames, name) {
			return fmt.Errorf("the scores have no label %q; their labels are %q", name, b.labelNames)
		}
	}
	rowCount, _ := scores.Dims()
	for _, label := range scores.Labels {
		if len(label.Values) != rowCount {
			return fmt.Errorf("label %q has %d values for %d rows", label.Name, len(label.Values), rowCount)
		}
	}
	if residuals != nil && len(residuals) != rowCount {
		return fmt.Errorf("there are %d residuals for %d rows", len(residuals), rowCount)
	}
	if scores.RowNumbers != nil && len(scores.RowNumbers) != rowCount {
		return fmt.Errorf("RowNumbers has %d values for %d rows", len(scores.RowNumbers), rowCount)
	}
	return nil
}

// Page returns the report on the scores added so far.
func (b *ReportBuilder) Page(title string) *Page {
	page := NewPage(title)
	switch {
	case b.model == nil:
		return page.Add(newNilModelFigure())
	case b.err != nil:
		return page.Add(Figure{err: b.err})
	}
	page.Text(describeFit(b.model)).Text(b.options.FitOptions).
		Heading("Variance").Table(buildModelTable(b.model, math.MaxInt)).Add(Scree(b.model))
	if b.sampler != nil {
		b.addScorePlots(page.Heading("Scores"))
		b.addOutlierTables(page)
	}
	featureName := newFeatureNameLookup(b.model)
	if b.options.OmitFeatureNames {
		featureName = newNameLookup(nil)
	}
	return page.Heading("Loadings").
		Text("A loading is a feature's weight in a component, times that component's standard deviation.").
		Add(drawLoadings(b.model, featureName)).Table(buildLoadingsTable(b.model, featureName))
}

func (b *ReportBuilder) addScorePlots(page *Page) {
	sample := b.sampler.selectRows()
	layer := scene.Layer{Kind: scene.Points, Tooltips: Map(sample, b.formatTooltip)}
	for _, entry := range b.sampler.t2Ranking[:min(len(b.sampler.t2Ranking), defaultNamedOutliers)] {
		layer.LabeledIndices = append(layer.LabeledIndices, slices.Index(sample, entry.row))
	}
	colorPoints := func(f Figure) Figure { return f }
	if index := b.selectColorLabel(sample); index >= 0 && len(sample) > 0 {
		page.Text("Coloured by " + b.labelNames[index] + ".")
		colorPoints = newPointColoring(b.labelNames[index], collectLabelValues(sample, index))
	}
	note := ""
	if len(sample) < b.sampler.rowCount {
		note = fmt.Sprintf("Showing %d of %d rows: a random sample and the outliers.", len(sample), b.sampler.rowCount)
	}
	panels := Map(b.sampler.grids, func(grid *occupancyGrid) Figure { return colorPoints(b.drawPanel(layer, sample, grid.axes)) })
	page.Add(panels[0].Note(note))
	if len(panels) > 1 {
		page.Add(Row(panels[1:]...).Height(260).Note(note))
	}
}

// newPointColoring returns a function that colors a scatter by class, or on a scale if the labels are numbers
// with more distinct values than there are class styles.
func newPointColoring(name string, labels []string) func(Figure) Figure {
	isNumeric := countClasses(labels) > scene.MaxGroups
	values := Map(labels, func(label string) float64 {
		value, err := strconv.ParseFloat(strings.TrimSpace(label), 64)
		if err != nil {
			isNumeric = isNumeric && (label == "" || label == "NA")
			return math.NaN()
		}
		return value
	})
	if isNumeric {
		return func(f Figure) Figure { return f.ColorByValue(name, values) }
	}
	return func(f Figure) Figure { return f.By(labels) }
}

func countClasses(labels []string) int {
	return len(slices.Compact(slices.Sorted(slices.Values(labels))))
}

// drawPanel plots the sample on two coordinates of sampledRow, with the labels that layer holds.
func (b *ReportBuilder) drawPanel(layer scene.Layer, sample []*sampledRow, axes [2]int) Figure {
	layer.X = Map(sample, func(row *sampledRow) float64 { return row.coordinates[axes[0]] })
	layer.Y = Map(sample, func(row *sampledRow) float64 { return row.coordinates[axes[1]] })
	f := Figure{}.addLayer(layer).Color(scene.Blue)
	if axes[0] == rowNumberAxis {
		return f.Axes("row", formatAxisLabel(b.model, axes[1])).editPanels(func(p *scene.Panel) { p.X.Integer = true })
	}
	return f.Axes(formatAxisLabel(b.model, axes[0]), formatAxisLabel(b.model, axes[1])).Height(380)
}

func (b *ReportBuilder) formatTooltip(row *sampledRow) string {
	number := formatRowNumber(int(row.coordinates[rowNumberAxis]))
	if b.options.NameBy == "" {
		return number
	}
	return cmp.Or(row.labels[slices.Index(b.labelNames, b.options.NameBy)], "unnamed") + " (" + number + ")"
}

// selectColorLabel returns the index of the label that colors the points, or -1 if there is none.
func (b *ReportBuilder) selectColorLabel(sample []*sampledRow) int {
	if b.options.ColorBy != "" {
		return slices.Index(b.labelNames, b.options.ColorBy)
	}
	fallbackIndex := -1
	for index := range b.labelNames {
		switch classCount := countClasses(collectLabelValues(sample, index)); {
		case classCount < 2 || classCount == len(sample):
		case classCount <= scene.MaxGroups:
			return index
		case fallbackIndex < 0 && classCount <= min(maxDefaultClasses, len(sample)/2):
			fallbackIndex = index
		}
	}
	return fallbackIndex
}

func collectLabelValues(sample []*sampledRow, index int) []string {
	return Map(sample, func(row *sampledRow) string { return row.labels[index] })
}
