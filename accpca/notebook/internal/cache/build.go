package cache

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"
)

const (
	modulePath       = "github.com/accpca/toolkit"
	libraryDirectory = "accpca"
)

// IdentifyBuild returns a digest of the library as the running program links it: its source, the versions of
// its dependencies, the toolchain and the build settings. Go's build ID would also cover the cell's own code,
// and a module in a workspace has no version. mainPath is the source file that the program was just compiled from.
func IdentifyBuild(mainPath string) (Digest, error) {
	mainInfo, err := os.Stat(mainPath)
	if err != nil {
		return Digest{}, err
	}
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return Digest{}, errors.New("the program has no build information")
	}
	command := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", modulePath)
	command.Dir = filepath.Dir(mainPath)
	moduleDirectory, err := command.Output()
	if err != nil {
		return Digest{}, err
	}
	return hashModule(os.DirFS(strings.TrimSuffix(string(moduleDirectory), "\n")), build, mainInfo.ModTime())
}

// hashModule returns an error if a source file of the library changed after compileTime, or if one of its
// dependencies is a local directory.
func hashModule(module fs.FS, build *debug.BuildInfo, compileTime time.Time) (Digest, error) {
	goMod, err := fs.ReadFile(module, "go.mod")
	if err != nil {
		return Digest{}, err
	}
	overrides, err := listOverriddenModules(string(goMod), build.Deps)
	if err != nil {
		return Digest{}, err
	}
	inputs := []any{build.GoVersion, fmt.Sprint(slices.DeleteFunc(slices.Clone(build.Settings), isFormatSetting)), goMod, overrides}
	err = fs.WalkDir(module, libraryDirectory, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !isSourceFile(entry) {
			return err
		}
		source, readErr := fs.ReadFile(module, path)
		inputs = append(inputs, path, source)
		info, err := fs.Stat(module, path)
		if err == nil && info.ModTime().After(compileTime) {
			err = fmt.Errorf("%s changed after the program was compiled", path)
		}
		return errors.Join(readErr, err)
	})
	if err != nil {
		return Digest{}, err
	}
	return ComputeDigest(inputs...)
}

// isFormatSetting reports whether setting only selects the file formats that are linked, which varies between cells.
func isFormatSetting(setting debug.BuildSetting) bool {
	return setting == debug.BuildSetting{Key: "-tags", Value: "accpca_basic_formats"}
}

// listOverriddenModules returns the linked modules that goMod requires in another version. Listing every
// linked module would make the digest depend on the imports of the cell.
func listOverriddenModules(goMod string, linked []*debug.Module) ([]string, error) {
	var overrides []string
	words := strings.Fields(goMod)
	for _, module := range linked {
		index, actual := slices.Index(words, module.Path), cmp.Or(module.Replace, module)
		switch {
		case index < 0 || module.Path == modulePath:
		case !strings.HasPrefix(actual.Version, "v"):
			return nil, fmt.Errorf("the dependency %s is a local directory", module.Path)
		case module.Replace != nil || words[index+1] != module.Version:
			overrides = append(overrides, actual.Path+"@"+actual.Version)
		}
	}
	return overrides, nil
}

func isSourceFile(entry fs.DirEntry) bool {
	name := entry.Name()
	return !entry.IsDir() && slices.Contains([]string{".go", ".s", ".h"}, filepath.Ext(name)) && !strings.HasSuffix(name, "_test.go")
}
