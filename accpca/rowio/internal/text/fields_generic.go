//go:build !amd64 || purego

package text

func parseFieldsSIMD(_ []float64, _ []byte, offset int, _ FieldSyntax) (count, next int) {
	return 0, offset
}
