package scene

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
	"gonum.org/v1/plot/font"
)

// DefaultFont returns the font that measures text: Liberation Sans, which covers Greek and has the metrics of Arial, the browser's font.
var DefaultFont = sync.OnceValue(func() *opentype.Font {
	face, err := opentype.Parse(liberationsansregular.TTF)
	if err != nil {
		panic(err) // the font is compiled in
	}
	return face
})

const (
	superscripts = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺⁼⁽⁾ⁿⁱᵀᵗᵏ"
	subscripts   = "₀₁₂₃₄₅₆₇₈₉₋₊₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚₛₜₓ"
)

func formatSuperscript(n int) string { return mapDigits([]rune(superscripts), n) }

// FormatSubscript formats n in Unicode subscript digits.
func FormatSubscript(n int) string { return mapDigits([]rune(subscripts), n) }

func mapDigits(digits []rune, n int) string {
	return strings.Map(func(r rune) rune { return digits[strings.IndexRune("0123456789-", r)] }, strconv.Itoa(n))
}

// HasGlyph reports whether the font can draw r.
func HasGlyph(face *opentype.Font, r rune) bool {
	index, err := face.GlyphIndex(nil, r)
	return err == nil && index != 0
}

// TextRun is a piece of text in one size, on one baseline.
type TextRun struct {
	Text           string
	Size           float64
	BaselineOffset float64 // above the baseline, in pixels
}

// SplitRuns splits text into runs. The font lacks many subscripts and superscripts, so all of them are drawn
// as ordinary characters with a smaller size and a shifted baseline. Characters that XML forbids become spaces.
func SplitRuns(text string, size float64) []TextRun {
	var runs []TextRun
	for _, r := range text {
		glyph, scale, offset := string(r), 1.0, 0.0
		switch {
		case strings.ContainsRune(superscripts, r):
			glyph, scale, offset = norm.NFKC.String(glyph), 0.75, 0.38*size
		case strings.ContainsRune(subscripts, r):
			glyph, scale, offset = norm.NFKC.String(glyph), 0.75, -0.2*size
		case unicode.In(r, unicode.Cc, unicode.Noncharacter_Code_Point):
			glyph = " "
		}
		if len(runs) == 0 || runs[len(runs)-1].BaselineOffset != offset {
			runs = append(runs, TextRun{Size: size * scale, BaselineOffset: offset})
		}
		runs[len(runs)-1].Text += glyph
	}
	return runs
}

// Width returns the width of the run in pixels. It is an estimate for characters that the default font
// lacks, so that the layout does not depend on the installed fonts.
func (run TextRun) Width() float64 {
	const estimatedEms = 0.55
	missingEms := 0.0
	covered := strings.Map(func(r rune) rune {
		switch kind := width.LookupRune(r).Kind(); {
		case r < utf8.RuneSelf || HasGlyph(DefaultFont(), r):
			return r
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			missingEms++
		case !unicode.Is(unicode.Mn, r):
			missingEms += estimatedEms
		}
		return -1
	}, run.Text)
	face := font.Face{Font: font.Font{Size: font.Length(run.Size)}, Face: DefaultFont()}
	return float64(face.Width(covered)) + missingEms*run.Size
}

// TextWidth returns the width of one line of text in pixels.
func TextWidth(text string, size float64) float64 {
	total := 0.0
	for _, run := range SplitRuns(text, size) {
		total += run.Width()
	}
	return total
}

// truncateMiddle is TruncateText with the ellipsis in the middle, because long column names often differ
// only at their ends.
func truncateMiddle(text string, size, maxWidth float64) string {
	if TruncateText(text, size, maxWidth) == text {
		return text
	}
	reverse := func(s string) string {
		runes := []rune(s)
		slices.Reverse(runes)
		return string(runes)
	}
	return TruncateText(text, size, maxWidth/2) + reverse(strings.TrimSuffix(TruncateText(reverse(text), size, maxWidth/2+size), "…"))
}

// TruncateText cuts text to at most maxWidth pixels, ending it with an ellipsis.
func TruncateText(text string, size, maxWidth float64) string {
	runes := []rune(text)
	if maxRunes := int(maxWidth / 2); len(runes) > maxRunes { // no glyph is narrower than 2 pixels
		runes = runes[:max(maxRunes, 0)]
	} else if TextWidth(text, size) <= maxWidth {
		return text
	}
	for len(runes) > 0 && TextWidth(string(runes)+"…", size) > maxWidth {
		runes = runes[:len(runes)-1]
	}
	return string(runes) + "…"
}

// WrapText breaks text at spaces into lines of at most maxWidth pixels.
func WrapText(text string, size, maxWidth float64) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && TextWidth(lines[last]+" "+word, size) <= maxWidth {
			lines[last] += " " + word
		} else {
			lines = append(lines, TruncateText(word, size, maxWidth))
		}
	}
	return lines
}
