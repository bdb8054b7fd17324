package rowio

import (
	"archive/zip"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/rowio/internal/input"
	"github.com/accpca/toolkit/accpca/rowio/internal/parquetfile"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
	"github.com/accpca/toolkit/accpca/rowio/internal/text"
)

// inputFile is what a format's open function reads from.
type inputFile struct {
	path    string             // "" for standard input or an io.Reader
	parts   []parquetfile.Part // if a directory of Parquet files is read; path is then the first
	options *Options
	input   *input.Input
	text    *input.Text // set for text formats, and for those that are converted to text
}

// resolveInputPath returns the file that a directory stands for, and any other path unchanged.
func resolveInputPath(path string) (*inputFile, error) {
	if info, _ := os.Stat(path); path == "-" || info == nil || !info.IsDir() {
		return &inputFile{path: path}, nil
	}
	if matrix := findTenXMatrix(path); matrix != "" {
		return &inputFile{path: matrix}, nil
	}
	parts, err := parquetfile.FindParts(path)
	if err != nil || parts == nil {
		return nil, cmp.Or(err, fmt.Errorf("%s is a directory without a %s or Parquet files", path, tenXMatrixName))
	}
	return &inputFile{path: parts[0].Path, parts: parts}, nil
}

// Files returns the files that [Read] opens for a path: the parts in a Parquet directory, or the file and
// its sidecar files, such as the gene and barcode lists of a 10x Genomics matrix.
func Files(path string) []string {
	f, err := resolveInputPath(path)
	if err != nil {
		return nil
	}
	genes, barcodes := findTenXLists(f.path)
	paths := []string{f.path, genes, barcodes}
	for _, part := range f.parts {
		paths = append(paths, part.Path)
	}
	return slices.Compact(slices.DeleteFunc(paths, func(path string) bool { return path == "" }))
}

// open detects the format and reads the layout of the file.
func (f *inputFile) open(ctx context.Context, name string) (*format, *schema.Source, error) {
	detected, err := f.detectFormat(ctx, name)
	if err == nil {
		err = detected.checkOptions(f.options)
	}
	if err != nil {
		return nil, nil, err
	}
	source, err := detected.open(ctx, f)
	if f.options.Graph && detected.mayHoldEdges && findFormatByName(f.options.Format) != delimitedFormat {
		source, err = f.openTableAsGraph(ctx, source, err)
	}
	switch {
	case err != nil:
		return nil, nil, err
	case source.IsGraph:
		return edgeListFormat, source, nil
	}
	source, err = applyRowOptions(source, f.options, f.text != nil)
	return detected, source, err
}

// detectFormat returns the format that the options name, or identifies it by the file's content, or else by
// the extension of name.
func (f *inputFile) detectFormat(ctx context.Context, name string) (*format, error) {
	requested := findFormatByName(f.options.Format)
	detected, err := f.detectBinaryFormat(ctx)
	switch {
	case err != nil:
		return nil, err
	case detected != nil && requested == edgeListFormat && detected.mayHoldEdges:
		f.options.Graph = true
		return detected, nil
	case requested != nil && requested != detected && (detected != nil || !requested.isText):
		return nil, option.Errorf("the content of the file does not match %v; omit that option", option.FileFormat.With(requested.name))
	case detected != nil:
		return detected, nil
	}
	if err := f.openText(ctx, f.input, 0); err != nil {
		return nil, err
	}
	if err := checkIsText(f.text.Head.Text); err != nil || requested != nil {
		return requested, err
	}
	if i := slices.IndexFunc(formats, func(c *format) bool { return c.isText && c.detect != nil && c.detect(f.text.Head.Text) }); i >= 0 {
		return formats[i], nil
	}
	named := findFormatByExtension(name)
	if named.signature != "" {
		return nil, fmt.Errorf("the extension is %s, but the file does not start with %s; if it is compressed, decompress it", extension(name), named.signature)
	}
	return named, nil
}

// detectBinaryFormat returns nil if the file has no known signature. Otherwise it makes the input rereadable.
func (f *inputFile) detectBinaryFormat(ctx context.Context) (*format, error) {
	signature, err := io.ReadAll(io.LimitReader(f.input.Peek(ctx), signatureBytes))
	if err = cmp.Or(err, checkSignature(signature)); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(formats, func(c *format) bool { return !c.isText && c.detect(signature) })
	if i < 0 {
		return nil, nil
	}
	if err := f.input.Spool(ctx); err != nil || !hasZipSignature(signature) {
		return formats[i], err
	}
	archive, err := zip.NewReader(f.input.Section(), f.input.Size())
	if err != nil {
		return nil, fmt.Errorf("the npz or xlsx file is corrupt or truncated: %w", err)
	}
	hasMember := func(name string) bool {
		return name != "" && slices.ContainsFunc(archive.File, func(member *zip.File) bool { return member.Name == name })
	}
	if byMember := slices.IndexFunc(formats, func(c *format) bool { return hasMember(c.member) }); byMember >= 0 {
		return formats[byMember], nil
	}
	return formats[i], findUnsupportedFormat(func(u unsupportedFormat) bool { return hasMember(u.member) })
}

// openText reads the head of in as text, without at least its first skipLines lines.
func (f *inputFile) openText(ctx context.Context, in *input.Input, skipLines int) (err error) {
	o := text.Options{SkipLines: max(skipLines, f.options.SkipLines), SkipFooter: f.options.SkipFooter}
	if o.Encoding, err = findEncoding(f.options.Encoding); err != nil {
		return err
	}
	if f.text, err = in.OpenText(ctx, f.options.workerCount(), o); err == nil && len(f.text.Head.Text) == 0 {
		return ErrEmpty
	}
	return err
}

func (f *inputFile) readerOptions() schema.Options {
	o := f.options.toReaderOptions()
	if f.options.Transpose { // These options describe the transposed table.
		o.Reference, o.Columns, o.MinColumns = nil, nil, 0
	}
	return o
}
