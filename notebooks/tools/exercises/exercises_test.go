package exercises_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accpca/toolkit/notebooks/tools/exercises"
	"github.com/accpca/toolkit/notebooks/tools/ipynb"
	"github.com/accpca/toolkit/notebooks/tools/kernel"
	"github.com/accpca/toolkit/notebooks/tools/library"
	"github.com/accpca/toolkit/notebooks/tools/process"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runProgram completes and compiles the tutorial's program as the kernel does a cell, and runs it in an empty directory.
func runProgram(t *testing.T, tutorial exercises.Tutorial) (output string, err error) {
	t.Helper()
	root, err := library.FindClone()
	must(t, err)
	directory := t.TempDir()
	sourcePath, binaryPath := filepath.Join(directory, "main.go"), filepath.Join(directory, "exercises")
	_, err = process.CaptureOutput(directory, nil, "go", "mod", "init", "cell")
	must(t, err)
	must(t, os.WriteFile(sourcePath, []byte(tutorial.BuildProgram()), 0o600))
	must(t, kernel.PrepareCell(sourcePath, root, filepath.Join(root, "notebooks")))
	// "go tool" ignores the build flags in GOFLAGS, so it would compile the standard library again.
	_, err = process.CaptureOutput("", nil, "go", "run", "golang.org/x/tools/cmd/goimports", "-w", sourcePath)
	must(t, err)
	flags, err := kernel.SelectBuildFlags(directory)
	must(t, err)
	_, err = process.CaptureOutput(directory, []string{"GOWORK=", "GOGC=400", "GOFLAGS=" + flags}, "go", "build", "-ldflags=-s", "-o", binaryPath)
	must(t, err)
	command := exec.CommandContext(t.Context(), binaryPath)
	command.Dir, command.Env = t.TempDir(), append(os.Environ(), "ACCPCA_HOME="+root)
	combined, err := command.CombinedOutput()
	return string(combined), err
}

func TestTutorialExercises(t *testing.T) {
	root, err := library.FindClone()
	must(t, err)
	paths, err := ipynb.List(filepath.Join(root, "notebooks"))
	must(t, err)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			content, err := os.ReadFile(path)
			must(t, err)
			notebook, err := ipynb.Parse(content)
			must(t, err)
			tutorial, err := exercises.Parse(notebook)
			must(t, err)
			if len(tutorial.Exercises) == 0 {
				t.Fatal(`found no exercises under "## Try it"`)
			}
			output, err := runProgram(t, tutorial)
			if err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			for i, exercise := range tutorial.Exercises {
				if !strings.Contains(output, fmt.Sprintf("answer %d: true\n", i+1)) {
					t.Errorf("exercise %d: expected %s to be true\n%s", i+1, exercise.Condition, output)
				}
			}
		})
	}
}

func parseItems(items string) (exercises.Tutorial, error) {
	const code = `var values = []float64{1, 2}

%%
const index = 0
notebook.CheckAtMost("Value",
	values[index], 1)`
	return exercises.Parse(&ipynb.Notebook{Cells: []ipynb.Cell{
		{Type: "code", Source: ipynb.NewText(code)},
		{Type: "markdown", Source: ipynb.NewText("## Try it\n\n" + items)},
	}})
}

func TestProgramToleratesOnlyFailedChecks(t *testing.T) {
	t.Parallel()
	tutorial, err := parseItems("1. Replace `= 0` with `= 1`. <!-- expect: values[index] == 2 -->\n" +
		"2. Replace `= 0` with `= 1`. <!-- expect: values[index] == 1 -->\n" +
		"3. Replace `= 0` with `= 2`. <!-- expect: true -->\n")
	must(t, err)
	output, err := runProgram(t, tutorial)
	if err == nil || !strings.HasPrefix(output, "answer 1: true\nanswer 2: false\npanic: runtime error: index out of range") {
		t.Errorf("the program ended with %v, expected a true answer, a false one and a panic:\n%s", err, output)
	}
}

func TestParseRejectsExercisesThatCannotRun(t *testing.T) {
	for item, expected := range map[string]string{
		"- Change the index.":                                 "found 0 phrases",
		"1. Replace `= 0` with `= 1`.":                        "expect: CONDITION --> is missing",
		"1. Replace `index` with `1`. <!-- expect: true -->":  `"index" occurs 2 times`,
		"1. Replace `absent` with `1`. <!-- expect: true -->": `"absent" occurs 0 times`,
		"1. Replace `1, 2` with `3`. <!-- expect: true -->":   "is in a declaration",
	} {
		if _, err := parseItems(item); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("parsing %q gave the error %v, expected one with %q", item, err, expected)
		}
	}
}
