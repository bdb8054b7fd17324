package plot_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"
	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/plot"
	"github.com/accpca/toolkit/accpca/rows"
	"github.com/accpca/toolkit/accpca/theory"
	"github.com/accpca/toolkit/datasets"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// printDescription draws a figure and prints its alternative text.
func printDescription(f plot.Figure) { fmt.Println(must(f.Render()).Text) }

func fitAndTransform(x mat.Matrix, k int) (*accpca.Model, *mat.Dense) {
	model := must(accpca.Auto().Components(k).Fit(context.Background(), x))
	return model, must(model.Transform(context.Background(), x))
}

func runExperiment(methods ...accpca.Method) []accpca.Curve {
	data := must(datasets.PaperSpectrum().Rows(5000, 1))
	experiment := accpca.Experiment{Operator: accpca.SecondMoment(data.X), Truth: data.Truth(1)}
	return must(experiment.Run(context.Background(), methods...))
}

func ExampleNew() {
	gaps := plot.Logspace(1e-4, 0.1, 20)
	printDescription(plot.New("gap", "steps").LogX().LogY().
		Func("power", gaps, func(gap float64) float64 { return 1 / gap }).
		Func("momentum", gaps, func(gap float64) float64 { return 1 / math.Sqrt(gap) }))
	// Output: Figure | steps against gap | power; momentum
}

func ExampleRegions() {
	printDescription(plot.Regions(theory.FirstKind, 100, 1, 0.9))
	// Output: What is left of each eigenvector after 100 steps | |pₜ(λ) / pₜ(λ₁)| against eigenvalue λ | β = 0 (power); β = 0.2025
}

func ExampleRegionsSlider() {
	printDescription(plot.RegionsSlider(theory.FirstKind, 100, 1, 0.9).Title("Move the elbow"))
	// Output: Move the elbow: β = 0.2025 | |pₜ(λ) / pₜ(λ₁)| against eigenvalue λ | power; momentum
}

func ExampleConvergence() {
	curves := runExperiment(accpca.Power().Steps(40).Label("power"), accpca.Momentum(0.2025).Steps(40).Label("momentum"))
	printDescription(plot.Row(plot.Convergence(plot.Steps, curves...), plot.Convergence(plot.Passes, curves...)))
	// Output: Figure | error sin²θ against steps; error sin²θ against passes over the data | power; momentum
}

func ExampleCurves() {
	curves := runExperiment(accpca.BestHeavyBall().Steps(40).Label("best heavy ball"))
	printDescription(plot.Curves(plot.Steps, "β", func(c accpca.Curve) []float64 { return c.Beta }, curves...).HLine("best", 0.2025))
	// Output: Figure | β against steps | best heavy ball
}

func ExampleNoiseBall() {
	curves := runExperiment(accpca.Power().Minibatch(2000).Steps(100).Label("batches of 2000"))
	printDescription(plot.NoiseBall(plot.Steps, curves, theory.Gaussian(datasets.PaperSpectrum()).Ball(0, 2000)))
	// Output: Figure | error sin²θ against steps | batches of 2000; predicted noise ball
}

func ExampleClouds() {
	data := must(datasets.PaperSpectrum().Rows(5000, 1))
	cloud := &plot.Cloud{Truth: data.Truth(3), Skip: 100}
	method := accpca.Power().Minibatch(2000).Steps(300).Observe(cloud.Record)
	must(method.Trace(context.Background(), accpca.SecondMoment(data.X), data.Truth(1)))
	printDescription(plot.Clouds(cloud))
	// Output: Figure | along u₃ against along u₂
}

func ExampleEigenvaluePaths() {
	printDescription(plot.EigenvaluePaths([]float64{1}, runExperiment(accpca.Power().Steps(40))...))
	// Output: Figure | eigenvalue against steps | estimate 1
}

func ExampleScree() {
	model, _ := fitAndTransform(datasets.Iris(), 4)
	printDescription(plot.Scree(model).HLine("95%", 95))
	// Output: Figure | variance explained (%) against component | each component; running total
}

