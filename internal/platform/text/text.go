// Package text shortens users' text by characters, never in the middle of one.
package text

// Truncate returns the first n characters of s.
func Truncate(s string, n int) string {
	for at := range s {
		if n == 0 {
			return s[:at]
		}
		n--
	}
	return s
}

// Ellipsize is Truncate, with "…" added if any of s was left out.
func Ellipsize(s string, n int) string {
	if short := Truncate(s, n); len(short) < len(s) {
		return short + "…"
	}
	return s
}
