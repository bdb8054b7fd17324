// Package parquetfile recognizes Parquet files and directories of them, without the library that reads them.
package parquetfile

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Magic starts and ends a Parquet file.
const Magic = "PAR1"

// HasSignature reports whether head starts a Parquet file. The byte after the magic must be a control
// character other than white space, which excludes a text table whose first name starts with PAR1.
func HasSignature(head []byte) bool {
	rest, found := bytes.CutPrefix(head, []byte(Magic))
	return found && len(rest) > 0 && (rest[0] < '\t' || rest[0] > '\r' && rest[0] < ' ')
}

// Part is a file in a directory that Spark, Dask or Arrow wrote as one table.
type Part struct {
	Path string
	Name string // the path relative to the directory, with slashes
}

// FindParts returns the Parquet files below a directory, with part.2 before part.10. Like pandas, it
// skips names that start with a dot or an underscore.
func FindParts(directory string) (parts []Part, err error) {
	err = fs.WalkDir(os.DirFS(directory), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		isHidden := strings.ContainsAny(entry.Name()[:1], "._")
		if isHidden && entry.IsDir() {
			return fs.SkipDir
		}
		path := filepath.Join(directory, name)
		if !isHidden && !entry.IsDir() && (slices.Contains([]string{".parquet", ".parq", ".pq"}, strings.ToLower(filepath.Ext(name))) || entry.Type().IsRegular() && hasSignatureAt(path)) {
			parts = append(parts, Part{path, name})
		}
		return nil
	})
	slices.SortStableFunc(parts, func(a, b Part) int { return cmp.Compare(padNumbers(a.Name), padNumbers(b.Name)) })
	return parts, err
}

func hasSignatureAt(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, len(Magic)+1)
	_, err = file.ReadAt(head, 0)
	return err == nil && HasSignature(head)
}

// partNumberPattern matches a number between dots, hyphens or the like, but not the digits of a UUID.
var partNumberPattern = regexp.MustCompile(`(^|[^[:alnum:]]|part)\d{1,9}\b`)

// padNumbers pads the numbers in a name with zeros, so that names sort in numeric order.
func padNumbers(name string) string {
	return partNumberPattern.ReplaceAllStringFunc(name, func(match string) string {
		prefix := strings.TrimRight(match, "0123456789")
		return prefix + strings.Repeat("0", 9+len(prefix)-len(match)) + match[len(prefix):]
	})
}
