package parquetio

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/accpca/toolkit/accpca/rowio/internal/input"
	"github.com/accpca/toolkit/accpca/rowio/internal/parquetfile"
)

// recoverFromPanic converts a panic to an error. The Parquet library panics on some corrupt files.
func recoverFromPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the Parquet file is corrupt: %v", cause)
	}
}

// openFile validates the sizes in the footer before the library allocates them. Running out of memory
// cannot be recovered from; TestParquetOverstatedSizesAreNotAllocated has such files.
func openFile(r *io.SectionReader) (*parquet.File, error) {
	const trailerBytes = 8 // the length of the footer, then the magic
	var tail [trailerBytes]byte
	_, err := r.ReadAt(tail[:], r.Size()-trailerBytes)
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	if err != nil || string(tail[4:]) != parquetfile.Magic || length > r.Size()-trailerBytes-int64(len(parquetfile.Magic)) {
		return nil, errors.New("it does not end in a footer")
	}
	if _, err := decodeThriftHeader(io.NewSectionReader(r, r.Size()-trailerBytes-length, length), new(struct{})); err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(r, r.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	var rowCount int64
	for _, group := range file.Metadata().RowGroups {
		rowCount += group.NumRows
		for _, chunk := range group.Columns {
			if meta := chunk.MetaData; meta.TotalCompressedSize > r.Size() || meta.NumValues < group.NumRows || group.NumRows < 0 {
				return nil, errors.New("its footer declares more than it holds")
			}
		}
	}
	if rowCount != file.NumRows() {
		return nil, fmt.Errorf("its footer declares %d rows, and its row groups hold %d", file.NumRows(), rowCount)
	}
	return file, nil
}

// decodeThriftHeader decodes the fields of v from the Thrift struct at the start of r, and returns the struct's
// length. Skipping the other fields verifies their sizes without allocating them.
func decodeThriftHeader(r *io.SectionReader, v any) (int64, error) {
	buffered := bufio.NewReaderSize(r, 512)
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered)).Decode(v); err != nil {
		return 0, errors.New("a header declares more than the file holds, or is malformed")
	}
	read, err := r.Seek(0, io.SeekCurrent)
	return read - int64(buffered.Buffered()), err
}

// checkPages checks the sizes in the page headers of a column chunk.
func checkPages(file *parquet.File, chunk *format.ColumnMetaData) error {
	offset := cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset)
	for end := min(offset+chunk.TotalCompressedSize, file.Size()); offset < end; {
		var page struct {
			UncompressedSize int32 `thrift:"2"`
			CompressedSize   int32 `thrift:"3"`
		}
		length, err := decodeThriftHeader(io.NewSectionReader(file, offset, end-offset), &page)
		if offset += length + int64(page.CompressedSize); err != nil || page.CompressedSize < 0 || offset > end {
			return errors.New("the Parquet file is corrupt: a page declares more than the file holds, or is malformed")
		}
		if err := input.CheckAllocation(int64(page.UncompressedSize), 1); err != nil {
			return err
		}
	}
	return nil
}
