// Accpca-notebook starts JupyterLab with a Go kernel that has accpca, runs notebooks, and renders them as web pages.
// It works from any directory; see docs/notebooks.md.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/accpca/toolkit/notebooks/tools/kernel"
	"github.com/accpca/toolkit/notebooks/tools/toolchain"
)

// version is set by the linker in a release.
var version = "development"

func main() {
	log.SetFlags(0)
	if err := newRootCommand().Execute(); err != nil {
		log.Fatal("accpca-notebook: ", err)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "accpca-notebook",
		Short: "Edit, run and share Go notebooks that use accpca",
		Long: "Edit, run and share Go notebooks that use accpca.\n\n" +
			"The first use installs Jupyter, the kernel and scripts into the directory that ACCPCA_TOOLS names,\n" +
			"by default accpca-tools in the user's cache directory.",
		Version: version, SilenceUsage: true, SilenceErrors: true,
	}
	root.AddCommand(newLabCommand(), newStarterCommand(), newRunCommand(), newHTMLCommand(), newSiteCommand(), &cobra.Command{
		Use: "prepare-cell FILE", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return kernel.PrepareCell(args[0], os.Getenv("ACCPCA_HOME"), os.Getenv("GONB_DIR"))
		},
	}, &cobra.Command{
		Use: "print-build-flags DIRECTORY", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			flags, err := kernel.SelectBuildFlags(args[0])
			fmt.Println(flags)
			return err
		},
	})
	return root
}

// resolveDirectory returns the absolute path of the directory in args, or of the working directory if args is empty.
func resolveDirectory(args []string) (string, error) {
	if len(args) == 0 {
		return os.Getwd()
	}
	if info, err := os.Stat(args[0]); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", args[0])
	}
	return filepath.Abs(args[0])
}

func installJupyter(notebookDirectory string) (*toolchain.Jupyter, error) {
	tools, err := toolchain.Find()
	if err != nil {
		return nil, err
	}
	return tools.Jupyter(notebookDirectory)
}
