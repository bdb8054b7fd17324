//go:build accpca_basic_formats

package rowio

import (
	"context"

	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
)

// This build tag omits the libraries for xlsx and Parquet, which take as long to link as the rest of a program.
// The notebook kernel sets it for a cell that reads files only through notebook.ReadTable.
const hasOptionalFormats = false

func openWorkbook(context.Context, *inputFile) (*schema.Source, error) { return nil, errFormatOmitted }

func openParquet(context.Context, *inputFile) (*schema.Source, error) { return nil, errFormatOmitted }
