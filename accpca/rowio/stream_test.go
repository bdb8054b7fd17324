package rowio_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/rowio"
	"github.com/accpca/toolkit/accpca/rows"
)

func TestMeansAreTheSameInEveryBatch(t *testing.T) {
	const n, d = 24_000, 50 // over one batch
	rest := strings.Repeat(",1", d-1)
	text := joinLines(n, func(i int) string { return []string{"NA", "1000000000.25", "1000000000.75"}[i%3] + rest })
	actual, summary := readFileAndPipe(t, "t.csv", text, options{Missing: "mean"})
	assertEqual(t, "filled", []float64{actual.Values[0][0], actual.Values[n-3][0]}, []float64{1000000000.5, 1000000000.5})
	assertEqual(t, "summary", summary.String(), "24000 rows, 50 columns: column 1, column 2, column 3, column 4, column 5, column 6, …, column 49, column 50\nfilled 8000 missing cells with the column's mean")

	s := must(rowio.OpenReader(t.Context(), newPipe(text), "", options{Missing: "mean"}))
	defer s.Close()
	means, weights, err := s.Means(t.Context())
	assertEqual(t, "Means", []any{means[:2], weights[:2], err}, []any{[]float64{1000000000.5, 1}, []float64{16_000, n}, nil})
}

func TestFileIsRereadAndPipeIsNot(t *testing.T) {
	text := joinLines(100_000, func(i int) string { return fmt.Sprint(i%7, ",0.5") })
	path := writeTestFile(t, "t.csv", text)
	s, pipeStream := must(rowio.Open(t.Context(), path, options{})), must(rowio.OpenReader(t.Context(), newPipe(text), "", options{}))
	defer s.Close()
	assertEqual(t, "rereadable", []bool{s.Rereadable(), pipeStream.Rereadable()}, []bool{true, false})
	assertEqual(t, "fits", must(s.Fits(t.Context())), true)
	first := must(collectStream(t, pipeStream))
	assertEqual(t, "first pass", must(collectStream(t, s)), first)
	assertEqual(t, "second pass", must(collectStream(t, s)), first)
	_, err := collectStream(t, pipeStream)
	assertErrorContains(t, err, "only once")

	must(0, os.Truncate(path, 600))
	_, err = collectStream(t, s)
	assertErrorContains(t, err, "changed while it was being read")
}

func TestEndlessPipeStreamsAndCancels(t *testing.T) {
	before := runtime.NumGoroutine()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for batch, err := range must(rowio.OpenReader(ctx, newRepeatingReader("1.5,2\n"), "", options{})).Batches(ctx) {
		if last = err; err == nil && batch.At(0, 0) != 1.5 {
			t.Errorf("the first value is %v, expected 1.5", batch.At(0, 0))
		}
		cancel()
	}
	assertEqual(t, "canceled", errors.Is(last, context.Canceled), true)
	for i := 0; runtime.NumGoroutine() > before; i++ {
		if time.Sleep(time.Millisecond); i > 5000 {
			t.Fatal("goroutines were left behind")
		}
	}
}

func TestBlockedPipeCancels(t *testing.T) {
	r, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, _, err := rowio.Decode(ctx, r, "", options{})
	assertEqual(t, "timed out", errors.Is(err, context.DeadlineExceeded), true)
}

func TestShardsShareOneLayout(t *testing.T) {
	first := "n;tag;a;b\n" + joinLines(30, func(i int) string { return fmt.Sprintf("%d;t%d;%d,5;2", i+1, i, i%3) })
	_, summary := readFileAndPipe(t, "0.csv", first, options{})
	o := options{Drop: []string{"4"}, Layout: new(rowio.Layout)}
	must(0, json.Unmarshal(must(json.Marshal(summary.Layout)), o.Layout))

	expected := content{grid{{1.25}}, []string{"a"}, labels{"n": {"31"}, "tag": {"7"}, "b": {"2"}}, nil}
	for _, text := range []string{"n;tag;a;b\n31;7;1,250;2\n", "31;7;1,250;2\n", "b;a;tag;n\n2;1,250;7;31\n"} {
		actual, _ := readFileAndPipe(t, "1.csv", text, o)
		assertEqual(t, text, actual, expected)
	}
	for _, text := range []string{"", "n;tag;a;b\n"} {
		table, summary, err := rowio.Read(t.Context(), writeTestFile(t, "2.csv", text), o)
		n, d := must(table, err).Dims()
		assertEqual(t, "an empty shard", []any{n, d, summary.Labels}, []any{0, 1, []string{"n", "tag", "b"}})
		assertEqual(t, "alone", errors.Is(readError(t, "2.csv", text, options{}), rowio.ErrEmpty), true)
	}
	assertErrorContains(t, readError(t, "3.csv", "n;tag;c;b\n31;7;1;2\n", o), "3.csv", `they have no column 3 ("c")`)
	assertEqual(t, "mismatch", errors.Is(readError(t, "4.csv", "n;a\n31;1\n", o), rowio.ErrLayoutMismatch), true)
	assertErrorContains(t, readError(t, "4.csv", "n;a;b\n31;1;2\n", o), "has 3 columns, expected 4")
	assertErrorContains(t, readError(t, "5.csv", "n;tag;a;b\n31;t;x;2\n", o), `line 2, column 3 ("a")`)
	assertErrorContains(t, readError(t, "6.npy", encodeNpy("<f8", false, "2, 3", zeroToFive), o), "has 3 columns")

	_, summary = readFileAndPipe(t, "0.csv", "a,b\n1,\n2,\n", options{})
	assertErrorContains(t, readError(t, "1.csv", "a,b\n1,5\n", options{Layout: summary.Layout}), `column 2 ("b") is empty at first`)
}

