package cluster

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/memfs"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/accpca/toolkit/accpca"
	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/internal/pass"
	"github.com/accpca/toolkit/accpca/internal/streaming"
	"github.com/accpca/toolkit/accpca/rowio"
	"github.com/accpca/toolkit/accpca/rows"
)

// matrixFreeMethod has too little memory for a covariance matrix, so it runs one job per product.
var matrixFreeMethod = accpca.Auto().Components(3).Memory(1024)

func TestCovarianceAndLanczosMatchTheLocalFit(t *testing.T) {
	const d, mean = 90, 1e8
	for _, extension := range []string{".npy", ".csv.gz", ".mtx"} {
		x := generateDriftingRows(d, mean, extension == ".mtx")
		pattern := writeShards(t, x, unevenShardBounds, extension)
		expected, err := accpca.Auto().Components(3).Fit(t.Context(), x)
		requireNoError(t, err)
		var reference stat.PC // gonum's SVD
		if !reference.PrincipalComponents(x, nil) {
			t.Fatal("the SVD failed")
		}
		for algorithm, method := range map[string]accpca.Method{"covariance": accpca.Auto().Components(3), "lanczos": matrixFreeMethod} {
			t.Run(algorithm+extension, func(t *testing.T) {
				jobCount := 0
				actual, err := fitShards(t, method, Options{Observe: func(int, bool) { jobCount++ }}, pattern)
				requireNoError(t, err)
				expectCloseModels(t, actual, expected)
				if !floats.EqualApprox(actual.ExplainedVariance(), reference.VarsTo(nil)[:3], 1e-10) {
					t.Errorf("variances %v, and the SVD has %v", actual.ExplainedVariance(), reference.VarsTo(nil)[:3])
				}
				if report := actual.Report(); report.Method != algorithm || float64(jobCount) != report.Passes || (jobCount == 1) != (algorithm == "covariance") {
					t.Errorf("%d jobs for %v", jobCount, report)
				}
			})
		}
	}
}

func TestOptionsOfTheMethodReachTheWorkers(t *testing.T) {
	x := generateDriftingRows(40, 3, false)
	pattern := writeShards(t, x, unevenShardBounds, ".npy")
	for name, method := range map[string]accpca.Method{
		"standardized": matrixFreeMethod.Components(1).Standardize(), "uncentered": matrixFreeMethod.Uncentered(),
		"fraction": accpca.Auto().Fraction(0.7), "momentum": accpca.AutoMomentum().Components(2).Memory(1024),
	} {
		t.Run(name, func(t *testing.T) {
			expected, err := method.Fit(t.Context(), x)
			requireNoError(t, err)
			actual, err := fitShards(t, method, Options{}, pattern)
			requireNoError(t, err)
			expectCloseModels(t, actual, expected)
		})
	}
}

func TestDeepTreeIsBitIdenticalForAnyWorkerCount(t *testing.T) {
	x := generateDriftingRows(2, 1e6, false)
	var bounds []int
	for i := 0; i <= 1000; i += 10 {
		bounds = append(bounds, i)
	}
	pattern, method := writeShards(t, x, bounds, ".npy"), accpca.Auto().Components(2)
	shards, j := openShards(t, Options{Read: rowio.Options{Workers: 1}}, pattern), &job{Task: &streaming.Task{MaxScatterColumns: 2}}
	if j.groupShards(shards.files, 2); j.countNodes(1) < 2 {
		t.Fatalf("%d groups need only one merge", j.countNodes(0))
	}
	one, err := method.FitStream(t.Context(), shards)
	requireNoError(t, err)
	several, err := fitShards(t, method, Options{Read: rowio.Options{Workers: 3}}, pattern, pattern)
	requireNoError(t, err)
	expectIdenticalModels(t, several, one)
	expected, err := method.Fit(t.Context(), x)
	requireNoError(t, err)
	expectCloseModels(t, one, expected)
}

// generateTableLines returns a table that has a counter, a label, weights and missing cells. Column b is missing in the first row.
func generateTableLines() (header string, lines []string) {
	x := generateDriftingRows(3, 50, false)
	for i := range 120 {
		b := fmt.Sprint(x.At(i, 1))
		if i%7 == 0 {
			b = ""
		}
		lines = append(lines, fmt.Sprintf("%d,%v,%s,kind %c,%v,%d\n", i, x.At(i, 0), b, 'a'+i%3, x.At(i, 2), 1+i%4))
	}
	return "t,a,b,kind,c,w\n", lines
}

