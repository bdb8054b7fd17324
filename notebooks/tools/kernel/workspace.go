// Package kernel adapts GoNB so that a notebook needs no set-up cell.
//
// GoNB has no start-up script, but it finds go and goimports on PATH, where the kernel has two wrappers.
// Through them each cell gets a workspace, the usual imports and the variable ctx.
package kernel

import (
	_ "embed" // for the wrappers
	"os"
	"path/filepath"
	"strings"

	"github.com/accpca/toolkit/notebooks/tools/library"
	"github.com/accpca/toolkit/notebooks/tools/process"
)

var (
	// GoWrapper is the shell script that replaces go on the kernel's PATH.
	//go:embed go.sh
	GoWrapper string

	// GoimportsWrapper is the shell script that replaces goimports on the kernel's PATH. It calls [PrepareCell].
	//go:embed goimports.sh
	GoimportsWrapper string
)

// createWorkspace writes directory/go.work, unless it exists. The workspace uses the module in directory, the library,
// and the user's module or workspace that contains notebookDirectory. Go then selects the highest version
// of each dependency that any of them requires.
func createWorkspace(directory, libraryRoot, notebookDirectory string) error {
	workspacePath := filepath.Join(directory, "go.work")
	if _, err := os.Stat(workspacePath); err == nil {
		return nil
	}
	modules, err := findUserModules(notebookDirectory)
	if err != nil {
		return err
	}
	_, err = process.CaptureOutput(directory, []string{"GOWORK=" + workspacePath}, "go", append([]string{"work", "init", ".", libraryRoot}, modules...)...)
	return err
}

// findUserModules returns the directories of the main modules in directory, other than the project's own.
func findUserModules(directory string) ([]string, error) {
	env := []string{"GOWORK="}
	files, err := process.CaptureOutput(directory, env, "go", "env", "GOMOD", "GOWORK")
	if err != nil || strings.TrimSpace(files) == os.DevNull {
		return nil, err
	}
	list, err := process.CaptureOutput(directory, env, "go", "list", "-mod=readonly", "-m", "-f", "{{.Path}} {{.Dir}}")
	var directories []string
	for line := range strings.Lines(list) {
		path, moduleDirectory, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if !strings.HasPrefix(path+"/", library.ModulePath+"/") {
			directories = append(directories, moduleDirectory)
		}
	}
	return directories, err
}

// WarmBuildCache downloads and compiles the library as the cells of a notebook in notebookDirectory will import it.
func WarmBuildCache(libraryRoot, notebookDirectory string) error {
	directory, err := os.MkdirTemp("", "accpca-warm-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(directory)
	if err := os.WriteFile(filepath.Join(directory, "go.mod"), []byte("module cell\n"), 0o600); err != nil {
		return err
	}
	if err := createWorkspace(directory, libraryRoot, notebookDirectory); err != nil {
		return err
	}
	flags, err := SelectBuildFlags(directory)
	if err != nil {
		return err
	}
	args := []string{"build"}
	for _, name := range []string{"accpca/notebook", "accpca/rowio/...", "accpca/theory", "datasets"} {
		args = append(args, library.ModulePath+"/"+name)
	}
	_, err = process.CaptureOutput(directory, []string{"GOWORK=", "GOFLAGS=" + flags}, "go", args...)
	return err
}
