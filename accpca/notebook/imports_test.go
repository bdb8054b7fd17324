package notebook

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Every cell links this package, and the time to link grows with the number of packages. Raise the limit
// only after measuring a cell.
const maxLinkedPackages = 290

func listLinkedPackages(t *testing.T, args ...string) []string {
	t.Helper()
	listing, err := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(listing))
}

func TestBasicFormatsOmitTheLargeLibraries(t *testing.T) {
	for _, path := range listLinkedPackages(t, "-tags=accpca_basic_formats", "../rowio") {
		if strings.Contains(path, "parquet-go") || strings.Contains(path, "excelize") {
			t.Fatalf("rowio links %s despite the tag accpca_basic_formats", path)
		}
	}
}

func TestCellsLinkFewPackages(t *testing.T) {
	packages := listLinkedPackages(t, ".")
	if len(packages) > maxLinkedPackages {
		t.Errorf("package notebook links %d packages, expected at most %d", len(packages), maxLinkedPackages)
	}
	if slices.Contains(packages, "github.com/accpca/toolkit/accpca/rowio") {
		t.Error("package notebook links rowio, and with it the readers of all file formats")
	}
}
