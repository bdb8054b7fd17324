package kernel

import (
	"strings"
	"unsafe"
)

// hugePageBytes is the smallest allocation that requests transparent huge pages, which make its
// first-touch page faults about ten times cheaper.
const hugePageBytes = 2 << 20

// Make returns n zeros.
func Make[T any](n int) []T {
	data := make([]T, n)
	if bytes := n * int(unsafe.Sizeof(data[0])); bytes >= hugePageBytes {
		preferHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&data[0])), bytes))
	}
	return data
}

// MakeUninitialized is Make for elements that are all about to be overwritten: it may leave them arbitrary,
// which saves a pass over the memory.
func MakeUninitialized[T Float | int32](n int) []T {
	const minBytes = 64 << 10 // such an allocation is aligned to a page
	bytes := n * int(unsafe.Sizeof(T(0)))
	if bytes < minBytes {
		return make([]T, n)
	}
	var builder strings.Builder // its Grow is the standard library's only allocation that is neither cleared nor filled
	builder.Grow(bytes)
	builder.WriteByte(0)
	start := unsafe.StringData(builder.String())
	if bytes >= hugePageBytes {
		preferHugePages(unsafe.Slice(start, bytes))
	}
	return unsafe.Slice((*T)(unsafe.Pointer(start)), n)
}
