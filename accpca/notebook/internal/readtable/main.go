// Readtable reads a file for a cell whose own program omits the reader for that format.
//
// Its arguments are the path of the file, and that of a file with gob-encoded rowio.Options. It writes the
// encoded table to standard output, and the summary or the error to standard error.
package main

import (
	"context"
	"encoding/gob"
	"fmt"
	"os"

	"github.com/accpca/toolkit/accpca/rowio"
)

func main() {
	summary, err := writeTable(os.Args[1], os.Args[2])
	if err != nil {
		fmt.Fprint(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Fprint(os.Stderr, summary)
}

func writeTable(path, optionsPath string) (*rowio.Summary, error) {
	optionsFile, err := os.Open(optionsPath)
	if err != nil {
		return nil, err
	}
	defer optionsFile.Close()
	var options rowio.Options
	if err := gob.NewDecoder(optionsFile).Decode(&options); err != nil {
		return nil, err
	}
	table, summary, err := rowio.Read(context.Background(), path, options)
	if err == nil {
		_, err = table.WriteTo(os.Stdout)
	}
	return summary, err
}
