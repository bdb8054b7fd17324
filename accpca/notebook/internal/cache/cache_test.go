//go:build unix

package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/accpca/toolkit/accpca/rows"
)

// newCache returns the cache as a new process sees it.
func newCache(directory string, maxMiB int64) *Cache {
	return &Cache{Directory: directory, MaxBytes: maxMiB << 20, IdentifyBuild: func() (Digest, error) { return Digest{1}, nil }}
}

// assertHit memoizes a slice of the given length, and checks the result and whether it came from the cache.
func assertHit(t *testing.T, c *Cache, length int, expected bool) []float64 {
	t.Helper()
	isHit := true
	values := must(Memoize(c, []any{length}, func() ([]float64, error) {
		isHit = false
		return slices.Repeat([]float64{7}, length), nil
	}))
	if isHit != expected || len(values) != length || slices.Min(values) != 7 || slices.Max(values) != 7 {
		t.Errorf("length %d: hit is %v, expected %v; the result has %d values from %v to %v", length, isHit, expected, len(values), slices.Min(values), slices.Max(values))
	}
	return values
}

func listEntries(directory string) []string {
	return must(filepath.Glob(filepath.Join(directory, "*")))
}

func TestChangesToALoadedValueDoNotReachTheCache(t *testing.T) {
	for _, length := range []int{3, minMappedBytes / 8} {
		c := newCache(t.TempDir(), 64)
		assertHit(t, c, length, false)[0] = 1
		assertHit(t, c, length, true)[0] = 2
		assertHit(t, c, length, true)
	}
}

func TestEntriesArePrivate(t *testing.T) {
	directory := t.TempDir()
	assertNoError(t, os.Chmod(directory, 0o777))
	assertHit(t, newCache(directory, 1), 3, false)
	for path, expected := range map[string]fs.FileMode{directory: 0o700, listEntries(directory)[0]: 0o600} {
		if actual := must(os.Stat(path)).Mode().Perm(); actual != expected {
			t.Errorf("%s has the mode %v, expected %v", path, actual, expected)
		}
	}
	if os.Chown(directory, os.Geteuid()+1, -1) == nil { // only root can
		assertHit(t, newCache(directory, 1), 3, false)
	}
}

func TestCorruptEntriesAreRecomputed(t *testing.T) {
	c := newCache(t.TempDir(), 8)
	assertHit(t, c, 3, false)
	path := listEntries(c.Directory)[0]
	valid := must(os.ReadFile(path))
	for offset := range valid {
		flipped := slices.Clone(valid)
		flipped[offset] ^= 1
		for _, corrupt := range [][]byte{flipped, valid[:offset]} {
			assertNoError(t, os.WriteFile(path, corrupt, 0o600))
			assertHit(t, c, 3, false)
		}
	}
	assertHit(t, c, 3, true)
}

func TestAnotherBuildMisses(t *testing.T) {
	c := newCache(t.TempDir(), 8)
	assertHit(t, c, 3, false)
	c.IdentifyBuild = func() (Digest, error) { return Digest{2}, nil }
	assertHit(t, c, 3, false)
	assertHit(t, c, 3, true)
	c.IdentifyBuild = func() (Digest, error) { return Digest{2}, errors.New("unknown build") }
	assertHit(t, c, 3, false)
}

func TestFilesAreKeyedByContent(t *testing.T) {
	c, path := newCache(t.TempDir(), 8), filepath.Join(t.TempDir(), "data")
	writeFile := func(content string) { // with a fixed size and modification time
		assertNoError(t, errors.Join(os.WriteFile(path, []byte(content), 0o600), os.Chtimes(path, time.Time{}, time.Unix(1e9, 0))))
	}
	assertRead := func(expected string, beforeRead func()) {
		t.Helper()
		if actual := must(Memoize(c, []any{File(path)}, func() ([]byte, error) { beforeRead(); return os.ReadFile(path) })); string(actual) != expected {
			t.Errorf("the content is %q, expected %q", actual, expected)
		}
	}
	writeFile("a")
	assertRead("b", func() { writeFile("b") })
	for _, content := range []string{"a", "b"} {
		writeFile(content)
		assertRead(content, func() {})
		assertRead(content, func() { t.Error("the file is read again") })
	}
}

func TestResultsThatAreNotStored(t *testing.T) {
	c := newCache(t.TempDir(), 1)
	if partial, err := Memoize(c, nil, func() (int, error) { return 5, os.ErrClosed }); partial != 5 || !errors.Is(err, os.ErrClosed) {
		t.Errorf("a failed computation gives %v and %v", partial, err)
	}
	must(Memoize(c, nil, func() (*rows.Table, error) { return &rows.Table{Matrix: newMappedMatrix("abcd", false)}, nil }))
	must(Memoize(c, []any{func() {}}, func() (int, error) { return 5, nil }))
	assertHit(t, c, 1<<17, false) // just above the limit
	c.MinDuration = time.Hour
	assertHit(t, c, 3, false)
	if entries := listEntries(c.Directory); entries != nil {
		t.Errorf("the cache has the entries %q", entries)
	}
	assertHit(t, nil, 3, false)
	assertHit(t, newCache(filepath.Join(os.DevNull, "cache"), 1), 3, false)
}

