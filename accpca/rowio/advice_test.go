package rowio_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/rowio"
)

// applySettings sets the fields of o that the settings name.
func applySettings(o options, settings ...option.Setting) options {
	for _, setting := range settings {
		field := reflect.ValueOf(&o).Elem().FieldByName(strings.TrimPrefix(string(setting.Name), "Options."))
		field.Set(reflect.ValueOf(setting.Value).Convert(field.Type()))
	}
	return o
}

// generateRows returns n lines of a prefix and five fractional measurements of order 1.
func generateRows(n int, prefix func(i int) string) string {
	return joinLines(n, func(i int) string {
		cells := make([]string, 5)
		for j := range cells {
			cells[j] = fmt.Sprintf("%.3f", math.Sin(float64(7*i*i+3*j*j+i*j+1)))
		}
		return prefix(i) + strings.Join(cells, ",")
	})
}

func formatRowName(i int) string { return fmt.Sprint("r", i, ",") }

// reading is the shape that results from following some of an error's settings, given by their indices.
type reading struct {
	settings      []int
	rows, columns int
}

func TestAdviceWorksWhenFollowed(t *testing.T) {
	const n, header = 30, "n,a,b,c,d,e\n"
	body, unlabeled := generateRows(n, formatRowName), generateRows(n, func(int) string { return "" })
	withFirstColumn := func(value func(i int) int) string {
		return generateRows(n, func(i int) string { return fmt.Sprint(value(i), ",") })
	}
	dropOrKeep := []reading{{[]int{0}, n, 5}, {[]int{1}, n, 6}}
	skipOrKeep := func(rowCount int) []reading { return []reading{{[]int{0}, n, 5}, {[]int{1}, n + rowCount, 5}} }
	for name, c := range map[string]struct {
		text     string
		o        options
		cause    string
		readings []reading
	}{
		"yyyymm":        {header + withFirstColumn(func(i int) int { return 200101 + i/12*100 + i%12 }), options{}, `column 1 ("n") looks like a date`, dropOrKeep},
		"Unix time":     {"sent_at,a,b,c,d,e\n" + withFirstColumn(func(i int) int { return 1700000000 + i*7919%1000 }), options{}, "looks like a date", dropOrKeep},
		"years":         {header + withFirstColumn(func(i int) int { return 1950 + 2*i }), options{}, "looks like a date", dropOrKeep},
		"counter":       {header + withFirstColumn(func(i int) int { return 500 + i }), options{}, "looks like a counter", dropOrKeep},
		"unnamed id":    {withFirstColumn(func(i int) int { return 2000000 + 911*i*i }), options{}, "column 1 looks like an id", dropOrKeep},
		"zip code":      {"zip,a,b,c,d,e\n" + withFirstColumn(func(i int) int { return 10000 + i*7919%80000 }), options{}, "looks like an id", dropOrKeep},
		"two axis rows": {"x,900,910,930,960,990\ny,90,80,70,60,50\n" + body, options{}, "the first 2 rows, from line 1", skipOrKeep(2)},
		"second header": {",a,a,b,b,c\n,2001,2002,2001,2002,2001\n" + body, options{}, "the first row, from line 2", skipOrKeep(1)},
		"above dates":   {header + "factor,1,1,1,1,1\n" + generateRows(n, func(i int) string { return fmt.Sprintf("2020-01-%02d,", i+1) }), options{}, "the first row", skipOrKeep(1)},
		"numeric names": {"400,450,500,550,600\n" + unlabeled, options{}, "may be a header", skipOrKeep(1)},
		"axis column": {"n,nm,a,b,c,d,e\n" + generateRows(n, func(i int) string { return fmt.Sprint("r", i, ",", 950.5+float64(i), ",") }), options{Transpose: true},
			`the column "nm"`, []reading{{[]int{0}, 5, n}, {[]int{1}, 6, n}}},
		"numeric code":       {header + body + "p,-999,0,-999,0,0\nq,-999,0,0,0,0\n", options{}, "-999 is repeated", []reading{{[]int{0, 1}, n, 5}, {[]int{2}, n + 2, 5}}},
		"text code":          {header + body + "p,ND,ND,ND,ND,ND\nq,0,ND,0,0,0\n", options{}, `"ND" is not a number`, []reading{{[]int{0, 1}, n, 5}}},
		"footnotes":          {header + body + "1 Not counted everywhere.,,,,,\nSource,,,,,\n", options{Missing: "mean"}, "looks like a footnote", skipOrKeep(2)},
		"total":              {"n,a,b\np,1,9\nq,2,5\nr,14,3\nAll,17,17\n", options{}, "is the total", []reading{{[]int{0}, 3, 2}, {[]int{1}, 4, 2}}},
		"total as a name":    {"n,a,b\nWorld,17,17\np,1,9\nq,2,5\nr,14,3\n", options{}, `"World", is the total`, []reading{{[]int{0}, 3, 2}, {[]int{1}, 4, 2}}},
		"code in one column": {header + body + strings.Repeat("p,-9999,0,0,0,0\n", 3), options{}, "-9999 is repeated", []reading{{[]int{0, 1}, n, 5}, {[]int{2}, n + 3, 5}}},
		"FIPS code":          {"FIPS,a,b,c,d,e\n" + withFirstColumn(func(i int) int { return 1001 + 613*i }), options{}, "looks like an id", dropOrKeep},
		"customer id":        {"customerid,a,b,c,d,e\n" + withFirstColumn(func(i int) int { return 12000 + i*7919%6000 }), options{}, "looks like an id", dropOrKeep},
		"description":        {"About,p,q,r,s,t\nUnit,kg,kg,kg,kg,kg\nFactor,1,1,1,1,1\n" + header + body, options{}, "up to line 4", []reading{{[]int{0}, n, 5}, {[]int{1}, n, 5}}},
		"second table":       {header + body + "\nBy year\nn,a\np,1\nq,2\n", options{}, "line 33 should have 6 fields", []reading{{[]int{0}, n, 5}}},
		"long table":         {header + generateRows(9000, formatRowName) + "END\n", options{}, "line 9002", []reading{{[]int{0}, 9000, 5}}},
		"hash labels":        {header + generateRows(n, func(i int) string { return "#" + formatRowName(i) }) + "#x,1\n", options{}, "line 32 should have", []reading{{[]int{0}, n, 5}}},
		"doubled tabs":       {"1\t2\n3\t\t4\n5\t7\n", options{}, "line 2", []reading{{[]int{0}, 3, 2}}},
		"short header":       {"a,b\n1,5,2\n3,5,4\n", options{}, "2 names", []reading{{[]int{0, 1}, 2, 3}}},
		"Latin-1 name":       {"n,Dur\xe9e\np,1\nq,2\n", options{}, "line 1 is not valid UTF-8", []reading{{[]int{0}, 2, 1}}},
		"Latin-1 cell":       {"n,a\np,1\n\xcele,2\n", options{}, "line 3 is not valid UTF-8", []reading{{[]int{0}, 2, 1}}},
		"bare UTF-16":        {"1\x00,\x002\x00\n\x00", options{}, "neither UTF-8 text", []reading{{[]int{0}, 1, 2}}},
		"vector count":       {"3 2\nthe 1 2\nof 3 5\n", options{}, "declares 3 vectors", []reading{{[]int{0}, 2, 2}}},
		"edge header":        {"user,friend\nann,bo\nbo,cy\n", options{Graph: true}, "may be a header or an edge", []reading{{[]int{0}, 3, 3}, {[]int{1}, 5, 5}}},
		"edge fields":        {"1,2,5,1289241911\n2,3,4,1289241941\n3,1,4,1289241977\n", options{Graph: true}, "which of the 4 fields", []reading{{[]int{0}, 3, 3}}},
		"edge times":         {joinLines(n, func(i int) string { return fmt.Sprint(i, i+1, 1300000000+i*7919%1000) }), options{Graph: true}, "column 3 looks like a date", []reading{{[]int{0}, n + 1, n + 1}, {[]int{1}, n + 1, n + 1}}},
		"triples":            {"a likes b\nb likes c\nc knows d\n", options{Graph: true}, "which of the 3 fields", []reading{{[]int{0}, 5, 5}}},
		"size line":          {"31 30\n" + joinLines(n, func(i int) string { return fmt.Sprint(i, i+1) }), options{Graph: true}, "may be a header or an edge", []reading{{[]int{0}, 31, 31}, {[]int{1}, 32, 32}}},
		"fractional time":    {"time,a,b,c,d,e\n" + generateRows(n, func(i int) string { return fmt.Sprint(1700000000+60*i, ".25,") }), options{}, "looks like a date", dropOrKeep},
		"leading total":      {"n,a\nTotal,7\np,1\nq,2\nr,4\n", options{}, "the first row", []reading{{[]int{0}, 3, 1}, {[]int{1}, 4, 1}}},
		"mean row":           {"n,a\np,1\nq,2\nr,6\nMean,3\n", options{}, "the mean of the others", []reading{{[]int{0}, 3, 1}, {[]int{1}, 4, 1}}},
		"coded class":        {"a,chr\n1.5,1\n2.5,2\n4,X\n", options{}, `"X" is not a number`, []reading{{[]int{2}, 3, 1}}},
		"shape line":         {"30,5\n" + unlabeled, options{}, "line 1 should have 5 fields", []reading{{[]int{0}, n, 5}}},
		"index name row":     {header + "Ticker,A,A,A,A,A\nDate,,,,,\n" + body, options{}, "up to line 3", []reading{{[]int{0}, n, 5}}},
		"edge count":         {"# Nodes: 9 Edges: 30\n1 2\n2 3\n", options{}, "line 1 declares 30 edges, but the file has 2", []reading{{[]int{0}, 3, 3}}},
	} {
		t.Run(name, func(t *testing.T) {
			err := readError(t, "t.txt", c.text, c.o)
			assertErrorContains(t, err, c.cause)
			for _, r := range c.readings {
				o := applySettings(c.o, selectSettings(t, err, r.settings)...)
				_, summary := readFileAndPipe(t, "t.txt", c.text, o)
				assertEqual(t, fmt.Sprintf("shape with %+v", o), []int{summary.Rows, summary.Variables}, []int{r.rows, r.columns})
			}
		})
	}
}

