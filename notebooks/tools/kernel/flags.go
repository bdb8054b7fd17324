package kernel

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/accpca/toolkit/notebooks/tools/library"
	"github.com/accpca/toolkit/notebooks/tools/process"
)

const (
	// noDebugFlag makes the packages smaller, and so faster to link.
	noDebugFlag = "-gcflags=all=-dwarf=false"
	// basicFormatsFlag omits the readers for xlsx and Parquet from rowio. notebook.ReadTable then runs them in a subprocess.
	basicFormatsFlag = "-tags=accpca_basic_formats"
)

var (
	// rowioOptionPattern matches the names in rowio that a call of notebook.ReadTable needs.
	rowioOptionPattern = regexp.MustCompile(`^(Options|Missing\w*|SkipNone)$`)
	// noReadImportPattern matches the packages outside the standard library that are known not to read files through rowio.
	noReadImportPattern = regexp.MustCompile(`^(` + regexp.QuoteMeta(library.ModulePath) +
		`/(datasets|accpca(/(notebook|plot|preprocess|rows|theory|cuda))?)|(gonum\.org|github\.com/(go-echarts|janpfeifer/gonb))/.*)$`)
)

// SelectBuildFlags returns the value of GOFLAGS for the program in directory. The user's own flags take precedence.
func SelectBuildFlags(directory string) (string, error) {
	output, err := process.CaptureOutput(directory, nil, cmp.Or(os.Getenv("ACCPCA_GO"), "go"), "env", "GOROOT", "GOFLAGS")
	if err != nil {
		return "", err
	}
	goRoot, userFlags, _ := strings.Cut(strings.TrimSpace(output), "\n")
	entries, err := os.ReadDir(directory)
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".go" && mayCallReaders(filepath.Join(directory, entry.Name()), goRoot) {
			return noDebugFlag + " " + userFlags, nil
		}
	}
	return noDebugFlag + " " + basicFormatsFlag + " " + userFlags, nil
}

// mayCallReaders reports whether a source file may read through rowio other than by notebook.ReadTable.
func mayCallReaders(sourcePath, goRoot string) bool {
	file, err := parser.ParseFile(token.NewFileSet(), sourcePath, nil, parser.SkipObjectResolution)
	if err != nil {
		return true // the compiler reports the error
	}
	for _, spec := range file.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value) // the parser has validated it
		_, notStandardErr := os.Stat(filepath.Join(goRoot, "src", importPath))
		isRowio := importPath == library.ModulePath+"/accpca/rowio" && guessPackageName(spec.Name, importPath) == "rowio"
		if notStandardErr != nil && !isRowio && !noReadImportPattern.MatchString(importPath) {
			return true
		}
	}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			operand, name := types.ExprString(selector.X), selector.Sel.Name
			if operand == "rowio" && !rowioOptionPattern.MatchString(name) || operand != "os" && name == "ReadFile" {
				return true
			}
		}
	}
	return false
}
