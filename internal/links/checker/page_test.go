package checker

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"hop/internal/links"
	"hop/store"
)

func pageOf(contentType, body string) store.Preview {
	from, _ := parseAddress("https://example.com/a/b")
	return readPage(strings.NewReader(body), contentType, from)
}

func TestTitles(t *testing.T) {
	const html, nihongo = "text/html", "\x93\xfa\x96\x7b\x8c\xea"
	script := "<!doctype html><script>" + strings.Repeat("f();", 500) + "</script>"
	for _, c := range []struct{ name, contentType, body, want string }{
		{"entities", html, "<title>A &amp; B &lt;b&gt; &eacute;</title>", "A & B <b> é"},
		{"white space", html, "<TITLE lang=en>\n  A\t\n B </TITLE>", "A B"},
		{"Shift_JIS by header", html + "; charset=Shift_JIS", "<title>" + nihongo + "</title>", "日本語"},
		{"Shift_JIS by meta", html, "<meta charset=shift_jis><title>" + nihongo + "</title>", "日本語"},
		{"windows-1251", html, `<meta http-equiv=Content-Type content="text/html; charset=windows-1251"><title>` + "\xc4\xe0</title>", "Да"},
		{"UTF-16", html, "\xff\xfe" + strings.Join(strings.Split("<title>A</title>", ""), "\x00") + "\x00", "A"},
		{"UTF-8 undeclared", html, "<title>Größe</title>", "Größe"},
		{"UTF-8 by header, after a kilobyte", html + "; charset=utf-8", script + "<title>Café</title>", "Café"},
		{"a card's, by meta", html, "<meta charset=utf-8>" + script + "<meta property=og:title content=日本語>", "日本語"},
		{"windows-1252 undeclared", html, script + "<title>Caf\xe9 &amp; th\xe9</title>", "Café & thé"},
		{"a declaration in a comment", html, "<!-- <meta charset=gbk> --><title>" + nihongo + "</title><meta charset=shift_jis>", "日本語"},
		{"a declaration after a kilobyte is too late", html, script + "<meta charset=utf-8><title>Café</title>", "CafÃ©"},
		{"a mark overrules a declaration", html, "\ufeff<meta charset=shift_jis><title>Größe</title>", "Größe"},
		{"ISO-2022-JP", html, "<meta charset=iso-2022-jp><title>\x1b$BF|K\\8l\x1b(B</title>", "日本語"},
		{"a wrong charset", html + "; charset=utf-8", "<title>" + nihongo + "</title>", ""},
		{"control characters", html, "<title>A\x1b[31m</title>", ""},
		{"too long", html + "; charset=utf-8", "<title>" + strings.Repeat("é", 600) + "</title>", strings.Repeat("é", links.MaxTitle)},
		{"cut short", html, "<title>A long", ""},
		{"the first", html, "<!-- <title>C</title> --><script>'<title>S</title>'</script><title>A</title><title>B</title>", "A"},
		{"a drawing's", html, "<body><svg><title>Icon</title></svg>", ""},
		{"only a card's", html, `<title></title><meta property="og:title" content="Card">`, "Card"},
		{"not HTML", "application/json", `"<title>A</title>"`, ""},
		{"no body", html, "", ""},
	} {
		if got := pageOf(c.contentType, c.body).Title; got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestPreview(t *testing.T) {
	got := pageOf("text/html", `<title>T</title><meta name=description content=Plain>
		<meta property=og:description content="D &amp; E"><meta property=og:image content="../i.png"/>`)
	if want := (store.Preview{Title: "T", Description: "D & E", Image: "https://example.com/i.png"}); got != want {
		t.Errorf("got %+v", got)
	}
	if got := pageOf("text/html", `<meta property=og:image content="javascript:alert(1)">`); got.Image != "" {
		t.Errorf("got %+v", got)
	}
}

func FuzzPage(f *testing.F) {
	f.Add("text/html", `<meta charset=euc-kr><title>a&#0;</title><meta property=og:image content=//a/b>`)
	f.Fuzz(func(t *testing.T, contentType, body string) {
		p := pageOf(contentType, body)
		if all := p.Title + p.Description + p.Image; !utf8.ValidString(all) || strings.ContainsFunc(all, unicode.IsControl) || utf8.RuneCountInString(p.Title) > links.MaxTitle {
			t.Errorf("got %+v", p)
		}
	})
}
