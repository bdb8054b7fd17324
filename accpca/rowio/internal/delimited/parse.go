package delimited

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
	"github.com/accpca/toolkit/accpca/rowio/internal/text"
)

// A column's destination is its index among the variables, or one of these negative values.
const (
	noDestination = -1 - iota
	weightDestination
	firstLabelDestination // Label i has the destination firstLabelDestination − i.
)

// parser converts chunks to batches. It is immutable and shared by the workers.
type parser struct {
	*table
	plan         *schema.Plan
	dialect      Dialect
	decimalMark  byte
	destinations []int32
	runLengths   []int32 // by column: how many columns from it on are consecutive variables
}

func newParser(t *table, plan *schema.Plan) *parser {
	p := &parser{t, plan, Dialect{t.Separator, t.HasBackslashEscapes}, cmp.Or(t.Decimal, '.'), slices.Repeat([]int32{noDestination}, t.Width), make([]int32, t.Width)}
	if p.decimalMark == t.Separator {
		p.decimalMark = 0xff // Never occurs in UTF-8. Decimal commas are then quoted, and take the slow path.
	}
	for i, column := range plan.Variables {
		p.destinations[column] = int32(i)
	}
	for i, column := range plan.Labels {
		p.destinations[column] = firstLabelDestination - int32(i)
	}
	if plan.Weight >= 0 {
		p.destinations[plan.Weight] = weightDestination
	}
	for column, destination := range slices.Backward(p.destinations) {
		if destination < 0 {
			continue
		}
		if p.runLengths[column] = 1; column+1 < t.Width && p.destinations[column+1] == destination+1 {
			p.runLengths[column] += p.runLengths[column+1]
		}
	}
	return p
}

func (p *parser) parse(chunk text.Chunk, batch *schema.Batch) error {
	batch.Reset(p.plan)
	width := len(p.plan.Variables)
	for offset := 0; offset < len(chunk.Text); {
		if next := p.dialect.skipBlankLine(chunk.Text, offset); next > offset {
			offset = next
			continue
		}
		if first := chunk.Text[offset]; first == '#' || first == '!' {
			if next := p.skipComment(chunk.Text, offset); next > offset {
				offset = next
				continue
			}
		}
		batch.Values = slices.Grow(batch.Values, width)[:len(batch.Values)+width]
		next, column, err := p.parseRow(chunk.Text, offset, batch.Values[len(batch.Values)-width:], batch)
		if err != nil {
			return p.newRecordError(chunk, offset, column, err)
		}
		offset = next
		batch.Rows++
	}
	return nil
}

// skipComment returns the offset after the record at offset if that is a comment, and otherwise offset.
// Where labels start with '#', a row with the wrong number of fields is an error and not a comment.
func (p *parser) skipComment(chunkText []byte, offset int) int {
	cells, next, err := p.dialect.Split(nil, chunkText, offset)
	if err != nil {
		return offset
	}
	r := record{cells: cells, text: chunkText[offset:next]}
	if !r.isCommentLine(p.Width) || p.hasHashLabels && !r.hasNoDataCells() && !bytes.HasPrefix(r.text, []byte("# ")) {
		return offset
	}
	return next
}

// parseRow parses the record at chunkText[offset:]. It returns the offset of the next record, or an error and
// its column.
func (p *parser) parseRow(chunkText []byte, offset int, values []float64, batch *schema.Batch) (next, column int, err error) {
	delimiter, last := p.dialect.Separator, len(p.destinations)-1
	for column := 0; column <= last; column++ {
		if runLength := int(p.runLengths[column]); runLength > 0 {
			syntax := text.FieldSyntax{Separator: delimiter, DecimalMark: p.decimalMark, LastTerminators: [2]byte{delimiter, delimiter}}
			if column+runLength > last {
				syntax.LastTerminators = [2]byte{'\n', '\r'} // The LF of a CRLF is then skipped as a blank line.
			}
			var count int
			count, offset = text.ParseFields(values[p.destinations[column]:][:runLength], chunkText, offset, syntax)
			if column += count; column > last {
				return offset, 0, nil
			}
			if count == runLength {
				column-- // The next column may start another run.
				continue
			}
		}
		if delimiter == ' ' && chunkText[p.dialect.skipPadding(chunkText, offset)] == '\n' {
			return 0, column, errFieldCount
		}
		cell, end, err := p.dialect.readField(chunkText, offset)
		if err == nil {
			err = p.storeCell(cell, p.destinations[column], values, batch)
		}
		if err == nil && chunkText[end] == '\n' && column < last {
			err = errFieldCount
		}
		if err != nil {
			return 0, column, err
		}
		offset = end + 1
	}
	if chunkText[offset-1] == '\n' {
		return offset, 0, nil
	}
	if next = p.dialect.skipBlankLine(chunkText, offset); next == offset {
		return 0, last, errFieldCount
	}
	return next, 0, nil
}

// storeCell is the slow path: it handles every field that is not an unquoted plain number.
func (p *parser) storeCell(cell []byte, destination int32, values []float64, batch *schema.Batch) error {
	if destination == noDestination {
		return nil
	}
	if destination <= firstLabelDestination {
		cell = text.UnescapeFormula(cell)
		labels := &batch.Labels[firstLabelDestination-destination]
		if n := len(*labels); n > 0 && (*labels)[n-1] == string(cell) {
			*labels = append(*labels, (*labels)[n-1])
		} else if *labels = append(*labels, string(cell)); !utf8.Valid(cell) {
			return errEncoding
		}
		return nil
	}
	v, ok := text.ParseNumber(cell, p.Decimal)
	switch {
	case ok:
	case !text.IsMissing(cell) && !slices.Contains(p.options.NAValues, string(cell)):
		return errNotNumber
	case !p.plan.AllowMissing:
		return errMissing
	default:
		v = math.NaN()
	}
	if destination == weightDestination {
		batch.Weights = append(batch.Weights, v)
	} else {
		values[destination] = v
	}
	return nil
}
