package kernel

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestReadersAreOmittedOnlyIfACellCannotCallThem(t *testing.T) {
	const rowioPath = `"github.com/accpca/toolkit/accpca/rowio"`
	const imports = `import ("os"; "gonum.org/v1/gonum/mat"; "github.com/accpca/toolkit/accpca/notebook"; ` + rowioPath + `); `
	t.Setenv("GOFLAGS", "-tags=own")
	for source, expected := range map[string]bool{
		imports + `var t = notebook.ReadTable("a", rowio.Options{Missing: rowio.MissingKeep})`: true,
		imports + `var _, _ = os.ReadFile("a")`:                                                true,
		imports + `var open = rowio.Open`:                                                      false,
		imports + `var read = rowio.Options{}.ReadFile`:                                        false,
		`import r ` + rowioPath + `; var open = r.Open`:                                        false,
		`import . ` + rowioPath + `; var open = Open`:                                          false,
		`import "own/loader"`:                                                                  false,
		`import "github.com/accpca/toolkit/accpca/cluster"`:                                    false,
	} {
		directory := t.TempDir()
		writeFile(t, filepath.Join(directory, "main.go"), "package main; "+source)
		flags, err := SelectBuildFlags(directory)
		must(t, err)
		if strings.Contains(flags, basicFormatsFlag) != expected || !strings.HasSuffix(flags, " -tags=own") {
			t.Errorf("the flags for %s are %q; expected the user's flag last, and %s: %t", source, flags, basicFormatsFlag, expected)
		}
	}
}
