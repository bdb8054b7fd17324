package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/accpca/toolkit/accpca"
)

// namedMethod is a value of --method.
type namedMethod struct {
	name   string
	create func() accpca.Method
}

// methods lists the values of --method. The first is the default.
var methods = []namedMethod{
	{"auto", accpca.Auto},
	{"lanczos", accpca.Lanczos},
	{"momentum", accpca.AutoMomentum},
	{"svrg", accpca.AutoSVRG},
	{"shift-invert", accpca.ShiftInvert},
}

// formatMethodNames returns the values of --method as "a, b or c".
func formatMethodNames() string {
	names := make([]string, len(methods))
	for i, method := range methods {
		names[i] = method.name
	}
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

// SolveFlags are the flags of any command that reads a matrix and finds eigenpairs.
type SolveFlags struct {
	ReadFlags
	JSON bool // print one JSON object instead of a table

	k, method string
	tolerance float64
	steps     int
	seed      uint64
}

// Register defines the flags on a command, with -k as a count of eigenvalues.
func (s *SolveFlags) Register(command *cobra.Command) {
	command.Flags().StringVarP(&s.k, "count", "k", "", "find the `K` largest eigenvalues, or the smallest")
	s.registerSolverFlags(command)
}

func (s *SolveFlags) registerSolverFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&s.JSON, "json", false, "print one JSON object instead of the table")
	flags.StringVar(&s.method, "method", methods[0].name, "the solver's `NAME`: "+formatMethodNames())
	flags.Float64Var(&s.tolerance, "tol", 0, "the relative residual `T` to reach (default 1e-8, and 1e-5 for float32 data)")
	flags.IntVar(&s.steps, "steps", 0, "stop after `N` steps of the solver (default 20000)")
	flags.Uint64Var(&s.seed, "seed", 0, "the seed `N` of the random start and the batches")
	s.ReadFlags.Register(command)
}

// Method validates the flags, and returns the method that they describe.
func (s *SolveFlags) Method() (accpca.Method, error) {
	k, err := strconv.Atoi(s.k)
	switch {
	case s.k == "":
		return accpca.Method{}, Usagef("-k is missing; expected the number of eigenvalues")
	case err != nil || k < 1:
		return accpca.Method{}, Usagef("-k is %q; expected a positive integer", s.k)
	}
	method, err := s.buildSolver()
	return method.Components(k), err
}

// buildSolver returns the method with every setting except the number of components.
func (s *SolveFlags) buildSolver() (accpca.Method, error) {
	index := slices.IndexFunc(methods, func(method namedMethod) bool { return strings.EqualFold(method.name, s.method) })
	if index < 0 {
		return accpca.Method{}, Usagef("--method is %q; expected %s", s.method, formatMethodNames())
	}
	method := methods[index].create()
	if s.command.Flags().Changed("tol") {
		if !(s.tolerance > 0 && s.tolerance < 1) {
			return method, Usagef("--tol is %v; expected a number between 0 and 1, such as 1e-6", s.tolerance)
		}
		method = method.Tolerance(s.tolerance)
	}
	if s.command.Flags().Changed("steps") {
		if s.steps < 1 {
			return method, Usagef("--steps is %d; expected a positive integer", s.steps)
		}
		method = method.Steps(s.steps)
	}
	return method.Seed(s.seed).Workers(s.workerCount()), nil
}

// JSONOutput returns standard output if --json is set, and otherwise the zero Output.
func (s *SolveFlags) JSONOutput() Output {
	if !s.JSON {
		return Output{}
	}
	return Output{Flag: "--json", Path: "-"}
}

// IsAutoMethod reports whether the choice of solver is left to the library.
func (s *SolveFlags) IsAutoMethod() bool { return strings.EqualFold(s.method, "auto") }