func requireSettings(t *testing.T, err error) []option.Setting {
	t.Helper()
	advice, ok := errors.AsType[*option.Error](err)
	if !ok {
		t.Fatalf("the error %v advises no option", err)
	}
	return advice.Settings()
}

func selectSettings(t *testing.T, err error, indices []int) (selected []option.Setting) {
	t.Helper()
	settings := requireSettings(t, err)
	for _, i := range indices {
		if i >= len(settings) {
			t.Fatalf("the error %v has no setting with index %d", err, i)
		}
		selected = append(selected, settings[i])
	}
	return selected
}

// Counts with heavy tails, in any order and under any ordinary names, are data.
func TestSkewedMeasurementsAreNeverAmbiguous(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 500 {
		n, d, spread, sizeSpread := 10+random.IntN(90), 2+random.IntN(10), 3*random.Float64(), float64(random.IntN(3))
		names, scales, values := make([]string, d), make([]float64, d), make(grid, n)
		for j := range d {
			names[j], scales[j] = []string{"population", "price", "reads", "income"}[j%4]+strings.Repeat("x", j/4), math.Pow(10, float64(random.IntN(1+trial%9)))
		}
		for i := range values {
			size := sizeSpread * random.NormFloat64()
			for _, scale := range scales {
				values[i] = append(values[i], math.Round(scale*math.Exp(size+(0.2+spread)*random.NormFloat64())))
			}
		}
		if order := float64(trial%5 - 1); order == 1 || order == -1 {
			slices.SortFunc(values, func(a, b []float64) int { return int(math.Copysign(1, order*(a[0]-b[0]))) })
		}
		text := strings.Join(names, ",") + "\n" + joinLines(n, func(i int) string {
			cells := make([]string, d)
			for j, v := range values[i] {
				cells[j] = strconv.FormatFloat(v, 'f', 0, 64)
			}
			return strings.Join(cells, ",")
		})
		if _, summary, err := rowio.Decode(t.Context(), strings.NewReader(text), "", options{Transpose: trial%7 == 0}); err != nil || summary.Rows*summary.Variables != n*d {
			t.Fatalf("trial %d: %v, %v for\n%.400s", trial, summary, err, text)
		}
	}
}

