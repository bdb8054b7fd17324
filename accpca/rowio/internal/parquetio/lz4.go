package parquetio

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/accpca/toolkit/accpca/rowio/internal/input"
	"github.com/accpca/toolkit/accpca/rowio/internal/parquetfile"
)

var errCorruptLZ4 = errors.New("an LZ4 page is malformed")

// usesHadoopLZ4 reports whether all columns have the codec that Spark writes for compression=lz4, which
// the Parquet library lacks.
func usesHadoopLZ4(file *parquet.File) bool {
	groups := file.Metadata().RowGroups
	return len(groups) > 0 && !slices.ContainsFunc(groups, func(group format.RowGroup) bool {
		return slices.ContainsFunc(group.Columns, func(chunk format.ColumnChunk) bool { return chunk.MetaData.Codec != format.Lz4 })
	})
}

// decompressFile returns an uncompressed copy of such a file. It modifies the metadata of file.
func decompressFile(file *parquet.File) (*input.Input, error) {
	data, metadata, remainingBytes := []byte(parquetfile.Magic), file.Metadata(), file.Size()
	for _, group := range metadata.RowGroups {
		for i := range group.Columns {
			chunk, start := &group.Columns[i].MetaData, int64(len(data))
			if remainingBytes -= chunk.TotalCompressedSize; remainingBytes < 0 || chunk.TotalCompressedSize < 0 {
				return nil, errCorruptLZ4 // The chunks overlap.
			}
			var err error
			if data, err = appendDecompressedChunk(data, file, chunk); err != nil {
				return nil, err
			}
			chunk.Codec, chunk.DictionaryPageOffset, chunk.DataPageOffset, chunk.TotalCompressedSize = format.Uncompressed, 0, start, int64(len(data))-start
		}
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), metadata)
	data = binary.LittleEndian.AppendUint32(append(data, footer...), uint32(len(footer)))
	return input.FromBytes(append(data, parquetfile.Magic...)), err
}

func appendDecompressedChunk(data []byte, file *parquet.File, chunk *format.ColumnMetaData) ([]byte, error) {
	const maxCompressionRatio = 256
	if err := checkPages(file, chunk); err != nil {
		return nil, err
	}
	offset := cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset)
	for end := offset + chunk.TotalCompressedSize; offset < end; {
		var header format.PageHeader
		length, err := decodeThriftHeader(io.NewSectionReader(file, offset, end-offset), &header)
		if err != nil {
			return nil, err
		}
		stored, size := make([]byte, header.CompressedPageSize), int(header.UncompressedPageSize)
		if _, err := file.ReadAt(stored, offset+length); err != nil || size < 0 || size > maxCompressionRatio*len(stored) {
			return nil, errCorruptLZ4
		}
		if err := input.CheckAllocation(int64(len(data)+size), 2); err != nil {
			return nil, err
		}
		page, plainBytes := make([]byte, size), 0
		if v2 := header.DataPageHeaderV2; v2.Valid { // Its levels are never compressed, and its values need not be.
			if plainBytes = int(v2.V.DefinitionLevelsByteLength + v2.V.RepetitionLevelsByteLength); v2.V.IsCompressed.Valid && !v2.V.IsCompressed.V {
				plainBytes = size
			}
		}
		if copy(page, stored[:plainBytes]); !decompressPage(page[plainBytes:], stored[plainBytes:]) {
			return nil, errCorruptLZ4
		}
		header.CompressedPageSize, header.CRC = header.UncompressedPageSize, 0
		encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
		if err != nil {
			return nil, err
		}
		data, offset = append(append(data, encoded...), page...), offset+length+int64(len(stored))
	}
	return data, nil
}

// decompressPage fills page. In Hadoop's framing, a group is its decompressed size and then blocks that each
// follow their compressed size, both as big-endian uint32. Some writers store one bare block instead.
func decompressPage(page, stored []byte) bool {
	const sizeBytes = 4
	filled, groupEnd := 0, 0
	for rest := stored; len(rest) >= sizeBytes; {
		size := int(binary.BigEndian.Uint32(rest))
		if rest = rest[sizeBytes:]; filled == groupEnd {
			groupEnd += size
			continue
		}
		if size < 0 || size > len(rest) {
			break
		}
		n, err := lz4.UncompressBlock(rest[:size], page[filled:])
		if err != nil {
			break
		}
		filled, rest = filled+n, rest[size:]
	}
	if filled == len(page) {
		return true
	}
	n, err := lz4.UncompressBlock(stored, page)
	return err == nil && n == len(page)
}
