package checker

import (
	"cmp"
	"io"
	"mime"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"

	"hop/internal/links"
	"hop/store"
)

const (
	// maxPageBytes counts after decompression.
	maxPageBytes   = 1 << 20
	maxDescription = 300
	maxImageBytes  = 2048
)

// readPage returns what an HTML page says of itself. It reads no further than
// it must, and a page that breaks off keeps what came before.
func readPage(body io.Reader, contentType string, at address) store.Preview {
	if media, _, _ := mime.ParseMediaType(contentType); media != "text/html" && media != "application/xhtml+xml" && contentType != "" {
		return store.Preview{}
	}
	text, err := charset.NewReader(io.LimitReader(body, maxPageBytes), contentType)
	if err != nil {
		return store.Preview{}
	}
	h := readHead(text)
	page := store.Preview{
		Title:       cmp.Or(oneLine(h.title, links.MaxTitle), oneLine(h.meta["og:title"], links.MaxTitle)),
		Description: cmp.Or(oneLine(h.meta["og:description"], maxDescription), oneLine(h.meta["description"], maxDescription)),
	}
	if ref := strings.TrimSpace(h.meta["og:image"]); ref != "" {
		if image, web := at.resolve(ref); web && len(image.String()) <= maxImageBytes {
			page.Image = image.String()
		}
	}
	return page
}

// head is the first title of a page, and the first of each meta element that matters.
type head struct {
	title string
	meta  map[string]string
}

func readHead(page io.Reader) head {
	h := head{meta: map[string]string{}}
	for tokens := html.NewTokenizer(page); ; {
		kind := tokens.Next()
		if kind == html.ErrorToken {
			return h
		}
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		switch tag := tokens.Token(); {
		case tag.DataAtom == atom.Svg, h.title != "" && startsBody(tag.DataAtom):
			return h // a drawing's title is not the page's
		case tag.DataAtom == atom.Title && h.title == "" && tokens.Next() == html.TextToken:
			text := string(tokens.Text())
			if tokens.Next() == html.EndTagToken {
				h.title = text
			}
		case tag.DataAtom == atom.Meta:
			switch name := strings.ToLower(cmp.Or(attribute(tag, "property"), attribute(tag, "name"))); name {
			case "og:title", "og:description", "og:image", "description":
				h.meta[name] = cmp.Or(h.meta[name], attribute(tag, "content"))
			}
		}
	}
}

// startsBody reports whether an element ends the head. The body's own tag may be left out.
func startsBody(element atom.Atom) bool {
	switch element {
	case atom.Body, atom.P, atom.H1, atom.Header, atom.Main, atom.Nav, atom.Table:
		return true
	}
	return false
}

func attribute(tag html.Token, name string) string {
	for _, a := range tag.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// oneLine puts text on one line and clips it. Text that was garbled in decoding is worse than none.
func oneLine(text string, characters int) string {
	var out []rune
	for word := range strings.FieldsSeq(text) {
		for _, r := range word + " " {
			if r == utf8.RuneError || unicode.IsControl(r) {
				return ""
			}
			out = append(out, r)
			if len(out) == characters {
				return strings.TrimSpace(string(out))
			}
		}
	}
	return strings.TrimSpace(string(out))
}