func TestCertainLayoutsNeedNoOption(t *testing.T) {
	answers := joinLines(29, func(i int) string { return fmt.Sprint(1+i%5, 1+i*i%5, 5-i%5, 1+i*3%5, 1+i*7%4) })
	for name, c := range map[string]struct {
		text          string
		rows, columns int
	}{
		"first row 1 to 5":    {"1 2 3 4 5\n" + answers, 30, 5},
		"sorted masses":       {"a,b,c,d,e,mass\n" + joinLines(30, func(i int) string { return fmt.Sprint("0.5,1,2,3,", i%3, ",", 1800+7*i) }), 30, 6},
		"class ALL":           {"class,a,b\nALL,1,5\nAML,2,3\nALL,3,1\nALL,6,9\n", 4, 2},
		"two index columns":   {",,a,b\n1990,100,1,2\n1990,200,3,5\n", 2, 2},
		"saved three times":   {",Unnamed: 0.1,Unnamed: 0,a\n0,4,4,1\n1,9,9,3\n", 2, 1},
		"R row numbers":       {"a b\n628 1.5 2\n16 3 5\n", 2, 2},
		"R escaped quote":     {"\"a\" \"t\"\n\"6\" 1.5 \"say \\\"hi\\\" x\"\n\"1\" 3 \"5\\\"\"\n", 2, 1},
		"path with backslash": {"p,a\n\"C:\\d\\\",1\n\"C:\\e\\\",2\n", 2, 1},
		"short header":        {"a,b\nx,1,2\nx,3,5\n", 2, 2},
		"PLINK":               {"FID IID PAT MAT SEX PHENOTYPE s_A t_A\n1 1 0 0 2 -9 1 0\n2 2 0 0 1 2 0 2\n", 2, 2},
		"featureCounts":       {"# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ta.bam\ng\t1\t5\t90\t+\t86\t3\nh\t2\t7\t99\t-\t93\t0\n", 2, 1},
		"GEO":                 {"!Sample_title\tp\tq\n!series_matrix_table_begin\nID_REF\ta\ta\np\t1\t2\nq\t3\t5\n!series_matrix_table_end\n", 2, 2},
		"GloVe":               {"the 1 2\n\" 3 5\n, 1 1\n\"a 2 2\n# 0 1\n", 5, 2},
		"Latin-1 comment":     {"# \xe9t\xe9\na,b\n1,2\n", 1, 2},
	} {
		t.Run(name, func(t *testing.T) {
			_, summary := readFileAndPipe(t, "t.txt", c.text, options{})
			assertEqual(t, "shape", []int{summary.Rows, summary.Variables}, []int{c.rows, c.columns})
		})
	}
}

