package datasets

import (
	_ "embed" // for the tables
	"encoding/csv"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/accpca/toolkit/accpca/rows"
)

// The credit and license to print beside a figure of each table.
const (
	IrisCredit   = "Iris: E. Anderson and R. A. Fisher (1936)" + uciCreditSuffix
	WineCredit   = "Wine: S. Aeberhard and M. Forina (1991)" + uciCreditSuffix
	DigitsCredit = "Optical Recognition of Handwritten Digits: E. Alpaydin and C. Kaynak (1998)" + uciCreditSuffix

	uciCreditSuffix = ". UCI Machine Learning Repository, CC BY 4.0, as distributed with scikit-learn."
)

var (
	//go:embed tables/iris.csv
	irisCSV string
	//go:embed tables/wine.csv
	wineCSV string
	//go:embed tables/digits.csv
	digitsCSV string
)

// Iris returns four measurements of 150 flowers, with the label "species". See [IrisCredit].
func Iris() *rows.Table { return parseTable(irisCSV) }

// Wine returns 13 chemical measurements of 178 wines, with the label "cultivar". Their units
// differ, so standardize them. See [WineCredit].
func Wine() *rows.Table { return parseTable(wineCSV) }

// Digits returns 1797 handwritten digits, with the label "digit". A row is an 8×8 image, line by
// line from the top, with values from 0 (blank) to 16. See [DigitsCredit].
func Digits() *rows.Table { return parseTable(digitsCSV) }

// parseTable parses an embedded CSV file: a header, then rows of numbers that end with a label.
func parseTable(text string) *rows.Table {
	records := must(csv.NewReader(strings.NewReader(text)).ReadAll())
	header, records := records[0], records[1:]
	d := len(header) - 1
	x, label := mat.NewDense(len(records), d, nil), rows.Label{Name: header[d]}
	for i, record := range records {
		for j, field := range record[:d] {
			x.Set(i, j, must(strconv.ParseFloat(field, 64)))
		}
		label.Values = append(label.Values, record[d])
	}
	return &rows.Table{Matrix: x, Columns: header[:d], Labels: []rows.Label{label}}
}
