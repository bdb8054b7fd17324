// Task implements the Makefile's targets for maintainers that take more than a line of shell.
// Run it through make; `make help` lists the targets.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accpca/toolkit/notebooks/tools/dist"
	"github.com/accpca/toolkit/notebooks/tools/library"
	"github.com/accpca/toolkit/notebooks/tools/toolchain"
)

func main() {
	log.SetFlags(0)
	root, err := library.FindClone()
	if err == nil {
		err = runTask(root, os.Args[1:])
	}
	if err != nil {
		log.Fatal(err)
	}
}

func runTask(root string, args []string) error {
	switch tools := toolchain.InClone(root); {
	case len(args) == 3 && args[0] == "dist":
		return dist.Build(root, filepath.Join(root, ".dist"), args[1], strings.Fields(args[2]))
	case slices.Equal(args, []string{"assets"}): // ECharts and MathJax, for the browser tests
		_, err := tools.Assets()
		return err
	case slices.Equal(args, []string{"linters"}): // ruff and mypy are in the benchmark environment
		return errors.Join(tools.Linter(), installBenchmarkEnvironment(root))
	case slices.Equal(args, []string{"benchmark"}):
		return installBenchmarkEnvironment(root)
	}
	return errors.New("usage: task assets | linters | benchmark | dist VERSION 'linux/amd64 …'")
}

// installBenchmarkEnvironment installs the Python environment that runs and lints the benchmark scripts.
func installBenchmarkEnvironment(root string) error {
	requirements, err := os.ReadFile(filepath.Join(root, "accpca/internal/benchmark/requirements.txt"))
	if err == nil {
		_, err = toolchain.InClone(root).Python("benchmark", requirements)
	}
	return err
}