func TestShardsAreReadLikeOneFile(t *testing.T) {
	header, lines := generateTableLines()
	joinLines := func(start, end int) string { return strings.Join(lines[start:end], "") }
	whole := writeFiles(t, map[string]string{"all.csv": header + joinLines(0, 120)})
	for name, texts := range map[string]map[string]string{
		"long":    {"a": header + joinLines(0, 110), "b": header + joinLines(110, 120)},
		"headers": {"_SUCCESS": "", ".a.crc": "\x00\x01", "a": header, "b": header + joinLines(0, 1), "c": header + joinLines(1, 90), "d": header + joinLines(90, 120)},
		"split":   {"xaa": header + joinLines(0, 10), "xab": joinLines(10, 119), "xac": joinLines(119, 120)},
	} {
		for _, missing := range []rowio.Missing{rowio.MissingDrop, rowio.MissingMean} {
			t.Run(name+"/"+string(missing), func(t *testing.T) {
				read, method := rowio.Options{Missing: missing, Weights: "w"}, accpca.Auto().Components(2)
				x, summary, err := rowio.Read(t.Context(), filepath.Join(whole, "all.csv"), read)
				requireNoError(t, err)
				expected, err := method.Fit(t.Context(), x)
				requireNoError(t, err)
				shards := openShards(t, Options{Read: read}, filepath.Join(writeFiles(t, texts), "*"))
				actual, err := method.FitStream(t.Context(), shards)
				requireNoError(t, err)
				expectCloseModels(t, actual, expected)
				if shards.Summary().String() != summary.String() || !slices.Equal(actual.FeatureNames(), []string{"a", "b", "c"}) {
					t.Errorf("the shards have\n%v\nand the whole has\n%v", shards.Summary(), summary)
				}
				var sum float64
				for batch, err := range shards.Batches(t.Context()) {
					requireNoError(t, err)
					sum += mat.Sum(batch)
				}
				if !floats.EqualApprox([]float64{sum}, []float64{mat.Sum(x)}, 1e-12) {
					t.Errorf("the batches sum to %v, expected %v", sum, mat.Sum(x))
				}
			})
		}
	}
}

func TestRowNumbersContinueAcrossShards(t *testing.T) {
	directory := writeFiles(t, map[string]string{"1.csv": "a,b\n1.5,2\n7,3\n3,\n", "2.csv": "a,b\n,4\n2.5,1\n"})
	var actual []int
	for batch, err := range openShards(t, Options{Read: rowio.Options{Missing: rowio.MissingDrop}}, filepath.Join(directory, "*")).Batches(t.Context()) {
		requireNoError(t, err)
		actual = append(actual, batch.(*rows.Table).RowNumbers...)
	}
	if expected := []int{1, 2, 5}; !slices.Equal(actual, expected) {
		t.Errorf("row numbers %v, expected %v", actual, expected)
	}
}

func TestInvalidShardErrorNamesTheFile(t *testing.T) {
	valid := "a,b\n" + strings.Repeat("1.5,2\n3,5.5\n", 20)
	for name, c := range map[string]struct{ name, text, expectedText string }{
		"text cell":       {"x.csv", "a,b\n1,2\n3,oops\n", "line 3"},
		"missing value":   {"x.csv", "a,b\n1,\n", "missing"},
		"wider":           {"x.csv", "a,b,c\n1,2,3\n", "3 columns"},
		"renamed":         {"x.csv", "a,z\n1,2\n", `"z"`},
		"wider first":     {"a.csv", "a,b,c\n" + strings.Repeat("1.5,2,3\n", 30), "columns"},
		"truncated":       {"x.npy", "\x93NUMPY\x01\x00\x76", ""},
		"truncated first": {"a.npy", "\x93NUMPY\x01\x00\x76", ""},
		"directory":       {"x/y.csv", valid, "directory"},
	} {
		t.Run(name, func(t *testing.T) {
			directory := writeFiles(t, map[string]string{"m.csv": valid, "n.csv": valid, c.name: c.text})
			_, err := fitShards(t, accpca.Auto(), Options{}, filepath.Join(directory, "*"))
			expectErrorContains(t, err, filepath.Join(directory, strings.Split(c.name, "/")[0]), c.expectedText)
			if err != nil && strings.Contains(err.Error(), "\n") {
				t.Errorf("the message has more than one line: %v", err)
			}
		})
	}
	directory := writeFiles(t, map[string]string{"a.csv": valid, "empty/a.csv": "", "empty/b.csv": "a,b\n"})
	_, err := fitShards(t, accpca.Auto(), Options{}, filepath.Join(directory, "a.csv"), filepath.Join(directory, "b.csv"))
	expectErrorContains(t, err, "b.csv: no file matches")
	_, err = fitShards(t, accpca.Auto(), Options{}, filepath.Join(directory, "empty", "*"))
	expectErrorContains(t, err, "no rows")
}

