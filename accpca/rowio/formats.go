package rowio

import (
	"bytes"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accpca/toolkit/accpca/internal/npy"
	"github.com/accpca/toolkit/accpca/internal/option"
	"github.com/accpca/toolkit/accpca/rowio/internal/arff"
	"github.com/accpca/toolkit/accpca/rowio/internal/delimited"
	"github.com/accpca/toolkit/accpca/rowio/internal/edgelist"
	"github.com/accpca/toolkit/accpca/rowio/internal/libsvm"
	"github.com/accpca/toolkit/accpca/rowio/internal/mtx"
	"github.com/accpca/toolkit/accpca/rowio/internal/numpy"
	"github.com/accpca/toolkit/accpca/rowio/internal/output"
	"github.com/accpca/toolkit/accpca/rowio/internal/parquetfile"
	"github.com/accpca/toolkit/accpca/rowio/internal/schema"
	"github.com/accpca/toolkit/accpca/rowio/internal/text"
	"github.com/accpca/toolkit/accpca/rows"
)

// format describes one file format. Only name and open are required.
type format struct {
	name       string // for [Options.Format] and [Summary.Format]
	extensions []string
	// isText marks a format that is read sequentially and may be compressed with gzip. The other
	// formats get random access, so a pipe is spooled for them.
	isText bool
	// detect recognizes the format by the start of the file: the decoded head of a text format, or
	// the first signatureBytes of another.
	detect func(head []byte) bool
	// member is the name of a member that tells this format from other zip files.
	member string
	// signature describes what detect requires. If it is empty, an extension alone selects the format.
	signature string

	options      []option.Name // those that apply, among the ones in checkOptions
	header       string        // the value of [Options.Header] that always holds, if that does not apply
	mayHoldEdges bool          // under [Options.Graph], a table in this format may be an edge list

	open   func(context.Context, *inputFile) (*schema.Source, error)
	encode func(context.Context, io.Writer, rows.Stream) error
}

const signatureBytes = 32

var hasZipSignature = newPrefixDetector("PK\x03\x04", "PK\x05\x06")

// formats lists the file formats in the order of detection. Text that matches none is delimitedFormat.
var formats = []*format{
	{
		name: "npy", extensions: []string{".npy"}, detect: newPrefixDetector(npy.Magic), signature: "the npy signature", header: "no", encode: output.WriteNpy,
		open: func(ctx context.Context, f *inputFile) (*schema.Source, error) { return numpy.OpenArray(ctx, f.input) },
	},
	{
		name: "npz", extensions: []string{".npz"}, detect: hasZipSignature, signature: "the zip signature", header: "no", options: []option.Name{option.Array},
		open: func(ctx context.Context, f *inputFile) (*schema.Source, error) {
			return numpy.OpenArchive(ctx, f.input, f.options.toReaderOptions())
		},
	},
	{
		name: "xlsx", detect: hasZipSignature, member: "xl/workbook.xml", mayHoldEdges: true, open: openWorkbook,
		options: []option.Name{option.Sheet, option.Header, option.Decimal, option.SkipLines, option.NAValues},
	},
	{
		name: "parquet", extensions: []string{".parquet"}, detect: parquetfile.HasSignature, signature: "the Parquet signature",
		header: "yes", options: []option.Name{option.Array}, mayHoldEdges: true, open: openParquet,
	},
	{
		name: "mtx", extensions: []string{".mtx"}, isText: true, detect: mtx.HasBanner, signature: "the banner %%MatrixMarket",
		header: "no", options: []option.Name{option.FeatureType}, open: openMatrixMarket,
	},
	{name: "arff", isText: true, detect: arff.HasRelation, header: "yes", options: []option.Name{option.NAValues}, open: openARFF},
	{name: "libsvm", isText: true, detect: libsvm.HasPairs, header: "no", open: openLibSVM},
	{name: libsvm.ZeroBased, isText: true, header: "no", open: openLibSVM},
	{name: libsvm.OneBased, isText: true, header: "no", open: openLibSVM},
	{name: "word2vec", isText: true, detect: hasCountLine, header: "no", options: []option.Name{option.NAValues}, open: openWordVectors},
	edgeListFormat,
	delimitedFormat,
}

// These two have names because [Options.Graph] chooses between them for text without a signature.
var (
	edgeListFormat = &format{
		name: "edges", extensions: []string{".edges", ".edgelist", ".el"}, isText: true, detect: edgelist.HasSignature,
		options: []option.Name{option.Header, option.Separator}, open: openEdgeList,
	}
	delimitedFormat = &format{
		name: "csv", isText: true, mayHoldEdges: true, open: openDelimited,
		options: []option.Name{option.Header, option.Separator, option.Decimal, option.NAValues},
	}
)

func openDelimited(ctx context.Context, f *inputFile) (*schema.Source, error) {
	return delimited.Open(ctx, f.text, f.readerOptions())
}

func openLibSVM(ctx context.Context, f *inputFile) (*schema.Source, error) {
	return libsvm.Read(ctx, f.text, f.options.Format, f.readerOptions())
}

func openARFF(ctx context.Context, f *inputFile) (*schema.Source, error) {
	if err := f.input.Spool(ctx); err != nil { // The header is read separately from the rows.
		return nil, err
	}
	return arff.Open(ctx, f.text, f.readerOptions())
}

// checkOptions returns an error if an option is set that cannot apply to the format.
func (f *format) checkOptions(o *Options) error {
	isWord := func(code string) bool { return code != schema.NoCodes && !text.IsNumeric([]byte(code)) }
	for _, use := range []struct {
		name  option.Name
		isSet bool
	}{
		{option.Header, o.Header != "" && o.Header != "auto" && o.Header != f.header},
		{option.Separator, o.Separator != 0},
		{option.Decimal, o.Decimal != 0},
		{option.NAValues, slices.ContainsFunc(o.NAValues, isWord)},
		{option.SkipLines, o.SkipLines > 0 && !f.isText},
		{option.Encoding, o.Encoding != "" && !f.isText},
		{option.Array, o.Array != ""},
		{option.Sheet, o.Sheet != ""},
		{option.FeatureType, o.FeatureType != ""},
	} {
		if use.isSet && !slices.Contains(f.options, use.name) {
			return option.Errorf("the given %v does not apply to the format %s", use.name, f.name)
		}
	}
	return nil
}

// findFormatByName returns nil if no format has the name. "tsv" is another name for "csv".
func findFormatByName(name string) *format {
	if i := slices.IndexFunc(formats, func(f *format) bool { return f.name == name || f.name == "csv" && name == "tsv" }); i >= 0 {
		return formats[i]
	}
	return nil
}

func newPrefixDetector(prefixes ...string) func(head []byte) bool {
	return func(head []byte) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) })
	}
}

// findFormatByExtension returns the format of a file name, ignoring ".gz". The default is delimitedFormat.
func findFormatByExtension(name string) *format {
	if i := slices.IndexFunc(formats, func(f *format) bool { return slices.Contains(f.extensions, extension(name)) }); i >= 0 {
		return formats[i]
	}
	return delimitedFormat
}

// extension returns the lowercase extension of a file name, ignoring a final ".gz".
func extension(name string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
}
