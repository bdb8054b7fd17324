package notebook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/accpca/toolkit/accpca/rows"
)

const readerPackage = "github.com/accpca/toolkit/accpca/notebook/internal/readtable"

// readInSubprocess reads a file with a program that has the readers for all formats. The kernel omits some from
// a cell, because they would slow the linking of every cell and are needed only when the table is not cached.
func readInSubprocess(ctx context.Context, path string, options ReadOptions) (table *rows.Table, summary string, err error) {
	executable, err := buildReader(ctx)
	if err != nil {
		return nil, "", cmp.Or(ctx.Err(), err)
	}
	directory, err := os.MkdirTemp(filepath.Dir(executable), "accpca-table-") // with mode 0700
	if err != nil {
		return nil, "", err
	}
	defer os.RemoveAll(directory)
	var encodedOptions, message bytes.Buffer
	optionsPath := filepath.Join(directory, "options")
	if err := cmp.Or(gob.NewEncoder(&encodedOptions).Encode(options), os.WriteFile(optionsPath, encodedOptions.Bytes(), 0o600)); err != nil {
		return nil, "", err
	}
	output, err := os.Create(filepath.Join(directory, "table"))
	if err != nil {
		return nil, "", err
	}
	defer output.Close()
	command := exec.CommandContext(ctx, executable, path, optionsPath)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, output, &message
	if err := command.Run(); err != nil {
		return nil, "", cmp.Or(ctx.Err(), errors.New(cmp.Or(message.String(), fmt.Sprintf("reading %s: %v", path, err))))
	}
	data, err := os.ReadFile(output.Name())
	if err == nil {
		table, err = rows.ViewTable(data)
	}
	return table, message.String(), err
}

// buildReader compiles readerPackage in the cell's workspace, unless it is up to date, and returns the executable's path.
func buildReader(ctx context.Context) (string, error) {
	directory := filepath.Dir(findProgramPath())
	executable := filepath.Join(directory, "accpca-readtable")
	command := exec.CommandContext(ctx, "go", "build", "-o", executable, "-tags=", readerPackage)
	command.Dir = directory
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", readerPackage, err, output)
	}
	return executable, nil
}