func TestRowOptionsApplyToEveryFormat(t *testing.T) {
	type record struct{ A, B float32 }
	o := options{SkipRows: 1, SkipFooter: 1, NAValues: []string{"-9.9"}, Missing: "drop"}
	for name, data := range map[string][]byte{
		"csv":      []byte("A,B\n7,7\n1,2\n-9.90,0\n3,5\n8,8\n\n"),
		"xlsx":     encodeWorkbook(map[string][][]any{"S": {{"A", "B"}, {7, 7}, {1, 2}, {-9.9, 0}, {3, 5}, {8, 8}}}),
		"parquet":  encodeParquet([]record{{7, 7}, {1, 2}, {-9.9, 0}, {3, 5}, {8, 8}}),
		"npy":      encodeNpy("<f4", false, "5, 2", []float32{7, 7, 1, 2, -9.9, 0, 3, 5, 8, 8}),
		"libsvm":   []byte("0 1:7 2:7\n0 1:1 2:2\n0 1:-9.9\n0 1:3 2:5\n0 1:8 2:8\n"),
		"arff":     []byte("@relation r\n@attribute A real\n@attribute B real\n@data\n7,7\n1,2\n-9.9,0\n3,5\n8,8\n"),
		"word2vec": []byte("5 2\na 7 7\nb 1 2\nc -9.9 0\nd 3 5\ne 8 8\n"),
	} {
		t.Run(name, func(t *testing.T) {
			actual, summary := readFileAndPipe(t, "t", data, o)
			assertEqual(t, "values", actual.Values, grid{{1, 2}, {3, 5}})
			assertEqual(t, "summary", []any{summary.Format, summary.Notes}, []any{name, []string{"skipped the first 1 row", "skipped the last 1 row"}})
			actual, _ = readFileAndPipe(t, "t", data, options{MaxRows: 2, Transpose: true, Format: name})
			assertEqual(t, "transposed", actual.Values, grid{{7, 1}, {7, 2}})
			assertEqual(t, "all skipped", errors.Is(readError(t, "t", data, options{SkipRows: 5}), rowio.ErrEmpty), true)
			assertErrorContains(t, readError(t, "t", data, options{FeatureType: "Peaks"}), "Options.FeatureType does not apply to the format "+name)
		})
	}
}

