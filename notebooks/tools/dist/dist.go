// Package dist builds the archives of a release.
package dist

import (
	"crypto/sha256"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/accpca/toolkit/notebooks/tools/library"
	"github.com/accpca/toolkit/notebooks/tools/process"
	"github.com/accpca/toolkit/notebooks/tools/toolchain"
)

// Each command is named by its package's directory, relative to the root of the clone.
const (
	mainCommand     = "accpca/cmd/accpca"
	cudaCommand     = "accpca/cmd/accpca-cuda"
	notebookCommand = "notebooks/tools/accpca-notebook"
)

var (
	versionPattern    = regexp.MustCompile(`^\w[\w.+-]*$`)
	manualFilePattern = regexp.MustCompile(`^(README\.md|LICENSE|docs/[^/]+\.md|docs/images/.+|datasets/tables/README\.md)$`)
)

// Build writes into outputDirectory, which it empties first, an archive of the
// commands for each platform (such as "linux/amd64"), one of the source, and SHA256SUMS. The clone at
// root must be a git checkout. An empty version is taken from `git describe`.
func Build(root, outputDirectory, version string, platforms []string) error {
	if version == "" {
		described, err := process.CaptureOutput(root, nil, "git", "describe", "--tags", "--always", "--dirty")
		if err != nil {
			return err
		}
		version = strings.TrimSpace(described)
	}
	if !versionPattern.MatchString(version) {
		return fmt.Errorf("the version %q cannot be part of a file name: use one like VERSION=v1.2.3", version)
	}
	source, err := readTrackedFiles(root)
	if err != nil {
		return err
	}
	archives := map[string][]byte{}
	name := "accpca-" + version + "-source"
	if archives[name+".tar.gz"], err = buildTarArchive(name, source); err != nil {
		return err
	}
	for _, platform := range platforms {
		log.Printf("building accpca %s for %s", version, platform)
		name, archive, err := buildBinaryArchive(root, version, platform, source)
		if err != nil {
			return err
		}
		archives[name] = archive
	}
	return writeArchives(outputDirectory, archives)
}

// buildBinaryArchive packs the commands for one platform, with the manual and the licenses of what they link.
// Where notebooks run, it adds accpca-notebook and the source that cells import, and on Linux accpca-cuda.
func buildBinaryArchive(root, version, platform string, source []file) (name string, archive []byte, err error) {
	system, arch, ok := strings.Cut(platform, "/")
	if !ok {
		return "", nil, fmt.Errorf("the platform %q is not of the form linux/amd64", platform)
	}
	files := slices.DeleteFunc(slices.Clone(source), func(f file) bool { return !manualFilePattern.MatchString(f.name) })
	commands, ext, buildArchive := []string{mainCommand}, ".zip", buildZipArchive
	if system != "windows" {
		commands, ext, buildArchive = append(commands, notebookCommand), ".tar.gz", buildTarArchive
		for _, f := range source {
			files = append(files, file{library.ArchiveDirectory + "/" + f.name, f.mode, f.content})
		}
	}
	if system == "linux" {
		commands = append(commands, cudaCommand)
	}
	for _, command := range commands {
		executable, err := compileCommand(filepath.Join(root, command), version, buildEnv(system, arch))
		if err != nil {
			return "", nil, err
		}
		files = append(files, executable)
	}
	licenseFiles, err := collectLicenses(root, commands, buildEnv(system, arch))
	if err != nil {
		return "", nil, err
	}
	name = fmt.Sprintf("accpca-%s-%s-%s", version, system, arch)
	archive, err = buildArchive(name, append(files, licenseFiles...))
	return name + ext, archive, err
}

func buildEnv(system, arch string) []string {
	return []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + arch}
}

// readTrackedFiles reads the files that git tracks, from the working tree, so that they match the commands built from them.
func readTrackedFiles(root string) ([]file, error) {
	list, err := process.CaptureOutput(root, nil, "git", "ls-files", "-z")
	if err != nil {
		return nil, err
	}
	var files []file
	for name := range strings.SplitSeq(strings.TrimSuffix(list, "\x00"), "\x00") {
		f, err := readFile(root, name)
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

func compileCommand(packageDirectory, version string, env []string) (file, error) {
	dir, err := os.MkdirTemp("", "accpca-dist-")
	if err != nil {
		return file{}, err
	}
	defer os.RemoveAll(dir)
	_, err = process.CaptureOutput(packageDirectory, env, "go", "build", "-trimpath", "-ldflags=-s -w -X main.version="+version, "-o", dir)
	if err != nil {
		return file{}, err
	}
	name := filepath.Base(packageDirectory)
	if slices.Contains(env, "GOOS=windows") {
		name += ".exe"
	}
	return readFile(dir, name)
}

func writeArchives(outputDirectory string, archives map[string][]byte) error {
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(archives)) {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archives[name]), name)
	}
	archives["SHA256SUMS"] = sums
	return toolchain.ReplaceDirectory(outputDirectory, archives)
}
