package destination

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"unicode"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"hop/internal/platform/fault"
	"hop/internal/testutil/testenv"
)

const unchanged = ""

var accepted = []struct{ in, want string }{
	{"https://example.com/c%2B%2B/a%2Fb?k=x%2fy%3D", unchanged},
	{"https://example.com/?z=1&print&a=2", unchanged},
	{"https://my_team.example.com/", unchanged},
	{"http://example.com:7/", unchanged},
	{"HTTPS://Example.COM:443/a/../b?'{x}'#|", unchanged},
	{"http://intranet/100%", unchanged},
	{"http://[::1]:8080", unchanged},
	{"mailto:hi@example.com?subject=A%20B", unchanged},
	{" \thttps://example.com/a\r\n", "https://example.com/a"},
	{"\ufeffhttps://example.com/a\u200b\u2060 \u200e", "https://example.com/a"},
	{"https://example.com/❤\ufe0f", "https://example.com/%E2%9D%A4%EF%B8%8F"},
	{"https://web.example.com/2020/https://example.com/", unchanged},
	{"http://http:8080/", unchanged},
	{"example.com/page?u=http://x", "https://example.com/page?u=http://x"},
	{"example.com:8443/a", "https://example.com:8443/a"},
	{"localhost:3000", "https://localhost:3000"},
	{"//example.com/a", "https://example.com/a"},
	{"https:example.com/a", "https://example.com/a"},
	{"https://example.com/annual report.pdf", "https://example.com/annual%20report.pdf"},
	{"https://bücher.example.com/größe", "https://xn--bcher-kva.example.com/gr%C3%B6%C3%9Fe"},
	{"https://example.com/" + strings.Repeat("a", MaxBytes-20), unchanged},
}

func TestAccepted(t *testing.T) {
	for _, c := range accepted {
		if c.want == unchanged {
			c.want = c.in
		}
		if got, err := append(Web(), "mailto").Normalize(c.in); got != c.want || err != nil {
			t.Errorf("Normalize(%.80q) = %.80q, %v; want %.80q", c.in, got, err, c.want)
		}
	}
}

func TestRefused(t *testing.T) {
	for in, cause := range map[string]string{
		" ":                           "required",
		"https://https://example.com": "scheme twice",
		"http://HTTPS//example.com":   "scheme twice",
		"word":                        "not a URL",
		"/a/path.html":                "not a URL",
		"hi@example.com":              "not a URL",
		"https://":                    "would not open",
		"https://exa mple.com/":       "would not open",
		"https://example.com:99999/":  "would not open",
		"https://example.com/a\r\nb":  "control character",
		"https://example.com/\u0085b": "control character",
		"https://example.com/\xff":    "UTF-8",
		"JavaScript:alert(1)":         "never allowed",
		"tel:123":                     "--allow-schemes",
		"https:" + strings.Repeat("@", 16000) + "example.com/":    "1024",
		"https://example.com/" + strings.Repeat("a", MaxBytes-19): "16384",
		"https://example.com/" + strings.Repeat("é", MaxBytes/4):  "16384",
	} {
		if got, err := Web().Normalize(in); !fault.Is(err, fault.InvalidURL) || !strings.Contains(err.Error(), cause) {
			t.Errorf("Normalize(%.80q) = %.80q, %v; want an error with %q", in, got, err, cause)
		}
	}
}

func TestCheckPublic(t *testing.T) {
	for url, allowed := range map[string]bool{
		"https://example.com/@me": true, "https://1.example.com./": true,
		"https://me@example.com/": false, "http://192.0.2.1/": false, "http://0xC0000201/": false, "http://[2001:db8::1]/": false,
		"http://intranet/": false, "http://nas.local./": false, "http://a.LOCALHOST/": false, "mailto:hi@example.com": false,
	} {
		if err := CheckPublic(url); (err == nil) != allowed {
			t.Errorf("CheckPublic(%q) = %v", url, err)
		}
	}
}