func TestNaNErrorLocatesTheEntryInAMappedShard(t *testing.T) {
	x := generateDriftingRows(3, 0, false)
	x.Set(404, 1, math.NaN())
	_, err := fitShards(t, accpca.Auto(), Options{}, writeShards(t, x, unevenShardBounds, ".npy"))
	expectErrorContains(t, err, "part-0004.npy", "row 5", "column 2")
	if cause, found := errors.AsType[*pass.NonFiniteError](err); !found || !math.IsNaN(cause.Value) {
		t.Errorf("the error %v does not wrap a NonFiniteError for NaN", err)
	}
}

func TestWorkerErrorsKeepTheirOptionsAndCauses(t *testing.T) {
	valid := "a,b\n" + strings.Repeat("1.5,2\n3,5.5\n", 60)
	fitWithShard := func(text string) error {
		_, err := fitShards(t, accpca.Auto(), Options{}, filepath.Join(writeFiles(t, map[string]string{"1.csv": valid, "100%d.csv": text}), "*"))
		return err
	}
	err := fitWithShard("a,b\n1,\n")
	if advice, ok := errors.AsType[*accpca.OptionError](err); !ok || advice.Settings()[0].Name != option.Missing || strings.Count(err.Error(), "100%d.csv") != 1 {
		t.Errorf("the error is %v, expected one that advises %v and names the file once", err, option.Missing)
	}
	if err = fitWithShard("a,z\n1,2\n"); !errors.Is(err, rowio.ErrLayoutMismatch) || !strings.HasSuffix(err.Error(), "1.csv") {
		t.Errorf("the error is %v, expected a layout mismatch with 1.csv", err)
	}
}

func TestShardModifiedOrRemovedBetweenJobsIsReported(t *testing.T) {
	x := generateDriftingRows(30, 0, false)
	for name, modifyShard := range map[string]func(path string) error{
		"no such file": os.Remove,
		"changed":      func(path string) error { return rowio.Write(t.Context(), path, x.Slice(0, 30, 0, 30)) },
	} {
		pattern := writeShards(t, x, unevenShardBounds, ".npy")
		path := strings.Replace(pattern, "*", "part-0004", 1)
		_, err := fitShards(t, matrixFreeMethod, Options{Observe: func(job int, _ bool) {
			if job == 2 {
				requireNoError(t, modifyShard(path))
			}
		}}, pattern)
		expectErrorContains(t, err, path, name)
	}
}

func TestNonLocalFileSystem(t *testing.T) {
	x := generateDriftingRows(30, 1e6, false)
	local := openShards(t, Options{}, writeShards(t, x, unevenShardBounds, ".npy"))
	expected, err := matrixFreeMethod.FitStream(t.Context(), local)
	requireNoError(t, err)
	for _, path := range local.Paths() {
		data, err := os.ReadFile(path)
		requireNoError(t, err)
		memfs.Write("memfs://data/"+filepath.Base(path), data)
	}
	checkpoint := "memfs://checkpoint" + filepath.ToSlash(t.TempDir())
	for _, resumed := range []bool{false, true} {
		shards := openShards(t, Options{Checkpoint: checkpoint, Observe: func(job int, fromCheckpoint bool) {
			if fromCheckpoint != resumed {
				t.Errorf("job %d: fromCheckpoint is %v", job, fromCheckpoint)
			}
		}}, "memfs://data/*.npy")
		actual, err := matrixFreeMethod.FitStream(t.Context(), shards)
		requireNoError(t, err)
		expectIdenticalModels(t, actual, expected)
	}
	_, err = Open(t.Context(), Options{}, "unheard://of/*")
	expectErrorContains(t, err, "unheard://of/*", "no file system")
}