func TestRowOptionsBeyondTheFirstChunk(t *testing.T) {
	const n = 60_000
	text := "junk\n\"\na,b\n" + joinLines(n, func(i int) string { return fmt.Sprint(i, ".5,1") }) + strings.Repeat("a footnote\n", 30_000)
	actual, summary := readFileAndPipe(t, "t.csv", text, options{SkipLines: 2, SkipRows: 40_000, SkipFooter: 30_001})
	assertEqual(t, "ends", []float64{actual.Values[0][0], actual.Values[summary.Rows-1][0]}, []float64{40_000.5, n - 1.5})
	assertEqual(t, "skipped lines", summary.SkippedLines, 2)
}

func TestOneTableGivesOneResultInEveryFormat(t *testing.T) {
	type record struct {
		N         int64    `parquet:"n"`
		Timestamp int64    `parquet:"timestamp"`
		Month     int64    `parquet:"month"`
		Blank     *float64 `parquet:"blank"`
		A         float64  `parquet:"a"`
		B         float64  `parquet:"b"`
	}
	var records []record
	cells, csv := [][]any{{"n", "timestamp", "month", "blank", "a", "b"}}, "n,timestamp,month,blank,a,b\n"
	for i := range int64(24) {
		r := record{i, 1700000000 - 977*i, 200101 + i/12*100 + i%12, nil, math.Sin(float64(i)), math.Cos(float64(i * i))}
		records, cells = append(records, r), append(cells, []any{r.N, r.Timestamp, r.Month, nil, r.A, r.B})
		csv += fmt.Sprintf("%d,%d,%d,,%v,%v\n", r.N, r.Timestamp, r.Month, r.A, r.B)
	}
	o := options{Drop: []string{"month"}}
	expected, _ := readFileAndPipe(t, "t", csv, o)
	assertEqual(t, "variables", expected.Columns, []string{"a", "b"})
	for _, data := range [][]byte{[]byte(csv), encodeParquet(records), encodeWorkbook(map[string][][]any{"S": cells})} {
		err := readError(t, "t", data, options{})
		assertEqual(t, fmt.Sprint(err), errors.Is(err, rowio.ErrAmbiguous), true)
		actual, _ := readFileAndPipe(t, "t", data, o)
		assertEqual(t, "table", actual, expected)
	}
}