func href(t *testing.T, url string) string {
	t.Helper()
	// A browser reads Location relative to the short link.
	parsed, err := whatwg.ParseRef("https://short.example/code", url)
	if err != nil {
		t.Fatalf("a browser would not open %q: %v", url, err)
	}
	return parsed.Href(false)
}

func FuzzNormalize(f *testing.F) {
	for _, c := range accepted[:len(accepted)-1] {
		f.Add(c.in)
	}
	f.Fuzz(func(t *testing.T, in string) {
		got, err := Web().Normalize(in)
		if err != nil {
			return
		}
		if strings.ContainsFunc(got, func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Fatalf("%q became %q, which is not fit for a header", in, got)
		}
		if again, err := Web().Normalize(got); again != got || err != nil {
			t.Fatalf("%q became %q, and then %q, %v", in, got, again, err)
		}
		if direct, err := whatwg.Parse(got); err != nil || direct.Href(false) != href(t, got) {
			t.Fatalf("%q became %q, which depends on the short link", in, got)
		}
	})
}

func FuzzPlainOriginAgreesWithTheParser(f *testing.F) {
	for _, seed := range []string{"https://a-.b..example/%zz\\", "http://1.2.3.x?", "http://a.0x1/", "https://xn--a.example#", "https://a/@b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, url string) {
		if scheme, host, ok := plainOrigin(url); ok {
			if parsed, err := whatwg.Parse(url); err != nil || parsed.Scheme() != scheme || parsed.Hostname() != host {
				t.Fatalf("%q has the scheme %s and the host %s; the parser gives %v, %v", url, scheme, host, parsed, err)
			}
		}
	})
}

func TestURLStandard(t *testing.T) {
	text, err := os.ReadFile(testenv.Corpus(t, "urltestdata.json"))
	var entries []json.RawMessage
	if err == nil {
		err = json.Unmarshal(text, &entries)
	}
	if err != nil {
		t.Fatal(err)
	}
	var checked, oddLabels int
	for _, entry := range entries {
		var c struct {
			Input, Href string
			Base        *string
			Failure     bool
		}
		if json.Unmarshal(entry, &c) != nil || c.Base != nil {
			continue // a comment, or a relative URL
		}
		in := strings.TrimSpace(c.Input)
		if lower := strings.ToLower(in); !strings.HasPrefix(lower, "http:") && !strings.HasPrefix(lower, "https:") {
			continue
		}
		checked++
		got, err := Web().Normalize(c.Input)
		switch {
		case strings.ContainsFunc(in, unicode.IsControl) || c.Failure:
			if err == nil {
				t.Errorf("%q was accepted as %q", c.Input, got)
			}
		case err != nil && strings.Contains(strings.ToLower(in), "xn--"):
			oddLabels++ // malformed punycode, which the standard lets through and the parser does not
		case err != nil:
			t.Errorf("%q was refused: %v", c.Input, err)
		case href(t, got) != c.Href:
			t.Errorf("%q became %q, want the same place as %q", c.Input, got, c.Href)
		}
	}
	if checked < 200 || oddLabels > 7 {
		t.Errorf("checked %d cases, and refused %d for their xn-- labels", checked, oddLabels)
	}
}

func TestRealURLsComeBackAsTheyAre(t *testing.T) {
	text, err := os.ReadFile(testenv.Corpus(t, "urls.txt"))
	if err != nil {
		t.Fatal(err)
	}
	var refused []string
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line = strings.TrimSpace(line)
		got, err := Web().Normalize(line)
		plain := strings.Contains(line, "://") && !strings.ContainsFunc(line, func(r rune) bool { return r <= ' ' || r > '~' })
		if err != nil {
			refused = append(refused, line)
		} else if plain && got != line {
			t.Errorf("%q became %q", line, got)
		}
	}
	if len(refused) != 1 {
		t.Errorf("refused %q, want only the one invalid line", refused)
	}
}