func ExampleScores() {
	iris := datasets.Iris()
	model, scores := fitAndTransform(iris, 2)
	printDescription(plot.Scores(model, scores).By(iris.Label("species")))
	// Output: Figure | PC2 (5.3%) against PC1 (92.5%)
}

func ExampleBiplot() {
	model, scores := fitAndTransform(datasets.Iris(), 3)
	printDescription(plot.Biplot(model, scores, 2, 3).Title("Iris"))
	// Output: Iris | PC3 (1.7%) against PC2 (5.3%)
}

func ExampleLoadings() {
	model, _ := fitAndTransform(datasets.Iris(), 3)
	printDescription(plot.Loadings(model).Title("Loadings of iris"))
	// Output: Loadings of iris
}

func ExampleHeatMapOf() {
	noise, betas := theory.Gaussian(datasets.PaperSpectrum()), plot.Linspace(0, 0.24, 25)
	ball := func(beta, batch float64) float64 { return noise.Ball(beta, int(batch)) }
	printDescription(plot.HeatMapOf("noise ball", betas, plot.Logspace(10, 1e5, 25), ball).
		Axes("β", "batch size").LogY().LogColor().Func("breaking point", betas, noise.BreakingPoint))
	// Output: Figure | batch size against β | breaking point
}

func ExampleImages() {
	model, _ := fitAndTransform(datasets.Digits(), 3)
	printDescription(plot.Images(model.Components(), 8, "PC1", "PC2", "PC3").Title("Eigen-digits"))
	// Output: Eigen-digits
}

func ExampleSlider() {
	x := plot.Linspace(0, 1, 50)
	printDescription(plot.Slider(0, plot.Map([]float64{1, 10, 100}, func(t float64) plot.Figure {
		return plot.New("λ", "λᵗ").Func("power", x, func(v float64) float64 { return math.Pow(v, t) }).Title(fmt.Sprint("t = ", t))
	})...))
	// Output: t = 1 | λᵗ against λ | power
}

func ExampleFigure_Save() {
	directory := must(os.MkdirTemp("", "figures"))
	defer os.RemoveAll(directory)
	f := plot.New("x", "y").Line("", nil, []float64{1, 4, 9}).Restyle(charts.WithDataZoomOpts(opts.DataZoom{Type: "inside"}))
	fmt.Println(f.Save(filepath.Join(directory, "squares.html")), f.Save(filepath.Join(directory, "squares.png")))
	// Output: <nil> <nil>
}

func ExampleReport() {
	iris := datasets.Iris()
	model, scores := fitAndTransform(iris, 2)
	_, err := plot.Report("Iris", model, scores, iris.Labels...).Text(datasets.IrisCredit).WriteTo(io.Discard)
	fmt.Println(err)
	// Output: <nil>
}

func ExampleNewReportBuilder() {
	iris := datasets.Iris()
	model, scores := fitAndTransform(iris, 2)
	builder := plot.NewReportBuilder(model, plot.ReportOptions{ColorBy: "species"})
	builder.Add(&rows.Table{Matrix: scores, Labels: iris.Labels}) // once for each batch
	_, err := builder.Page("Iris").WriteTo(io.Discard)
	fmt.Println(err)
	// Output: <nil>
}

func ExampleNewTable() {
	fmt.Println(plot.NewTable("method", "rate").Row("power", 0.9).Row("momentum", theory.Rate(0.2025, 1, 0.9)))
	// Output:
	// method       rate
	// power         0.9
	// momentum  0.62679
}

func ExampleMatrixTable() {
	fmt.Println(plot.MatrixTable(mat.NewDense(2, 2, []float64{1, 0.25, -3, 4})).Title("A"))
	// Output:
	// A
	//     1     2
	// 1   1  0.25
	// 2  -3     4
	// 2 × 2
}

func ExampleModelTable() {
	model, _ := fitAndTransform(datasets.Iris(), 2)
	title, _, _ := strings.Cut(plot.ModelTable(model).String(), "\n")
	fmt.Println(title)
	// Output: PCA of 150 rows and 4 columns
}