func TestDeclaredSizeAboveMemoryLimitIsRejected(t *testing.T) {
	endless := io.MultiReader(strings.NewReader(banner+"coordinate real general\n9 9 1000000000000000\n"), newRepeatingReader("1 1 1\n"))
	err := runWithAllocationLimit(t, func() error {
		_, _, err := rowio.Decode(t.Context(), endless, "", options{})
		return err
	})
	assertEqual(t, "too large", errors.Is(err, rowio.ErrTooLarge), true)
}

func TestDroppedRowsLeaveTheRowNumbersOfTheFile(t *testing.T) {
	for _, text := range []string{"a\n1\nNA\n3\n4\n", banner + "coordinate real general\n4 1 2\n2 1 nan\n3 1 3\n"} {
		stream := must(rowio.OpenReader(t.Context(), newPipe(text), "", options{Missing: "drop"}))
		assertEqual(t, "table", must(stream.Table(t.Context())).RowNumbers, []int{1, 3, 4})
		for batch, err := range stream.Batches(t.Context()) {
			assertEqual(t, "batch", must(batch, err).(*rows.Table).RowNumbers, []int{1, 3, 4})
		}
	}
}

func TestInferLayoutFindsARowCounterAcrossShards(t *testing.T) {
	for step, expected := range map[int][]string{1: {"a", "b"}, 2: {"n", "a", "b"}} {
		var shards []rowio.Shard
		for index := range 6 { // The first shard is empty, and each is too short to show a counter.
			text := "n,a,b\n" + joinLines(min(index, 1)*5, func(i int) string { return fmt.Sprint(step*(5*(index-1)+i), ",0.5,", i%2) })
			shards = append(shards, rowio.Shard{Size: int64(len(text)), Use: func(ctx context.Context, o options, use func(*rowio.Stream) error) error {
				stream, err := rowio.OpenReader(ctx, newPipe(text), "", o)
				if err != nil {
					return err
				}
				return errors.Join(use(stream), stream.Close())
			}})
		}
		summary, _, err := rowio.InferLayout(t.Context(), shards, options{})
		assertEqual(t, "variables", must(summary, err).Columns, expected)
	}
}

func TestErrorsCarryTheirOptions(t *testing.T) {
	for text, expected := range map[string][]option.Setting{
		"a,b\n1,2\n3,\n":         {option.Missing.With("drop"), {Name: option.KeepAndImpute}, option.Missing.With("mean")},
		"a,b\n1,2\n3,4x\n":       {option.Drop.With([]string{"b"})},
		"a;b\n1.234;2\n950;4\n":  {{Name: option.Decimal}},
		"a\tb\n1,234\t2\n3\t4\n": {{Name: option.Decimal}},
		"a,b\n1,5,2,5\n3,5,4,5":  {option.Header.With("no")},
	} {
		_, _, err := rowio.Decode(t.Context(), newPipe(text), "t.csv", options{})
		assertEqual(t, text, requireSettings(t, err), expected)
		assertEqual(t, "names the file once", rowio.WrapWithFileName("t.csv", err), err)
		if spelled := option.Format(err, func(option.Setting) string { return "flag" }); strings.Contains(spelled, "Options.") {
			t.Errorf("%q has an option that cannot be respelled", spelled)
		}
	}
}

func TestMissingKeepLeavesNaN(t *testing.T) {
	for _, text := range []string{"1,NA\n3,4\n", banner + "coordinate real general\n2 2 4\n1 1 1\n1 2 nan\n2 1 3\n2 2 4\n"} {
		stream := must(rowio.OpenReader(t.Context(), newPipe(text), "", options{Missing: rowio.MissingKeep}))
		assertEqual(t, "table", fmt.Sprint(newContent(must(stream.Table(t.Context()))).Values), "[[1 NaN] [3 4]]")
		assertEqual(t, "stream", fmt.Sprint(must(collectStream(t, stream)).Values), "[[1 NaN] [3 4]]")
		assertEqual(t, "counts", []int{stream.Summary().MissingCells, stream.Summary().FilledCells}, []int{1, 0})
	}
}
