package rowio_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accpca/toolkit/accpca/rowio"
)

const banner = "%%MatrixMarket matrix "

func TestMatrixMarket(t *testing.T) {
	for text, expected := range map[string]grid{
		"coordinate real general\n% note\n\n2 3 3\n2 3 -1.5e0\n1 1 2\n1 1 1": {{3, 0, 0}, {0, 0, -1.5}},
		"COORDINATE  Integer General\r2 2 1\r  1\t2  7 \r":                   {{0, 7}, {0, 0}},
		"coordinate pattern symmetric\r\n2 2 2\r\n1 1\r\n2 1\r\n":            {{1, 1}, {1, 0}},
		"coordinate real skew-symmetric\n2 2 1\n2 1 3\n":                     {{0, -3}, {3, 0}},
		"coordinate real general\n1 2 0\n":                                   {{0, 0}},
		"array real general\n2 3\n0\n3\n1\n4\n2\n5\n":                        twoByThree,
		"array integer symmetric\n2 2\n1\n2\n3\n":                            {{1, 2}, {2, 3}},
		"array real skew-symmetric\n3 3\n1\n2\n3\n":                          {{0, -1, -2}, {1, 0, -3}, {2, 3, 0}},
	} {
		actual, _ := readFileAndPipe(t, "x.mtx.gz", compressGzip(banner+text), options{})
		assertEqual(t, text, actual.Values, expected)
	}
}

func TestMatrixMarketInAnyOrder(t *testing.T) {
	const n = 300 // a few chunks
	value := func(i, j int) float64 { return float64(i*n-j) / 4 }
	expected, transposed := make(grid, n), make(grid, n)
	for e := range n * n {
		expected[e/n], transposed[e/n] = append(expected[e/n], value(e/n, e%n)), append(transposed[e/n], value(e%n, e/n))
	}
	for name, entryIndex := range map[string]func(e int) int{
		"by row":    func(e int) int { return e },
		"by column": func(e int) int { return e%n*n + e/n },
		"scattered": func(e int) int { return e * 7919 % (n * n) },
	} {
		text := fmt.Sprint(banner, "coordinate real general\n", n, n, n*n, "\n") + joinLines(n*n, func(e int) string {
			i, j := entryIndex(e)/n, entryIndex(e)%n
			return fmt.Sprint(i+1, j+1, value(i, j))
		})
		actual, _ := readFileAndPipe(t, "x.mtx", text, options{})
		assertEqual(t, name, actual.Values, expected)
		actual, _ = readFileAndPipe(t, "x.mtx", text, options{Transpose: true})
		assertEqual(t, name+", transposed", actual.Values, transposed)
	}
}

func TestInvalidMatrixMarket(t *testing.T) {
	for text, expected := range map[string]string{
		"coordinate complex general\n1 1 1\n1 1 1 1\n":              "complex",
		"coordinate real upper\n1 1 0\n":                            "the banner",
		"coordinate real general\n2 2\n":                            "line 2",
		"coordinate real general\n2 2 2000000000\n1 1 1\n":          "more than the file can hold",
		"array real general\n1000000 1000000\n1\n":                  "more than the file can hold",
		"coordinate real general\n2000000000 2000000000 1\n1 1 1\n": "exceeds the limit",
		"coordinate real general\n2 2 2\n1 1 1\n":                   "ends after 1",
		"coordinate real general\n2 2 1\n1 1 1\n2 2 1\n":            "has more",
		"coordinate real general\n2 2 1\n0 1 1\n":                   "line 3: entry (0, 1) is outside",
		"coordinate real general\n2 2 1\n1 1 1,5\n":                 `line 3: "1 1 1,5" is not`,
		"coordinate real general\n2 2 1\n1 2.5\n":                   "line 3",
		"coordinate real general\n2 2 1\n1 2 nan\n":                 "row 1, column 2: the value is missing",
		"coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n":          "both have entries",
		"coordinate real symmetric\n2 3 0\n":                        "is square",
	} {
		assertErrorContains(t, runWithAllocationLimit(t, func() error { return readError(t, "x.mtx", banner+text, options{}) }), expected)
	}
}

func TestSparseOptions(t *testing.T) {
	const text = banner + "coordinate real general\n3 4 7\n1 1 4\n2 1 nan\n1 2 7\n1 3 1\n2 3 2\n3 3 3\n3 4 5\n"
	actual, summary := readFileAndPipe(t, "x.mtx", text, options{Drop: []string{"2"}, Weights: "3", Missing: "mean"})
	assertEqual(t, "filled", actual, content{grid{{4, 0}, {1, 0}, {0, 5}}, nil, labels{"column 2": {"7", "0", "0"}}, []float64{1, 2, 3}})
	assertEqual(t, "cells", summary.FilledCells, 1)
	actual, _ = readFileAndPipe(t, "x.mtx", text, options{Drop: []string{"2"}, Weights: "3", Missing: "drop"})
	assertEqual(t, "dropped", actual, content{grid{{4, 0}, {0, 5}}, nil, labels{"column 2": {"7", "0"}}, []float64{1, 3}})
}

