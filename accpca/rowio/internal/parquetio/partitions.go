package parquetio

import (
	"net/url"
	"strings"

	"github.com/accpca/toolkit/accpca/rowio/internal/parquetfile"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
)

// findPartitions returns a constant label column for each directory named KEY=VALUE in the part's name.
func findPartitions(p parquetfile.Part) (columns []*leaf) {
	segments := strings.Split(p.Name, "/")
	for _, segment := range segments[:len(segments)-1] {
		if key, value, found := strings.Cut(segment, "="); found {
			if unescaped, err := url.PathUnescape(value); err == nil {
				value = unescaped
			}
			columns = append(columns, &leaf{name: key, kind: schema.Text, constant: value})
		}
	}
	return columns
}
