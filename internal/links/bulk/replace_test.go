package bulk

import (
	"strings"
	"testing"

	"hop/internal/links/destination"
)

func TestReplace(t *testing.T) {
	t.Parallel()
	const refused, invalid = "refused", "invalid"
	for _, c := range []struct{ from, to, url, want string }{
		{"https://old.example/", "https://new.example/", "https://old.example/a?b#c", "https://new.example/a?b#c"},
		{"https://old.example/", "https://new.example/", "https://old.example", "https://new.example/"},
		{"https://old.example/", "https://new.example/", "https://old.example?A=b", "https://new.example/?A=b"},
		{"https://old.example/", "https://new.example/", "HTTPS://Old.Example/Page", "https://new.example/Page"},
		{"https://OLD.example/", "https://new.example/", "https://old.example/", "https://new.example/"},
		{"https://old.example/", "https://new.example/", "http://old.example/", ""},
		{"https://old.example/", "https://new.example/", "https://old.example.org/", ""},
		{"https://old.example/", "https://new.example/", "https://other.example/?to=https://old.example/", ""},
		{"https://old.example/Blog/", "https://new.example/", "https://old.example/blog/a", ""},
		{"https://old.example/blog/", "https://new.example/", "https://old.example/blog", ""},
		{"https://old.example", "https://new.example", "https://old.example/a", "https://new.example/a"},
		{"https://old.example", "https://new.example", "https://old.example.org/a", ""},
		{"https://old.example", "https://new.example", "https://old.example:8443/a", ""},
		{"https://old.example", "https://new.example", "https://old.example@other.example/a", ""},
		{"https://old.example", "https://example.com/old", "https://old.example/a", "https://example.com/old/a"},
		{"https://example.com/blog", "https://blog.example.com", "https://example.com/blog/a", "https://blog.example.com/a"},
		{"https://example.com/blog", "https://blog.example.com", "https://example.com/blogger", refused},
		{"http://", "https://", "http://example.com/a", "https://example.com/a"},
		{"https://bücher.example", "https://new.example", "https://xn--bcher-kva.example/a", "https://new.example/a"},
		{"https://old.example/für/", "https://new.example/", "https://old.example/f%C3%BCr/a", "https://new.example/a"},
		{"https://old.example/", "https://new.example/?page=", "https://old.example/a", "https://new.example/?page=a"},
		{"mailto:old@", "mailto:new@", "mailto:old@example.com", "mailto:new@example.com"},
		{"https://old.example/", "https://new.example", "", invalid},
		{"https://old.example", "https://new.example/", "", invalid},
		{"https://old.example/", "https://", "", invalid},
		{"old.example", "new.example", "", invalid},
		{"old.example:8080", "https://new.example", "", invalid},
		{"", "https://new.example/", "", invalid},
		{"https://old.example/", "https://old.example/", "", invalid},
	} {
		got := invalid
		if r, err := (Replacement{From: c.from, To: c.to}).checked(); err == nil {
			got, err = r.replace(c.url)
			if err != nil {
				got = refused
			}
		}
		if c.want == "" {
			c.want = c.url
		}
		if got != c.want {
			t.Errorf("%s to %s makes %q of %q, want %q", c.from, c.to, got, c.url, c.want)
		}
	}
}

// If the new start names a host, every replaced destination is on that host.
func FuzzReplaceKeepsTheNewHost(f *testing.F) {
	f.Add("https://old.example/a", "", "https://old.example/a.evil.example/")
	f.Add("https://old.example", "/b", "https://old.example?@evil.example")
	f.Add("https://old.example/", "/", "https://OLD.example#x")
	f.Fuzz(func(t *testing.T, from, path, typed string) {
		url, err := destination.Web().Normalize(typed)
		if err != nil || path != "" && !strings.HasPrefix(path, "/") {
			return
		}
		r, err := Replacement{From: from, To: "https://new.example" + path}.checked()
		if err != nil {
			return
		}
		if got, err := r.replace(url); err == nil && got != url && destination.Host(got) != "new.example" {
			t.Errorf("%q to %q makes %q of %q", r.From, r.To, got, url)
		}
	})
}
