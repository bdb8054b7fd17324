//go:build !accpca_basic_formats

package rowio

import (
	"context"

	"github.com/accpca/toolkit/accpca/rowio/internal/input"
	"github.com/accpca/toolkit/accpca/rowio/internal/parquetio"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
	"github.com/accpca/toolkit/accpca/rowio/internal/xlsx"
)

const hasOptionalFormats = true

func openWorkbook(ctx context.Context, f *inputFile) (*schema.Source, error) {
	csv, err := xlsx.ConvertSheet(ctx, f.input, f.options.Sheet)
	if f.options.Separator = ','; err == nil {
		err = f.openText(ctx, input.FromBytes(csv), 0)
	}
	if err != nil {
		return nil, err
	}
	return openDelimited(ctx, f)
}

func openParquet(ctx context.Context, f *inputFile) (*schema.Source, error) {
	if f.parts != nil {
		return parquetio.OpenParts(ctx, f.parts, f.readerOptions())
	}
	return parquetio.Open(ctx, f.input, f.readerOptions())
}
