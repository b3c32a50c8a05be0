package text

import "testing"

func TestShortening(t *testing.T) {
	for _, c := range []struct {
		in                  string
		n                   int
		truncated, ellipsed string
	}{
		{"", 0, "", ""},
		{"abc", 0, "", "…"},
		{"abc", 3, "abc", "abc"},
		{"äöü日本", 4, "äöü日", "äöü日…"},
	} {
		if got := Truncate(c.in, c.n); got != c.truncated {
			t.Errorf("Truncate(%q, %d) = %q, want %q", c.in, c.n, got, c.truncated)
		}
		if got := Ellipsize(c.in, c.n); got != c.ellipsed {
			t.Errorf("Ellipsize(%q, %d) = %q, want %q", c.in, c.n, got, c.ellipsed)
		}
	}
}
