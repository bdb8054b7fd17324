package parquetio

import (
	"errors"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
)

// numbers is a queue of values in one of two precisions.
type numbers struct {
	float64s []float64
	float32s []float32
}

func (q *numbers) count() int { return len(q.float64s) + len(q.float32s) }

// moveTo fills dst with the first values, and removes them.
func (q *numbers) moveTo(dst []float64) {
	if q.float32s != nil {
		schema.ConvertFloats(dst, q.float32s[:len(dst)])
		q.float32s = q.float32s[len(dst):]
	} else {
		q.float64s = q.float64s[copy(dst, q.float64s[:len(dst)]):]
	}
}

// decodeNumbers returns a page's values, with NaN for a null. The result shares the memory of the page or of
// buffer, which it may replace by a longer one. It panics if a corrupt page has too few values.
func decodeNumbers(page parquet.Page, column *leaf, buffer *[]float64) (numbers, error) {
	t := column.Type()
	decodeValue := newNumberDecoder(t)
	if decodeValue == nil {
		return numbers{}, errors.New("it does not hold numbers")
	}
	data, dictionary, count := page.Data(), page.Dictionary(), int(page.NumValues())
	nullCount := int(page.NumNulls())
	switch isPlain := dictionary == nil && nullCount == 0; {
	case isPlain && t.Kind() == parquet.Double:
		return numbers{float64s: slices.Clip(data.Double())[:count]}, nil
	case isPlain && t.Kind() == parquet.Float:
		return numbers{float32s: slices.Clip(data.Float())[:count]}, nil
	}
	*buffer = slices.Grow((*buffer)[:0], count)
	values := (*buffer)[:count-nullCount]
	var indices []int32
	if dictionary != nil && len(values) > 0 {
		indices, data = data.Int32(), dictionary.Page().Data()
	}
	switch isSigned := isInteger(t) && !isUnsigned(t); {
	case len(values) == 0:
	case t.Kind() == parquet.Double:
		convertValues(values, data.Double(), indices)
	case t.Kind() == parquet.Float:
		convertValues(values, data.Float(), indices)
	case t.Kind() == parquet.Int64 && isSigned:
		convertValues(values, data.Int64(), indices)
	case t.Kind() == parquet.Int32 && isSigned:
		convertValues(values, data.Int32(), indices)
	default:
		values = values[:0]
		err := forEachValue(page, func(v parquet.Value) {
			if !v.IsNull() {
				values = append(values, decodeValue(v))
			}
		})
		if err != nil {
			return numbers{}, err
		}
	}
	if nullCount > 0 {
		values = insertNulls(values, page.DefinitionLevels(), byte(column.MaxDefinitionLevel()))
	}
	return numbers{float64s: values}, nil
}

// convertValues fills dst with the values at the indices, or with the first values if indices is nil.
func convertValues[T float32 | float64 | int32 | int64](dst []float64, values []T, indices []int32) {
	if indices == nil {
		for i, v := range slices.Clip(values)[:len(dst)] {
			dst[i] = float64(v)
		}
		return
	}
	for i, index := range slices.Clip(indices)[:len(dst)] {
		dst[i] = float64(values[index])
	}
}

// insertNulls extends values in place by a NaN for each definition level below maxLevel.
func insertNulls(values []float64, levels []byte, maxLevel byte) []float64 {
	remaining := len(values)
	values = values[:len(levels)]
	for i, level := range slices.Backward(levels) {
		if level == maxLevel {
			remaining--
			values[i] = values[remaining]
		} else {
			values[i] = math.NaN()
		}
	}
	return values
}
