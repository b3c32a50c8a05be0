package analytics

import (
	"bytes"
	"encoding/hex"
	"unicode"
	"unicode/utf8"

	"hop/store"
)

// maxText is how many bytes are kept of a parameter's value, or of a city's name.
const maxText = 64

// appendParameter appends the first value of a parameter in a raw query to an
// empty dst, decoded and in lower case.
func appendParameter(dst, query []byte, name string) []byte {
	for len(query) > 0 {
		var pair []byte
		pair, query, _ = bytes.Cut(query, []byte("&"))
		if key, value, _ := bytes.Cut(pair, []byte("=")); string(key) == name {
			var buffer [2 * maxText]byte
			return appendText(dst, appendUnescaped(buffer[:0], value, ' '), true)
		}
	}
	return dst
}

func parseParameter(text string) string { return string(appendText(nil, []byte(text), true)) }

// appendUnescaped undoes percent-encoding until dst is full, and writes plus for "+".
// Unlike net/url it does not allocate, and keeps a stray "%".
func appendUnescaped(dst, text []byte, plus byte) []byte {
	for i := 0; i < len(text) && len(dst) < cap(dst); i++ {
		c := [1]byte{text[i]}
		switch {
		case c[0] == '+':
			c[0] = plus
		case c[0] == '%' && i+2 < len(text) && isHex(text[i+1]) && isHex(text[i+2]):
			_, _ = hex.Decode(c[:], text[i+1:i+3]) // both digits are checked
			i += 2
		}
		dst = append(dst, c[0])
	}
	return dst
}

func isHex(c byte) bool { return c-'0' < 10 || lower(c)-'a' < 6 }

// appendText appends up to maxText bytes of text to an empty dst, without spaces
// at either end. What is not printable UTF-8 becomes "other" as a whole.
func appendText(dst, text []byte, toLower bool) []byte {
	for text = bytes.TrimSpace(text); len(text) > 0 && len(dst) < maxText; {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError || !unicode.IsGraphic(r) {
			return append(dst[:0], store.Other...)
		}
		if toLower {
			r = unicode.ToLower(r)
		}
		if len(dst)+utf8.RuneLen(r) > maxText {
			break
		}
		dst = utf8.AppendRune(dst, r)
		text = text[size:]
	}
	return dst[:len(bytes.TrimSpace(dst))]
}
