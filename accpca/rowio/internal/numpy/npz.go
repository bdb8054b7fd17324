package numpy

import (
	"archive/zip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/accpca/toolkit/accpca/internal/kernel"
	"github.com/accpca/toolkit/accpca/internal/npy"
	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/rowio/internal/input"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
	"github.com/accpca/toolkit/accpca/rows"
)

// archive holds the members of an npz file by array name.
type archive struct {
	ctx     context.Context
	members map[string]*zip.File
	size    int64
	workers int
}

// OpenArchive reads the sparse matrix in an npz file, or the array that o.Array names, or else its only matrix.
func OpenArchive(ctx context.Context, in *input.Input, o schema.Options) (*schema.Source, error) {
	zipReader, err := zip.NewReader(in.Section(), in.Size())
	if err != nil {
		return nil, fmt.Errorf("the npz file is corrupt or truncated: %w", err)
	}
	zipReader.RegisterDecompressor(zip.Deflate, flate.NewReader)
	a := archive{ctx, map[string]*zip.File{}, in.Size(), o.Workers}
	for _, member := range zipReader.File {
		if name, isArray := strings.CutSuffix(member.Name, ".npy"); isArray {
			a.members[name] = member
		}
	}
	if o.Array == "" && a.members["format"] != nil && a.members["shape"] != nil && a.members["data"] != nil {
		x, err := a.readSparse()
		if err != nil {
			return nil, err
		}
		return schema.NewMatrixSource(x), nil
	}
	name, err := a.selectArrayName(o.Array)
	if err != nil {
		return nil, err
	}
	x, err := a.readMatrix(name)
	if err != nil {
		return nil, err
	}
	return schema.NewMatrixSource(x), nil
}

// selectArrayName returns the requested name, or else that of the only array or the only matrix.
func (a archive) selectArrayName(name string) (string, error) {
	names := slices.Sorted(maps.Keys(a.members))
	switch {
	case len(names) == 0:
		return "", errors.New("this zip file holds no NumPy arrays; extract it")
	case a.members[name] != nil:
		return name, nil
	case name != "":
		return "", fmt.Errorf("there is no array %q among %q", name, names)
	case len(names) == 1:
		return names[0], nil
	}
	matrices := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		header, r, err := a.openMember(name)
		if err != nil {
			return false // Keep it: the corrupt array may be the intended one.
		}
		r.Close()
		return len(header.Shape) < 2
	})
	if len(matrices) != 1 {
		return "", option.Errorf("it has the arrays %q; choose one with %v", names, option.Array)
	}
	return matrices[0], nil
}

func (a archive) openMember(name string) (npy.Header, io.ReadCloser, error) {
	member := a.members[name]
	if member == nil {
		return npy.Header{}, nil, errors.New("it is missing")
	}
	maxBytes := min(member.CompressedSize64, uint64(a.size))
	if member.Method != zip.Store {
		maxBytes *= input.MaxCompressionRatio
	}
	if member.UncompressedSize64 > maxBytes {
		return npy.Header{}, nil, fmt.Errorf("the archive declares %d bytes, more than it can hold", member.UncompressedSize64)
	}
	r, err := member.Open()
	if err != nil {
		return npy.Header{}, nil, err
	}
	header, err := npy.ReadHeader(r)
	if err != nil {
		r.Close()
	}
	return header, r, err
}

// useArray calls read with a member's data, and then reads to its end, which verifies its checksum.
func (a archive) useArray(name string, read func(rows.Layout, io.Reader) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("array %q: %w", name, err)
		}
	}()
	header, r, err := a.openMember(name)
	if err != nil {
		return err
	}
	defer r.Close()
	layout, err := newLayout(header, int64(a.members[name].UncompressedSize64))
	if err == nil {
		err = read(layout, r)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	return err
}

// readFull fills data, unless the context is canceled.
func (a archive) readFull(r io.Reader, data []byte) error {
	const chunkBytes = 4 << 20 // read between checks for cancellation
	for chunk := range slices.Chunk(data, chunkBytes) {
		if _, err := io.ReadFull(r, chunk); err != nil || a.ctx.Err() != nil {
			return errors.Join(a.ctx.Err(), err)
		}
	}
	return nil
}

// readMatrix reads a member as it is stored.
func (a archive) readMatrix(name string) (x *rows.Mapped, err error) {
	err = a.useArray(name, func(layout rows.Layout, r io.Reader) error {
		size := layout.Rows * layout.Cols * layout.Element.Size()
		if err := input.CheckAllocation(int64(size), 1); err != nil {
			return fmt.Errorf("%w; an npy file of any size is memory-mapped", err)
		}
		data := kernel.Make[byte](size)
		if err := a.readFull(r, data); err != nil {
			return err
		}
		x, err = rows.NewMapped(data, layout, nil)
		return err
	})
	return x, err
}

// readVector reads a member into *numbers. For an integer type, they must be valid indices.
func readVector[T int | int32 | float64](a archive, name string, numbers *[]T) error {
	return a.useArray(name, func(layout rows.Layout, r io.Reader) error {
		const chunkLength = 2048
		count := layout.Rows * layout.Cols
		if err := input.CheckAllocation(int64(count), 8); err != nil {
			return err
		}
		*numbers = kernel.Make[T](count)
		stored, decoded := make([]byte, chunkLength*layout.Element.Size()), make([]float64, chunkLength)
		for chunk := range slices.Chunk(*numbers, chunkLength) {
			err := a.readFull(r, stored[:len(chunk)*layout.Element.Size()])
			if err == nil {
				err = decodeChunk(chunk, stored, layout, decoded[:len(chunk)])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// decodeChunk fills dst from the stored elements, through a buffer of the same length.
func decodeChunk[T int | int32 | float64](dst []T, stored []byte, layout rows.Layout, buffer []float64) error {
	maxIndex := float64(min(1<<53, math.MaxInt))
	switch dst := any(dst).(type) {
	case []float64:
		layout.Decode(dst, stored, 0, 1)
		return nil
	case []int32:
		if layout.Element == rows.Int32 && !layout.BigEndian && copyIndices(dst, stored) {
			return nil
		}
		maxIndex = math.MaxInt32
	}
	layout.Decode(buffer, stored, 0, 1)
	for i, v := range buffer {
		if dst[i] = T(v); v < 0 || v > maxIndex || float64(dst[i]) != v {
			return fmt.Errorf("it has %v, which is not an index", v)
		}
	}
	return nil
}

// copyIndices fills dst from little-endian bytes, and reports whether no value is negative.
func copyIndices(dst []int32, stored []byte) bool {
	var union int32
	for i := range dst {
		dst[i] = int32(binary.LittleEndian.Uint32(stored[4*i : 4*i+4]))
		union |= dst[i]
	}
	return union >= 0
}