func TestTenXDirectory(t *testing.T) {
	directory := filepath.Dir(writeTestFile(t, "matrix.mtx.gz", compressGzip(banner+"coordinate integer general\n3 2 2\n1 2 4\n3 1 5\n")))
	write := func(name, text string) {
		must(0, os.WriteFile(filepath.Join(directory, name), compressGzip(text), 0o600))
	}
	write("features.tsv.gz", "E1\tACTB\tGene Expression\nE2\tTBCE\tGene Expression\nE3\tTBCE\tGene Expression\n")
	write("barcodes.tsv.gz", "AA-1\nAC-1\n")
	table, _, err := rowio.Read(t.Context(), directory, options{Transpose: true})
	assertEqual(t, "cells", newContent(must(table, err)), content{grid{{0, 0, 5}, {4, 0, 0}}, []string{"ACTB", "TBCE", "TBCE.1"}, labels{"barcode": {"AA-1", "AC-1"}}, nil})

	for _, transpose := range []bool{false, true} {
		_, summary, err := rowio.Read(t.Context(), directory, options{Transpose: transpose})
		assertEqual(t, "says that rows are genes", strings.Contains(must(summary, err).String(), "the rows are genes"), !transpose)
	}
	_, _, err = rowio.Read(t.Context(), directory, options{Columns: []string{"ACTB", "TBCE"}})
	assertErrorContains(t, err, "lacks 2 needed columns", "use Options.Transpose")
	_, _, err = rowio.Read(t.Context(), directory, options{Columns: []string{"AA-1"}, Transpose: true})
	assertErrorContains(t, err, "leave out Options.Transpose")

	write("features.tsv.gz", "E1\tACTB\tGene Expression\nE2\tTBCE\tGene Expression\nCD3\tCD3\tAntibody Capture\n")
	for featureType, expected := range map[string]grid{"": {{0, 0}, {4, 0}}, "antibody capture": {{5}, {0}}, "all": {{0, 0, 5}, {4, 0, 0}}} {
		table, _, err := rowio.Read(t.Context(), directory, options{Transpose: true, FeatureType: featureType})
		assertEqual(t, featureType, newContent(must(table, err)).Values, expected)
	}
	_, _, err = rowio.Read(t.Context(), directory, options{FeatureType: "Peaks"})
	assertErrorContains(t, err, `among the types ["Antibody Capture" "Gene Expression"]`)

	write("barcodes.tsv.gz", "AA-1\n")
	_, _, err = rowio.Read(t.Context(), directory, options{})
	assertErrorContains(t, err, "3 genes and 1 barcodes")
}

func TestEdgeLists(t *testing.T) {
	path, numbers := grid{{0, 1, 0}, {1, 0, 1}, {0, 1, 1}}, []string{"2", "10", "30"}
	for _, c := range []struct {
		name, text string
		o          options
		expected   grid
		nodes      []string
	}{
		{"g.txt", "https://example.org\r\n# Nodes: 3 Edges: 5\r\n30\t10\r\n10\t30\r\n30\t30\r\n2\t10\r\n2\t10\r\n", options{}, path, numbers},
		{"g.edges", "30 10\n30 30\n10 2", options{}, path, numbers},
		{"g.csv", "source,target\n30,10\n30,30\n10,2\n", options{Graph: true}, path, numbers},
		{"g.txt", "3.0e+01 1.0e+01\n3.0e+01 3.0e+01\n1.0e+01 2.0e+00\n", options{Graph: true}, path, numbers},
		{"g.el", "123456789012345678 10\n123456789012345678 123456789012345678\n10 2\n", options{}, path, []string{"2", "10", "123456789012345678"}},
		{"g.csv", "from,to\nAnn Lee,\"Bo, Jr\"\n\"Bo, Jr\",Cy\nCy,Cy\n", options{Graph: true}, path, []string{"Ann Lee", "Bo, Jr", "Cy"}},
		{"g.txt", "2 10 0.5\n10 2 0.5\n30 10 -2\n30 30 4\n", options{Graph: true}, grid{{0, .5, 0}, {.5, 0, -2}, {0, -2, 4}}, numbers},
		{"g.txt", "2 1\n1 3\n", options{Graph: true}, grid{{2, 1}, {1, 3}}, nil},
	} {
		actual, _ := readFileAndPipe(t, c.name, c.text, c.o)
		assertEqual(t, c.text, actual.Values, c.expected)
		assertEqual(t, c.text, actual.Labels["node"], c.nodes)
	}
	for text, expected := range map[string]string{
		"1 2\n2 3\n3 x4\n":   `line 3: "3 x4" is not an edge`,
		"1 x\n2 3\n3 4\n":    `line 1: "1 x" is not an edge`,
		"1 2\n2 3 4\n":       "line 2",
		"0.5 1.5\n2.5 0.1\n": "line 1",
		"1 2 1\n2 1 3\n":     "weights 1 and 3",
		"# nothing\n":        "no rows",
	} {
		assertErrorContains(t, readError(t, "g.edges", text, options{}), expected)
	}
}

func TestMatrixMarketCountsAmongOtherLines(t *testing.T) {
	const rowCount = 40
	newText := func(line string) string {
		return fmt.Sprint(banner, "coordinate integer general\n", rowCount, 1, rowCount, "\n") + joinLines(rowCount, func(i int) string {
			if i == 9 {
				return line
			}
			return fmt.Sprint(i+1, 1, i*i*i*i*i)
		})
	}
	for line, value := range map[string]float64{"10 1 123456789": 123456789, "10 1 -3": -3, "% comment\n10  1 7 \r": 7, "10 1 2e1": 20} {
		var expected grid
		for i := range rowCount {
			expected = append(expected, []float64{float64(i * i * i * i * i)})
		}
		expected[9][0] = value
		actual, _ := readFileAndPipe(t, "x.mtx", newText(line), options{})
		assertEqual(t, line, actual.Values, expected)
	}
	for _, line := range []string{"0 1 1", "41 1 1", "10 0 1", "10 2 1", "10 1", "10  1", "10 1 ", "10 1 1 1", "10,1,1"} {
		assertErrorContains(t, readError(t, "x.mtx", newText(line), options{}), "line 12: ")
	}
}
