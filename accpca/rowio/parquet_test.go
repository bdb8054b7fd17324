package rowio_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/accpca/toolkit/accpca/rowio"
)

func encodeParquet[T any](records []T, options ...parquet.WriterOption) []byte {
	var out bytes.Buffer
	must(0, parquet.Write(&out, records, options...))
	return out.Bytes()
}

type measurement struct {
	ID    int64    `parquet:"id"`
	Name  string   `parquet:"name"`
	Day   int32    `parquet:"day,date"`
	A     *float64 `parquet:"a"`
	B     int32    `parquet:"b,dict"`
	Price int64    `parquet:"price,decimal(2:12)"`
	Count uint32   `parquet:"count"`
}

var measurements = []measurement{{7, "p", 1, new(1.5), -2, -125, 4e9}, {9, "q", -1, nil, 3, 50, 1}, {8, "r", 0, new(2.5), 0, 0, 0}}

func TestParquetColumns(t *testing.T) {
	data := encodeParquet(measurements, parquet.MaxRowsPerRowGroup(2), parquet.Compression(&parquet.Snappy))
	actual, _ := readFileAndPipe(t, "x.parquet", data, options{Missing: "mean"})
	assertEqual(t, "table", actual, content{
		Values:  grid{{1.5, -2, -1.25, 4e9}, {2, 3, 0.5, 1}, {2.5, 0, 0, 0}},
		Columns: []string{"a", "b", "price", "count"},
		Labels:  labels{"id": {"7", "9", "8"}, "name": {"p", "q", "r"}, "day": {"1970-01-02", "1969-12-31", "1970-01-01"}},
	})
	assertErrorContains(t, readError(t, "x.parquet", data, options{}), `row 2, column 4 ("a"): the value is missing`)
	assertErrorContains(t, readError(t, "x.parquet", data, options{Keep: []string{"name"}}), `"name": it does not hold numbers`)
	assertErrorContains(t, readError(t, "x.parquet", data[:len(data)-9], options{}), "corrupt or truncated")
	copy(data[len(data)-8:], "\xff\xff\xff\x7f")
	assertErrorContains(t, runWithAllocationLimit(t, func() error { return readError(t, "x.parquet", data, options{}) }), "corrupt or truncated")
}

func TestParquetOverstatedSizesAreNotAllocated(t *testing.T) {
	valid := encodeParquet([]embedding{{1, []float32{1, 2}}})
	footer := len(valid) - 8 - int(binary.LittleEndian.Uint32(valid[len(valid)-8:]))
	for offset, corruptBytes := range map[int]string{
		footer + 3: "\xfc\xff\xff\xff\xff\x07", // the schema is a list of 2³¹ − 1 elements
		9:          "\xfe\xff\xff\xff\x07\x00", // the first page has a gigabyte
	} {
		data := bytes.Clone(valid)
		copy(data[offset:], corruptBytes)
		assertErrorContains(t, runWithAllocationLimit(t, func() error { return readError(t, "x.parquet", data, options{}) }), "declares more than the file holds")
	}
}

type embedding struct {
	Score  float64   `parquet:"score"`
	Vector []float32 `parquet:"vector,list"`
}

func TestParquetEmbeddings(t *testing.T) {
	var records []embedding
	var expected grid
	for i := range 3000 { // several batches, not aligned with pages or row groups
		vector, row := make([]float32, 100), make([]float64, 100)
		for j := range vector {
			vector[j], row[j] = float32(i-j)/4, float64(i-j)/4
		}
		if i%1000 == 0 {
			vector = nil
		} else {
			expected = append(expected, row)
		}
		records = append(records, embedding{0.5, vector})
	}
	data := encodeParquet(records, parquet.MaxRowsPerRowGroup(1100), parquet.PageBufferSize(30_000))
	actual, summary := readFileAndPipe(t, "x.parquet", data, options{Missing: "drop"})
	assertEqual(t, "values", actual.Values, expected)
	assertEqual(t, "summary", []any{summary.DroppedRows, summary.Columns[99], summary.Labels}, []any{3, "vector[99]", []string{"score"}})
	table, _, _ := rowio.Decode(t.Context(), newPipe(data), "", options{Missing: "drop"})
	assertEqual(t, "type", fmt.Sprintf("%T", table.Matrix), "*rows.Dense32")

	ragged := encodeParquet([]embedding{{0, []float32{1, 2}}, {0, []float32{1, 2, 3}}})
	assertErrorContains(t, readError(t, "x.parquet", ragged, options{}), "the list in row 2 has 3 numbers, and the first has 2")
}

func TestParquetWithTwoLists(t *testing.T) {
	data := encodeParquet([]struct{ Image, Text []float64 }{{[]float64{1}, []float64{2, 3}}})
	assertErrorContains(t, readError(t, "x.parquet", data, options{}), `["Image" "Text"]; choose one`)
	actual, _ := readFileAndPipe(t, "x.parquet", data, options{Array: "Text"})
	assertEqual(t, "values", actual.Values, grid{{2, 3}})
}

func TestParquetColumnsWithUnalignedPages(t *testing.T) {
	type record struct {
		A float64  `parquet:"a"`
		B float32  `parquet:"b"`
		C *int64   `parquet:"c"`
		D *float64 `parquet:"d,dict"`
		E int32    `parquet:"e,dict"`
		F *uint32  `parquet:"f"`
		G float32  `parquet:"g"`
	}
	var records []record
	var expected content
	expected.Columns, expected.Labels = []string{"f", "e", "d", "c", "b", "a"}, labels{}
	for i := range 25_000 { // more than one batch
		n := i*7919%1009 - 500
		r := record{float64(n) / 3, float32(n) / 4, new(int64(n)), new(float64(n % 9)), int32(n % 5), new(uint32(n + 500)), float32(n) / 10}
		switch {
		case i%11 == 0:
			r.C = nil
		case i%13 == 0, i/1000 == 7: // some pages have only nulls
			r.D, r.F = nil, nil
		default:
			expected.Values = append(expected.Values, []float64{float64(*r.F), float64(r.E), *r.D, float64(*r.C), float64(r.B), r.A})
			expected.Labels["g"] = append(expected.Labels["g"], fmt.Sprint(r.G))
		}
		records = append(records, r)
	}
	data := encodeParquet(records, parquet.MaxRowsPerRowGroup(9000), parquet.PageBufferSize(1000))
	actual, _ := readFileAndPipe(t, "x.parquet", data, options{Missing: "drop", Columns: expected.Columns})
	assertEqual(t, "table", actual, expected)
}
