package option

import (
	"errors"
	"io"
	"slices"
	"testing"
)

func TestFormatSpellsOptionsAndLeavesUserTextUnchanged(t *testing.T) {
	inner := Errorf("%w in column %q; raise %v or set %v", io.EOF, "raise Steps", Steps, Tolerance.With(0.5))
	err := Errorf("%s: %w", "100%.csv", inner)
	if actual, expected := err.Error(), `100%.csv: EOF in column "raise Steps"; raise Steps or set Tolerance = 0.5`; actual != expected {
		t.Errorf("Error() = %q, expected %q", actual, expected)
	}
	actual := Format(err, func(s Setting) string { return "--" + string(s.Name) })
	if expected := `100%.csv: EOF in column "raise Steps"; raise --Steps or set --Tolerance`; actual != expected {
		t.Errorf("Format() = %q, expected %q", actual, expected)
	}
	advice, _ := errors.AsType[*Error](err)
	if expected := []Setting{{Steps, nil}, {Tolerance, 0.5}}; !slices.Equal(advice.Settings(), expected) || !errors.Is(err, io.EOF) {
		t.Errorf("Settings() = %v, expected %v and a wrapped io.EOF", advice.Settings(), expected)
	}
}
