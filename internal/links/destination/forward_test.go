package destination

import (
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

func TestForwardingDoesNotAllocate(t *testing.T) {
	const want = "https://example.com/docs/a%20b%5C?id=7&ref=x#top"
	buffer := make([]byte, 0, len(want))
	allocations := testing.AllocsPerRun(10, func() {
		buffer = AppendForwarded(buffer[:0], "https://example.com/docs/?id=7#top", `/a b\`, "ref=x")
	})
	if string(buffer) != want || allocations > 0 {
		t.Errorf("got %s with %v allocations, want %s with none", buffer, allocations, want)
	}
}

func FuzzForwardingKeepsTheHost(f *testing.F) {
	f.Add("https://example.com", "@evil.example", "@evil.example")
	f.Add("https://example.com/", `/\evil.example`, "#x")
	f.Add(`https:///example.com\?a&#f`, "\r\nSet-Cookie: a", "é")
	f.Add("mailto:hi@example.com", "/evil.example", "cc=x")
	f.Fuzz(func(t *testing.T, raw, rest, query string) {
		url, err := append(Web(), "mailto").Normalize(raw)
		if err != nil {
			return
		}
		location := string(AppendForwarded(nil, url, "/"+rest, query))
		before, _ := whatwg.Parse(url)
		after, err := whatwg.Parse(location)
		if err != nil || after.Scheme() != before.Scheme() || after.Host() != before.Host() || after.Username() != before.Username() || after.Hash() != before.Hash() {
			t.Fatalf("%q became %q, %v", url, location, err)
		}
		if strings.ContainsFunc(location, func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Fatalf("%q is not fit for a header", location)
		}
		if same := string(AppendForwarded(nil, url, "", "")); same != url {
			t.Fatalf("with nothing to forward, %q became %q", url, same)
		}
	})
}
