package plot

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/accpca/toolkit/accpca/plot/internal/scene"
)

// resolveFrames returns the resolved scenes that the renderers receive.
func resolveFrames(t *testing.T, f Figure) []scene.Scene {
	t.Helper()
	resolved, _, err := f.resolve(scene.Layout{Width: scene.Width})
	if err != nil {
		t.Fatal(err)
	}
	return resolved
}

func resolvePanel(t *testing.T, f Figure) scene.Panel {
	t.Helper()
	return resolveFrames(t, f)[f.startIndex].Panels[0]
}

func filterLayers(p scene.Panel, kind scene.Kind) []scene.Layer {
	return slices.DeleteFunc(slices.Clone(p.Layers), func(l scene.Layer) bool { return l.Kind != kind })
}

func mustRender(t *testing.T, f Figure) Rendering {
	t.Helper()
	rendering, err := f.Render()
	if err != nil {
		t.Fatal(err)
	}
	return rendering
}

func joinTickLabels(a scene.Axis) string {
	return strings.Join(Map(a.Ticks, func(t scene.Tick) string { return t.Text }), " ")
}

func assertNear(t *testing.T, description string, actual, expected, tolerance float64) {
	t.Helper()
	if !(math.Abs(actual-expected) <= tolerance) {
		t.Errorf("%s is %v, expected %v", description, actual, expected)
	}
}

// assertRenderErrors checks that rendering each figure fails with an error that contains its map key.
func assertRenderErrors(t *testing.T, figures map[string]Figure) {
	t.Helper()
	for expectedMessage, f := range figures {
		if _, err := f.Render(); err == nil || !strings.Contains(err.Error(), expectedMessage) {
			t.Errorf("the error is %v, expected an error with %q", err, expectedMessage)
		}
	}
}
