package human

import (
	"fmt"
	"strings"
	"unicode"
)

// Visible writes each character that a terminal or a page would hide or obey
// as its code point, such as <U+202E>. Line feeds and tabs stay.
func Visible(text string) string {
	const brailleBlank = '\u2800'
	var out strings.Builder
	for _, r := range text {
		blank := r > unicode.MaxASCII && (r == brailleBlank || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector))
		if r == '\n' || r == '\t' || unicode.IsPrint(r) && !blank {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "<%U>", r)
		}
	}
	return out.String()
}
