package parquetio

import (
	"encoding/hex"
	"errors"
	"io"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
	"github.com/accpca/toolkit/accpca/rows"
)

// leaf is a column whose type keeps the logical type FLOAT16, which the library drops.
type leaf struct {
	*parquet.Column // nil for a label that the file does not store
	name            string
	kind            schema.Kind
	isFloat16       bool
	unit            string  // as in [declaration]
	constant        string  // the value of a label that is not stored
	vector          []*leaf // the leaves of vectorFields, if this is a vector
}

func (t *table) newLeaf(column *parquet.Column) *leaf {
	return &leaf{Column: column, name: strings.Join(column.Path(), "."), isFloat16: t.isFloat16Leaf[column.Index()]}
}

func (l *leaf) Type() parquet.Type {
	if l.isFloat16 {
		return float16Type{l.Column.Type()}
	}
	return l.Column.Type()
}

type float16Type struct{ parquet.Type }

func (float16Type) LogicalType() *format.LogicalType {
	return &format.LogicalType{Value: new(format.Float16Type)}
}

func findFloat16Leaves(file *parquet.File) map[int]bool {
	isFloat16Leaf := map[int]bool{}
	for _, element := range file.Metadata().Schema {
		if element.Type.Valid {
			_, isFloat16 := element.LogicalType.Value.(*format.Float16Type)
			isFloat16Leaf[len(isFloat16Leaf)] = isFloat16
		}
	}
	return isFloat16Leaf
}

// logicalType returns the logical type annotation, or nil.
func logicalType(t parquet.Type) format.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

func isNullType(t parquet.Type) bool {
	_, isNull := logicalType(t).(*format.NullType)
	return isNull
}

func isInteger(t parquet.Type) bool {
	_, isAnnotated := logicalType(t).(*format.IntType)
	return isAnnotated || logicalType(t) == nil && (t.Kind() == parquet.Int32 || t.Kind() == parquet.Int64)
}

func isUnsigned(t parquet.Type) bool {
	integer, isAnnotated := logicalType(t).(*format.IntType)
	return isAnnotated && !integer.IsSigned
}

func fitsFloat32(t parquet.Type) bool {
	_, isFloat16 := logicalType(t).(*format.Float16Type)
	return isFloat16 || t.Kind() == parquet.Float
}

func toInt64(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func toUint64(v parquet.Value) uint64 {
	if v.Kind() == parquet.Int32 {
		return uint64(v.Uint32())
	}
	return v.Uint64()
}

// newNumberDecoder returns a function that converts a value to float64, or nil if the type is not numeric.
func newNumberDecoder(t parquet.Type) func(parquet.Value) float64 {
	decimal, isDecimal := logicalType(t).(*format.DecimalType)
	switch {
	case isNullType(t):
		return func(parquet.Value) float64 { return math.NaN() }
	case isDecimal:
		scale := math.Pow10(int(decimal.Scale))
		return func(v parquet.Value) float64 { return decodeUnscaledDecimal(v) / scale }
	case isUnsigned(t):
		return func(v parquet.Value) float64 { return float64(toUint64(v)) }
	case isInteger(t):
		return func(v parquet.Value) float64 { return float64(toInt64(v)) }
	case t.Kind() == parquet.Double:
		return parquet.Value.Double
	case t.Kind() == parquet.Float:
		return func(v parquet.Value) float64 { return float64(v.Float()) }
	case fitsFloat32(t):
		return func(v parquet.Value) float64 {
			var one [1]float64
			rows.Layout{Element: rows.Float16}.Decode(one[:], v.ByteArray(), 0, 1)
			return one[0]
		}
	}
	return nil
}

// decodeUnscaledDecimal returns the unscaled integer of a decimal, stored as an integer or in big-endian two's
// complement.
func decodeUnscaledDecimal(v parquet.Value) float64 {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		return float64(toInt64(v))
	}
	bytes := v.ByteArray()
	n := new(big.Int).SetBytes(bytes)
	if len(bytes) > 0 && bytes[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))))
	}
	digits, _ := n.Float64()
	return digits
}

// newLabelFormatter returns a function that formats a value as a label.
func newLabelFormatter(l *leaf) func(parquet.Value) string {
	t := l.Type()
	formatValue, number := parquet.Value.String, newNumberDecoder(t)
	switch logical := logicalType(t).(type) {
	case *format.DateType:
		formatValue = func(v parquet.Value) string { return time.Unix(86400*toInt64(v), 0).UTC().Format(time.DateOnly) }
	case *format.TimestampType:
		formatValue = newTimeFormatter(logical.Unit.Value.Duration(), time.DateTime)
	case *format.TimeType:
		formatValue = newTimeFormatter(logical.Unit.Value.Duration(), time.TimeOnly)
	case *format.UUIDType:
		formatValue = func(v parquet.Value) string { return hex.EncodeToString(v.ByteArray()) }
	default:
		switch formatInteger := newUnitFormatter(l.unit); {
		case formatInteger != nil && isInteger(t):
			formatValue = func(v parquet.Value) string { return formatInteger(toInt64(v)) }
		case t.Kind() == parquet.Int96:
			formatValue = formatInt96
		case isUnsigned(t):
			formatValue = func(v parquet.Value) string { return strconv.FormatUint(toUint64(v), 10) }
		case number != nil && !isInteger(t):
			formatValue = func(v parquet.Value) string { return schema.FormatLabel(number(v), fitsFloat32(t)) }
		}
	}
	return func(v parquet.Value) string {
		if v.IsNull() {
			return ""
		}
		return formatValue(v)
	}
}

// formatInt96 formats the timestamp of Spark and Impala: nanoseconds within the day, then a Julian day number.
func formatInt96(v parquet.Value) string {
	const unixEpochJulianDay, secondsPerDay = 2440588, 86400
	words := v.Int96()
	return time.Unix((int64(words[2])-unixEpochJulianDay)*secondsPerDay, int64(words[1])<<32|int64(words[0])).UTC().Format(time.DateTime + ".999999999")
}

func newTimeFormatter(unit time.Duration, layout string) func(parquet.Value) string {
	perSecond := int64(time.Second / unit)
	layout += ".999999999"
	return func(v parquet.Value) string {
		return time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*int64(unit)).UTC().Format(layout)
	}
}

func forEachValue(page parquet.Page, use func(parquet.Value)) error {
	values, buffer := page.Values(), make([]parquet.Value, 256)
	for {
		n, err := values.ReadValues(buffer)
		for _, v := range buffer[:n] {
			use(v)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || n == 0 {
			return errors.Join(err, io.ErrNoProgress)
		}
	}
}
