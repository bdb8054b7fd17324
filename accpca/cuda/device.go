package cuda

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/accpca/toolkit/accpca/internal/memory"
)

var (
	// ErrUnavailable is wrapped by the error for a missing driver, library or device.
	ErrUnavailable = errors.New("no CUDA device is available")
	// ErrClosed is returned by a fit on a device that has been closed.
	ErrClosed = errors.New("the CUDA device is closed")
)

//go:embed load_panel.ptx
var loadPanelSource string

// bufferSizes bounds the device's buffers. The panel does not depend on the free memory, so neither do the results.
type bufferSizes struct {
	stagingBytes int // of each pinned host buffer
	panelEntries int // of the float64 panel
	// maxResidentFraction of the memory that is free beside the panel may hold the rows. The rest is for sums and the eigensolver.
	maxResidentFraction float64
}

var defaultBufferSizes = bufferSizes{stagingBytes: 32 << 20, panelEntries: 1 << 26, maxResidentFraction: 0.75}

// Device is an open GPU. Pass it to accpca's Method.UseDevice. It is safe for concurrent use, and runs one
// operation at a time.
type Device struct {
	*api
	bufferSizes
	name string

	mutex    sync.Mutex
	isClosed bool
	cleanups []func() // undo OpenDevice, in reverse order
	err      error    // the first failure of the current operation

	context, loadPanel, blas, solver handle
	computeStream, copyStream        handle
	event                            handle // orders one stream after the other
	staging                          [stagingBufferCount]stagingBuffer
	nextStaging                      int
}

// OpenDevice opens the GPU with the given index, counting from 0, and initialises its libraries.
func OpenDevice(index int) (*Device, error) {
	return openDevice(index, systemLibraries, defaultBufferSizes)
}

func openDevice(index int, libraries libraryNames, sizes bufferSizes) (*Device, error) {
	api, err := loadAPI(libraries)
	if err != nil {
		return nil, err
	}
	d := &Device{api: api, bufferSizes: sizes}
	if err := d.retainContext(index); err != nil {
		return nil, err
	}
	if err := d.run(context.Background(), d.createResources); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Device) retainContext(index int) error {
	var count, device int32
	if code := d.cuInit(0); code != statusNoDevice {
		d.check("cuInit", code)
		d.check("cuDeviceGetCount", d.cuDeviceGetCount(&count))
	}
	if d.err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, d.err)
	}
	if index < 0 || index >= int(count) {
		return fmt.Errorf("%w with index %d: the driver reports %d devices", ErrUnavailable, index, count)
	}
	name := make([]byte, 256)
	d.check("cuDeviceGet", d.cuDeviceGet(&device, int32(index)))
	d.check("cuDeviceGetName", d.cuDeviceGetName(&name[0], int32(len(name)), device))
	name, _, _ = bytes.Cut(name, []byte{0})
	if d.name = string(name); d.err == nil {
		d.create("cuDevicePrimaryCtxRetain", d.cuDevicePrimaryCtxRetain(&d.context, device), func() { d.cuDevicePrimaryCtxRelease(device) })
	}
	return d.err
}

func (d *Device) createResources() {
	var module handle
	if d.create("cuModuleLoadData", d.cuModuleLoadData(&module, loadPanelSource), func() { d.cuModuleUnload(module) }) {
		d.check("cuModuleGetFunction", d.cuModuleGetFunction(&d.loadPanel, module, "load_panel"))
	}
	for _, stream := range []*handle{&d.computeStream, &d.copyStream} {
		d.create("cuStreamCreate", d.cuStreamCreate(stream, streamNonBlocking), func() { d.cuStreamDestroy(*stream) })
	}
	d.createEvent(&d.event)
	for i := range d.staging {
		var pointer unsafe.Pointer
		if d.create("cuMemHostAlloc", d.cuMemHostAlloc(&pointer, uint64(d.stagingBytes), 0), func() { d.cuMemFreeHost(pointer) }) {
			d.staging[i].data = unsafe.Slice((*byte)(pointer), d.stagingBytes)
		}
		d.createEvent(&d.staging[i].copied)
	}
	if d.create("cublasCreate", d.cublasCreate(&d.blas), func() { d.cublasDestroy(d.blas) }) {
		d.check("cublasSetStream", d.cublasSetStream(d.blas, d.computeStream))
	}
	if d.create("cusolverDnCreate", d.cusolverDnCreate(&d.solver), func() { d.cusolverDnDestroy(d.solver) }) {
		d.check("cusolverDnSetStream", d.cusolverDnSetStream(d.solver, d.computeStream))
	}
}

func (d *Device) createEvent(event *handle) {
	d.create("cuEventCreate", d.cuEventCreate(event, eventDisableTiming), func() { d.cuEventDestroy(*event) })
}

// create checks a call that creates a resource, and registers its cleanup if it succeeded.
func (d *Device) create(function string, code status, cleanup func()) bool {
	if d.check(function, code); code == 0 {
		d.cleanups = append(d.cleanups, cleanup)
	}
	return code == 0
}

// Name returns the model of the GPU, such as "NVIDIA H100 80GB HBM3".
func (d *Device) Name() string { return d.name }

// Close releases the device. It may be called more than once.
func (d *Device) Close() {
	_ = d.run(context.Background(), func() { // a failed context has nothing left to report
		for _, cleanup := range slices.Backward(d.cleanups) {
			cleanup()
		}
		d.isClosed = true
	})
}

// run calls operation with exclusive use of the device and with its context current, and returns the first
// error. Once there is an error, the device's methods do nothing, so an operation need not test each call.
func (d *Device) run(ctx context.Context, operation func()) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.isClosed {
		return ErrClosed
	}
	runtime.LockOSThread() // a context is current on one thread
	defer runtime.UnlockOSThread()
	d.err = ctx.Err()
	d.check("cuCtxSetCurrent", d.cuCtxSetCurrent(d.context))
	if operation(); d.err != nil && !d.isClosed {
		d.cuCtxSynchronize() // copies that are still queued must not outlive their buffers
	}
	return d.err
}

// fail records err unless there is an earlier error.
func (d *Device) fail(err error) { d.err = cmp.Or(d.err, err) }

func (d *Device) check(function string, code status) {
	if code == 0 || d.err != nil {
		return
	}
	d.err = fmt.Errorf("the CUDA function %s failed with status %d", function, code)
}

// buffer is device memory that grows on demand.
type buffer struct {
	pointer   devicePtr
	byteCount int
}

// reserve returns the buffer's memory, with capacity for byteCount bytes. Growing it discards its contents.
func (d *Device) reserve(b *buffer, byteCount int) devicePtr {
	if d.err != nil || byteCount <= b.byteCount {
		return b.pointer
	}
	d.free(b)
	code := d.cuMemAlloc(&b.pointer, uint64(byteCount))
	if code == statusOutOfMemory {
		d.fail(fmt.Errorf("%w on %s: %d MB more are required and %d MB are free", memory.ErrInsufficient, d.name, byteCount/1e6, d.readFreeBytes()/1e6))
	}
	if d.check("cuMemAlloc", code); code == 0 {
		b.byteCount = byteCount
	}
	return b.pointer
}

func (d *Device) free(buffers ...*buffer) {
	for _, b := range buffers {
		if b.byteCount > 0 {
			d.check("cuCtxSynchronize", d.cuCtxSynchronize())
			d.check("cuMemFree", d.cuMemFree(b.pointer))
		}
		*b = buffer{}
	}
}

func (d *Device) readFreeBytes() int {
	var free, total uint64
	d.check("cuMemGetInfo", d.cuMemGetInfo(&free, &total))
	return int(free)
}