func ExampleResultTable() {
	result := &accpca.Result{Values: []float64{3, 1}, Report: accpca.Report{Residuals: []float64{1e-12, 2e-9}}}
	fmt.Println(plot.ResultTable(result).Note("from an earlier run"))
	// Output:
	// pair  eigenvalue  residual
	//    1           3   1.0e-12
	//    2           1   2.0e-09
	// from an earlier run
}

func ExampleCurveTable() {
	start := must(datasets.PaperSpectrum().Diagonal())
	method := accpca.Momentum(0.2025).Start(start.EqualStart()).Steps(20).Label("momentum")
	fmt.Println(plot.CurveTable(must(method.Trace(context.Background(), accpca.Symmetric(start.A), start.Truth(1)))))
	// Output:
	// method    steps  passes  final error
	// momentum     20      20      1.1e-05
}

func ExampleGrid() {
	model, scores := fitAndTransform(datasets.Iris(), 2)
	printDescription(plot.Grid(1, plot.Scree(model), plot.Scores(model, scores)).Title("Iris"))
	// Output: Iris | variance explained (%) against component; PC2 (5.3%) against PC1 (92.5%) | each component; running total
}

func ExampleHeatMap() {
	seconds := mat.NewDense(2, 3, []float64{4, 2, 1, 8, 4, 2})
	printDescription(plot.HeatMap("seconds", plot.Floats([]int{1, 2, 4}), []float64{10, 20}, seconds).Axes("workers", "columns"))
	// Output: Figure | columns against workers
}

func ExampleNewPage() {
	model, _ := fitAndTransform(datasets.Iris(), 4)
	var html strings.Builder
	must(plot.NewPage("Iris").Heading("Variance").Table(plot.ModelTable(model)).Add(plot.Scree(model)).WriteTo(&html))
	fmt.Println(strings.Contains(html.String(), "<title>Iris</title>"))
	// Output: true
}

// A page of your own needs the library once, however many figures it holds.
func ExampleLibrary() {
	html := plot.Library() + must(plot.Regions(theory.FirstKind, 100, 1, 0.9).Render()).HTML
	fmt.Println(strings.Contains(html, "data-accpca-library"))
	// Output: true
}

func ExampleSliders() {
	x := plot.Linspace(0, 1, 50)
	printDescription(plot.Sliders(func(values []float64) plot.Figure {
		beta, steps := values[0], int(values[1])
		return plot.New("λ", "weight").Func("momentum", x, func(lambda float64) float64 { return theory.FirstKind.Ratio(steps, beta, lambda, 1) })
	},
		plot.Parameter{Name: "β", Values: plot.Linspace(0.05, 0.2, 4), Start: 0.2},
		plot.Parameter{Name: "steps", Values: []float64{5, 10, 20}, Start: 10}))
	// Output: β = 0.2, steps = 10 | weight against λ | momentum
}

// Package notebook sends these outputs to Jupyter.
func ExampleLibraryOutput() {
	image, script, err := plot.New("x", "y").Line("", nil, []float64{1, 4, 9}).RenderOutputs()
	outputs := []plot.Output{image, script}
	if library := plot.LibraryOutput(); library != nil {
		outputs = append(outputs, library)
	}
	fmt.Println(outputs[0]["text/plain"], err)
	// Output: Figure | y against x <nil>
}

func ExampleCorrelationCircle() {
	model, _ := fitAndTransform(datasets.Iris(), 2)
	printDescription(plot.CorrelationCircle(model))
	// Output: Figure | PC2 (5.3%) against PC1 (92.5%)
}

func ExampleContributions() {
	model, _ := fitAndTransform(datasets.Iris(), 2)
	printDescription(plot.Contributions(model, 1).Title("What makes up PC1"))
	// Output: What makes up PC1
}

func ExampleOutliers() {
	iris := datasets.Iris()
	model, _ := fitAndTransform(iris, 2)
	printDescription(plot.Outliers(must(model.ComputeOutlierStatistics(context.Background(), iris))).By(iris.Label("species")))
	// Output: Figure | Q (squared distance from the model) against Hotelling's T² (distance within the model)
}
