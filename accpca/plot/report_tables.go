package plot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/preprocess"
)

const (
	listedOutlierCount = 10
	// maxReportLoadings bounds the cells of a report's table of loadings, which has at least
	// maxLoadingRows rows.
	maxReportLoadings = 20_000
)

func (b *ReportBuilder) addOutlierTables(page *Page) {
	page.Heading("Most outlying rows")
	page.Table(b.buildOutlierTable(b.sampler.t2Ranking, "T²").Title("Within the components").
		Note("Hotelling's T² is the squared distance from the mean, in standard deviations along each kept component."))
	if len(b.sampler.qRanking) > 0 {
		page.Table(b.buildOutlierTable(b.sampler.qRanking, "Q").Title("Outside the components").
			Note("Q is the squared distance between a row and its reconstruction from the kept components."))
	}
}

func (b *ReportBuilder) buildOutlierTable(ranking rowRanking, statistic string) *Table {
	header, nameIndex := []string{"row"}, -1
	if b.options.NameBy != "" {
		header, nameIndex = append(header, b.options.NameBy), slices.Index(b.labelNames, b.options.NameBy)
	}
	table := NewTable(slices.Concat(header, []string{statistic}, listComponentNames(b.sampler.componentCount))...)
	for _, entry := range ranking {
		cells := []any{int(entry.row.coordinates[rowNumberAxis])}
		if nameIndex >= 0 {
			cells = append(cells, entry.row.labels[nameIndex])
		}
		cells = append(cells, entry.key)
		for _, score := range entry.row.coordinates[1 : 1+b.sampler.componentCount] {
			cells = append(cells, score)
		}
		table.Row(cells...)
	}
	return table
}

func listComponentNames(count int) []string {
	return Map(consecutiveNumbers(1, count), func(number float64) string { return fmt.Sprint("PC", number) })
}

// buildLoadingsTable lists the loadings of every component, for all features or for those with the largest.
func buildLoadingsTable(model *accpca.Model, featureName func(int) string) *Table {
	loadings := model.Loadings()
	k, featureCount := loadings.Dims()
	features := selectTopFeatures(loadings, max(maxReportLoadings/k, maxLoadingRows))
	table := NewTable(append([]string{"feature"}, listComponentNames(k)...)...).Note(describeOmittedFeatures(len(features), featureCount))
	for _, j := range features {
		cells := []any{featureName(j)}
		for i := range k {
			cells = append(cells, loadings.At(i, j))
		}
		table.Row(cells...)
	}
	return table
}

// describeFit states the options that the model records.
func describeFit(model *accpca.Model) string {
	differsFrom := func(values []float64, neutral float64) bool {
		return slices.ContainsFunc(values, func(v float64) bool { return v != neutral })
	}
	var sentences []string
	if steps := model.Preprocessing(); len(steps) > 0 {
		sentences = append(sentences, "Preprocessing: "+strings.Join(Map(steps, preprocess.Step.String), ", ")+".")
	}
	if imputation := model.Imputation(); imputation.MissingCells > 0 {
		sentences = append(sentences, "The fit "+imputation.String()+".")
	}
	centering, scaling := "No mean was subtracted from the columns", "they were not standardized"
	if differsFrom(model.Mean(), 0) {
		centering = "The columns were centred"
	}
	if differsFrom(model.Scale(), 1) {
		scaling = "they were standardized"
	}
	sentences = append(sentences, centering+", and "+scaling+".")
	if model.Whitened() {
		sentences = append(sentences, "The scores are whitened.")
	}
	return strings.Join(append(sentences, fmt.Sprintf("Components kept: %d.", len(model.ExplainedVariance()))), " ")
}
