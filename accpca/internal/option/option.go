// Package option provides errors that carry the options to change. Their default message names each
// option as a Go program sets it; a command renders the same error with its flags instead.
package option

import (
	"errors"
	"fmt"
	"slices"
)

// Name identifies an option by its spelling in Go, such as "Steps" or "Options.Decimal".
type Name string

// Setting is an option with a suggested value. A nil Value suggests none.
type Setting struct {
	Name  Name
	Value any
}

// With returns the option with a suggested value: a number, a string or a slice of strings.
func (n Name) With(value any) Setting { return Setting{n, value} }

// String returns the setting as a Go program writes it.
func (s Setting) String() string {
	if s.Value == nil {
		return string(s.Name)
	}
	return fmt.Sprintf("%s = %#v", s.Name, s.Value)
}

// Error is an error whose format and arguments are kept, so that [Format] can spell its options.
type Error struct {
	format string
	args   []any
}

// Errorf is [fmt.Errorf] for arguments that include a [Name] or a [Setting] (verb %v), or an error
// that may contain one (verb %w). Wrapping with fmt.Errorf instead would fix the Go spelling.
func Errorf(format string, args ...any) error { return &Error{format, args} }

func (e *Error) Error() string { return fmt.Errorf(e.format, e.args...).Error() }

// Unwrap returns the arguments that are errors.
func (e *Error) Unwrap() (wrapped []error) {
	for _, arg := range e.args {
		if err, ok := arg.(error); ok {
			wrapped = append(wrapped, err)
		}
	}
	return wrapped
}

// Settings returns the options that the error names, in the order of its message.
func (e *Error) Settings() (settings []Setting) {
	Format(e, func(s Setting) string {
		settings = append(settings, s)
		return ""
	})
	return settings
}

// Format returns the message of err with each option spelled by spell.
func Format(err error, spell func(Setting) string) string {
	e, ok := err.(*Error) //nolint:errorlint // A wrapper of another type has a message of its own.
	if !ok {
		return err.Error()
	}
	args := slices.Clone(e.args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case Name:
			args[i] = spell(Setting{Name: arg})
		case Setting:
			args[i] = spell(arg)
		case error:
			args[i] = errors.New(Format(arg, spell))
		}
	}
	return fmt.Errorf(e.format, args...).Error()
}