func TestLeastRecentlyUsedEntriesAreEvicted(t *testing.T) {
	directory := t.TempDir()
	for _, call := range []struct {
		length int
		isHit  bool
	}{{1, false}, {2, false}, {1, true}, {3, false}, {1, true}, {2, false}} {
		assertHit(t, newCache(directory, 2), call.length, call.isHit)
		if entries := listEntries(directory); len(entries) > 2 {
			t.Fatalf("the cache has %d entries, expected at most 2", len(entries))
		}
	}
	for _, path := range listEntries(directory) {
		assertNoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-maxUnusedAge)))
	}
	assertHit(t, newCache(directory, 100), 4, false)
	if entries := listEntries(directory); len(entries) != 1 {
		t.Errorf("the cache has %d entries, expected only the new one", len(entries))
	}
}

func TestACellDoesNotEvictItsOwnEntries(t *testing.T) {
	directory := t.TempDir()
	for cellIndex := range 2 {
		c := newCache(directory, 2)
		for length := 1; length <= 3; length++ {
			assertHit(t, c, length, cellIndex > 0 && length <= 2)
		}
	}
}

func TestConcurrentProcessesAgree(t *testing.T) {
	directory := t.TempDir()
	var processes sync.WaitGroup
	for range 4 {
		processes.Go(func() {
			for i := range 30 {
				if actual := must(Memoize(newCache(directory, 3), []any{i % 5}, func() (int, error) { return i % 5, nil })); actual != i%5 {
					t.Errorf("the value is %d, expected %d", actual, i%5)
				}
			}
		})
	}
	processes.Wait()
}

func TestBuildDigest(t *testing.T) {
	compileTime := time.Now()
	hashEditedModule := func(edit func(fstest.MapFS, *debug.BuildInfo)) (Digest, error) {
		module := fstest.MapFS{"go.mod": {Data: []byte("require (\n\ta.org/blas v1.0.0\n\ta.org/csv v1.0.0\n)")}, "accpca/kernel/dot.s": {Data: []byte("RET")}}
		build := &debug.BuildInfo{GoVersion: "go1.26", Deps: []*debug.Module{{Path: "a.org/blas", Version: "v1.0.0"}}}
		edit(module, build)
		return hashModule(module, build, compileTime)
	}
	original := must(hashEditedModule(func(fstest.MapFS, *debug.BuildInfo) {}))
	for _, test := range []struct {
		name, expected string
		edit           func(fstest.MapFS, *debug.BuildInfo)
	}{
		{"source", "changed", func(m fstest.MapFS, _ *debug.BuildInfo) { m["accpca/kernel/dot.s"].Data = []byte("NOP") }},
		{"toolchain", "changed", func(_ fstest.MapFS, b *debug.BuildInfo) { b.GoVersion = "go1.27" }},
		{"build tags", "changed", func(_ fstest.MapFS, b *debug.BuildInfo) { b.Settings = []debug.BuildSetting{{Key: "-tags"}} }},
		{"linked formats", "same", func(_ fstest.MapFS, b *debug.BuildInfo) {
			b.Settings = []debug.BuildSetting{{Key: "-tags", Value: "accpca_basic_formats"}}
		}},
		{"newer dependency", "changed", func(_ fstest.MapFS, b *debug.BuildInfo) { b.Deps[0].Version = "v1.1.0" }},
		{"local dependency", "error", func(_ fstest.MapFS, b *debug.BuildInfo) { b.Deps[0].Replace = &debug.Module{Path: "../blas"} }},
		{"edit after compiling", "error", func(m fstest.MapFS, _ *debug.BuildInfo) { m["accpca/kernel/dot.s"].ModTime = compileTime.Add(1) }},
		{"imports of the cell", "same", func(_ fstest.MapFS, b *debug.BuildInfo) {
			b.Deps = append(b.Deps, &debug.Module{Path: "a.org/csv", Version: "v1.0.0"}, &debug.Module{Path: "user", Version: "(devel)"})
		}},
	} {
		actual := "same"
		if digest, err := hashEditedModule(test.edit); err != nil {
			actual = "error"
		} else if digest != original {
			actual = "changed"
		}
		if actual != test.expected {
			t.Errorf("%s: the digest is %q, expected %q", test.name, actual, test.expected)
		}
	}
}
