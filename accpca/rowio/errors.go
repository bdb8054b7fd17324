package rowio

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/accpca/toolkit/accpca/internal/memory"
	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
)

var (
	// ErrEmpty reports a file without rows. With [Options.Layout], such a file is not an error.
	ErrEmpty = schema.ErrEmpty
	// ErrTooLarge reports data that would take more than half of [Memory]. A text table, an npy file
	// or a Parquet file can still be read with [Stream.Batches].
	ErrTooLarge = memory.ErrInsufficient
	// ErrAmbiguous reports a file that has two readings with different results. The message gives the
	// option for each.
	ErrAmbiguous = schema.ErrAmbiguous
	// ErrLayoutMismatch reports a file whose columns differ from those of [Options.Layout].
	ErrLayoutMismatch = schema.ErrLayoutMismatch
)

var errFormatOmitted = fmt.Errorf("%w: the build tag accpca_basic_formats omits the readers for xlsx and Parquet", errors.ErrUnsupported)

// fileName marks the name in an error chain, so that [WrapWithFileName] can find it.
type fileName string

func (n fileName) Error() string { return string(n) }

// WrapWithFileName prefixes err with the name of a file, unless err is nil or already names that file.
func WrapWithFileName(name string, err error) error {
	pathErr, isPathError := errors.AsType[*fs.PathError](err)
	if err == nil || name == "" || errors.Is(err, fileName(name)) || isPathError && pathErr.Path == name {
		return err
	}
	return option.Errorf("%v: %w", fileName(name), err)
}
