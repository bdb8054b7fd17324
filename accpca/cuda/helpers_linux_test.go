package cuda

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/ebitengine/purego"
)

// smallBuffers make a few hundred rows span several panels and staging buffers.
var smallBuffers = bufferSizes{stagingBytes: 4000, panelEntries: 3000}

// standIn is the library that testdata/stand_in.c compiles to.
type standIn struct {
	libraries      libraryNames
	configure      func(deviceCount int32, memoryBytes uint64)
	countResources func() int32
}

var buildStandIn = sync.OnceValues(func() (*standIn, error) {
	directory, err := os.MkdirTemp("", "accpca-cuda")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(directory) // a loaded library stays available under its path
	path := []string{filepath.Join(directory, "libstandin.so")}
	if output, err := exec.Command("cc", "-O2", "-shared", "-fPIC", "-o", path[0], "testdata/stand_in.c", "-lm").CombinedOutput(); err != nil {
		return nil, errors.Join(err, errors.New(string(output)))
	}
	library, err := openLibrary(path[0])
	if err != nil {
		return nil, err
	}
	s := &standIn{libraries: libraryNames{path, path, path}}
	purego.RegisterLibFunc(&s.configure, library, "stand_in_configure")
	purego.RegisterLibFunc(&s.countResources, library, "stand_in_count_resources")
	return s, nil
})

// loadStandIn returns the stand-in with one device of the given memory, and checks at the end of the test
// that all its resources have been freed.
func loadStandIn(t *testing.T, memoryBytes uint64) *standIn {
	t.Helper()
	s, err := buildStandIn()
	if errors.Is(err, exec.ErrNotFound) && os.Getenv("CI") == "" {
		t.Skip("the stand-in library needs a C compiler")
	} else if err != nil {
		t.Fatal(err)
	}
	s.configure(1, memoryBytes)
	t.Cleanup(func() {
		if count := s.countResources(); count != 0 {
			t.Errorf("%d resources were not freed", count)
		}
	})
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// openHardware returns the first GPU, or skips the test if there is none.
func openHardware(t *testing.T, sizes bufferSizes) *Device {
	t.Helper()
	device, err := openDevice(0, systemLibraries, sizes)
	if errors.Is(err, ErrUnavailable) {
		t.Skip(err)
	}
	t.Cleanup(must(device, err).Close)
	return device
}

// forEachDevice runs a test on the stand-in and, if there is one, on a GPU. On each, the rows are resident
// in one subtest, and are uploaded for every operation in another.
func forEachDevice(t *testing.T, test func(t *testing.T, device *Device)) {
	for _, residency := range []struct {
		name     string
		fraction float64
	}{{"resident", defaultBufferSizes.maxResidentFraction}, {"streamed", 0}} {
		sizes := smallBuffers
		sizes.maxResidentFraction = residency.fraction
		t.Run("stand-in/"+residency.name, func(t *testing.T) {
			s := loadStandIn(t, 1<<30)
			device := must(openDevice(0, s.libraries, sizes))
			defer device.Close()
			resourceCount := s.countResources()
			if test(t, device); s.countResources() != resourceCount {
				t.Errorf("%d buffers outlived their fits", s.countResources()-resourceCount)
			}
		})
		t.Run("hardware/"+residency.name, func(t *testing.T) {
			test(t, openHardware(t, sizes))
		})
	}
}
