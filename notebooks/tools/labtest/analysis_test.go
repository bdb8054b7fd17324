package labtest

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
)

// writeInputs writes a table of rank 1 with missing cells, and a Matrix Market file of counts.
func writeInputs(t *testing.T, directory string) {
	t.Helper()
	rng := rand.New(rand.NewPCG(1, 1))
	table := []byte("site,length,width,mass\nnorth,,4,8\nsouth,3,9,\n")
	for i := range 58 {
		length := 1 + 9*rng.Float64()
		table = fmt.Appendf(table, "%s,%g,%g,%g\n", []string{"north", "south"}[i%2], length, length*length, length*length*length)
	}
	const cellCount, geneCount, genesPerCell = 4000, 1000, 100
	counts := fmt.Appendf(nil, "%%%%MatrixMarket matrix coordinate integer general\n%d %d %d\n", cellCount, geneCount, cellCount*genesPerCell)
	for cell := range cellCount {
		for _, gene := range rng.Perm(geneCount / 2)[:genesPerCell] {
			counts = fmt.Appendf(counts, "%d %d %d\n", cell+1, cell%2*geneCount/2+gene+1, 1+rng.IntN(5))
		}
	}
	for name, content := range map[string][]byte{"samples.csv": table, "counts.mtx": counts, "book.xlsx": encodeWorkbook(t)} {
		if err := os.WriteFile(filepath.Join(directory, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// encodeWorkbook returns an xlsx file with the rows (1, 2), (3, 5) and (4, 9).
func encodeWorkbook(t *testing.T) []byte {
	t.Helper()
	const relationships = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	const namespaces = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns:r="` + relationships + `"`
	const rowFormat = "<row><c><v>%d</v></c><c><v>%d</v></c></row>"
	formatLink := func(kind, target string) []byte {
		return fmt.Appendf(nil, `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">`+
			`<Relationship Id="rId1" Type="%s/%s" Target="%s"/></Relationships>`, relationships, kind, target)
	}
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	err := archive.AddFS(fstest.MapFS{
		"_rels/.rels":                {Data: formatLink("officeDocument", "xl/workbook.xml")},
		"xl/_rels/workbook.xml.rels": {Data: formatLink("worksheet", "worksheets/sheet1.xml")},
		"xl/workbook.xml":            {Data: []byte(`<workbook ` + namespaces + `><sheets><sheet name="A" sheetId="1" r:id="rId1"/></sheets></workbook>`)},
		"xl/worksheets/sheet1.xml": {
			Data: fmt.Appendf(nil, `<worksheet %s><sheetData>`+strings.Repeat(rowFormat, 3)+`</sheetData></worksheet>`, namespaces, 1, 2, 3, 5, 4, 9),
		},
	})
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	return content.Bytes()
}

const (
	tableCell = `var table = notebook.ReadTable("samples.csv", rowio.Options{Missing: rowio.MissingKeep})
var model = notebook.Fit(accpca.Auto().ApplyPreprocessing(preprocess.Log10()).ImputeMissing().Standardize(), table)

%%
scores := notebook.Must(model.TransformTable(ctx, table))
notebook.Show(model, model.LoadingsTable(), plot.Scores(model, scores).By(scores.Label("site")))`

	countsCell = `var counts = notebook.ReadTable("counts.mtx", rowio.Options{})
var genes = notebook.Fit(accpca.Auto().Components(30).ApplyPreprocessing(
	preprocess.NormalizeRows(10000), preprocess.Log1p(), preprocess.SelectTopVariance(800)), counts)

%%
notebook.Show(genes)`

	// This cell does not link the reader for xlsx.
	workbookCell = `%%
fmt.Println(notebook.Must(notebook.ReadTable("book.xlsx", rowio.Options{MaxRows: 2}).Column("2")))
notebook.ReadTable("book.xlsx", rowio.Options{Sheet: "B"})`

	trivialCell = "%%\nfmt.Println(1 + 1)"

	// The tolerance is not reached in practice, because the top two variances differ by one part in a billion.
	endlessCell = `%%
x := mat.NewDense(4, 2, []float64{1, 0, -1, 0, 0, 1 + 1e-9, 0, -1 - 1e-9})
for range 2 {
	slow := notebook.Fit(accpca.Power().Steps(math.MaxInt32).Tolerance(1e-13), x)
	slow.Save(notebook.Must(os.Create("unconverged.npz")))
}`
)

func assertContains(t *testing.T, output string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(output, fragment) {
			t.Errorf("the output lacks %q:\n%s", fragment, output)
		}
	}
}

// statCacheEntries returns the files of the cell cache by their paths.
func statCacheEntries(lab *Lab) map[string]os.FileInfo {
	paths, _ := filepath.Glob(filepath.Join(lab.CacheDirectory, "accpca", "cells", "*"))
	entries := map[string]os.FileInfo{}
	for _, path := range paths {
		entries[path], _ = os.Stat(path)
	}
	return entries
}

// The test follows docs/cells.md and docs/analysis.md in one kernel, so each part depends on the earlier ones.
func TestAnalysisInJupyterLab(t *testing.T) {
	directory := t.TempDir()
	writeInputs(t, directory)
	lab := Start(t, directory)

	outputs := lab.RunCells(strings.Replace(tableCell, "samples.csv", "mistyped.csv", 1))
	assertContains(t, outputs[0], "mistyped.csv", "top-level variable table", "%rm table")

	outputs = lab.RunCells(tableCell, countsCell)
	assertContains(t, outputs[0], "60 rows, 3 columns: length, width, mass", "100.0%")
	assertContains(t, outputs[1], "4000 rows, 1000 columns", "PCA of 4000 rows and 800 columns")
	lab.WaitUntil(`document.querySelector(".jp-OutputArea [_echarts_instance_] canvas")`)

	stored := statCacheEntries(lab)
	if output := lab.RunCells(trivialCell)[0]; output != "2" {
		t.Errorf("a trivial cell prints %q, expected only 2", output)
	}
	hitCount := 0 // a hit updates the time of an entry, and a miss replaces its file
	for path, entry := range statCacheEntries(lab) {
		if os.SameFile(entry, stored[path]) && entry.ModTime().After(stored[path].ModTime()) {
			hitCount++
		}
	}
	if runtime.GOOS == "linux" && (hitCount == 0 || hitCount != len(stored)) {
		t.Errorf("a trivial cell used %d of the %d cache entries, expected all and at least 1", hitCount, len(stored))
	}

	assertContains(t, lab.RunCells(workbookCell)[0], "2 rows, 2 columns", "[2 5]", `there is no sheet "B"`)

	lab.StartCells(endlessCell, trivialCell)
	lab.WaitUntil(`document.querySelector(".jp-OutputArea progress")?.parentElement.innerText.includes("step")`)
	lab.PressStop()
	outputs = lab.WaitForCells()
	assertContains(t, outputs[0], "not converged", "Stopped. The result above is incomplete")
	if _, err := os.Stat(filepath.Join(directory, "unconverged.npz")); err == nil || strings.Count(outputs[0], "Stopped") != 1 || outputs[1] != "" {
		t.Errorf("after Stop, the saved model has the status %v and the outputs are %q; expected no file, one message and no later cell", err, outputs)
	}
}
