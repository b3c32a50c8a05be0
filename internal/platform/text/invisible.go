package text

import (
	"fmt"
	"strings"
	"unicode"
)

// Invisible reports whether r shows as nothing or as blank space.
func Invisible(r rune) bool {
	return unicode.In(r, unicode.White_Space, unicode.Cf, unicode.Variation_Selector,
		unicode.Other_Default_Ignorable_Code_Point)
}

// EscapeInvisible writes each invisible character of s as an escape, such as \u200b.
func EscapeInvisible(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch {
		case !Invisible(r):
			out.WriteRune(r)
		case r <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
	}
	return out.String()
}
