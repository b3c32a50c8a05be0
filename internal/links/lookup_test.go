package links

import (
	"slices"
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"hop/internal/domains"
	"hop/internal/testutil/pebbletest"
	"hop/store"
)

func sourceOf(t testing.TB, links ...store.Link) Source {
	t.Helper()
	s := pebbletest.New(t)
	for i := range links {
		links[i].ID, links[i].Version = store.LinkID(i+1), 1
	}
	if err := s.Commit(t.Context(), store.Change{Creates: links, Verbatim: true}); err != nil {
		t.Fatal(err)
	}
	return storeSource{ctx: t.Context(), store: s}
}

func aliased(codes ...string) (l store.Link) {
	for _, code := range codes {
		l.Codes = append(l.Codes, store.Code{Text: code, Alias: true})
	}
	return l
}

func forwarding(code string) store.Link {
	l := aliased(code)
	l.ForwardPath = true
	return l
}

func lookupFixture(t testing.TB) Source {
	return sourceOf(t,
		store.Link{Codes: []store.Code{{Text: "Ab3xYz9"}}},
		aliased("promo"), aliased("SpringSale"), aliased("aB3"), aliased("Ab3"), aliased("Docs", "DOCS"),
		aliased("v1"), aliased("v1."), aliased("c"), aliased("c+"), aliased("café"), aliased("100%"),
		forwarding("gh"), forwarding("gh/team"), aliased("gh/plain"), aliased("yo♥"), aliased("I❤\ufe0fNY"),
	)
}

func TestLookup(t *testing.T) {
	source := lookupFixture(t)
	// The result is the link's code, then a space and the rest of the path, or a plus for a preview.
	for path, want := range map[string]string{
		"Ab3xYz9": "Ab3xYz9", "Ab3xYz9.": "Ab3xYz9", "ab3xyz9": "",
		"promo.": "promo", "promo)": "promo", "promo/": "promo", "promo).": "promo", "promo%E3%80%82": "promo", "promo-": "", "promo/x": "",
		"promo%20": "promo", "promo%E2%80%8B": "promo", "promo》": "promo", "promo؟": "promo", "promo।%C2%A0": "promo", "promo%0A": "promo",
		"promo).%20%20%20%20%20": "promo", "promo_": "", "promo+.": "promo +", "yo♥%EF%B8%8F": "yo♥", "I❤NY": "I❤\ufe0fNY",
		"%E2%80%8Bpromo": "promo", "Spring%C2%ADsale.": "SpringSale", "gh/%E2%80%8Eplain": "gh/plain", "%E2%80%8Fgh/a": "gh /a", "pro%20mo": "",
		"springsale": "SpringSale", "SPRINGSALE!": "SpringSale",
		"aB3": "aB3", "Ab3": "Ab3", "ab3": "", "docs": "Docs",
		"v1": "v1", "v1.": "v1.", "v1.)": "v1.",
		"promo+": "promo +", "c+": "c+", "c++": "c+ +",
		"caf%C3%A9": "café", "cafe%CC%81": "café", "CAF%C3%89": "café", "100%": "100%", "100%25": "100%",
		"gh/": "gh", "gh/a/b%2Fc": "gh /a/b%2Fc", "GH/a": "gh /a", "gh/team/x": "gh/team /x", "gh/plain": "gh/plain", "gh/plain/x": "gh /plain/x",
		"gh/c++": "gh /c++", "%00promo": "", "%FF": "", "...": "",
	} {
		match, err := Lookup(source, &domains.Domain{}, path)
		got := ""
		if match.Link != nil {
			got = strings.TrimSpace(match.Link.Codes[0].Text + " " + match.Rest)
		}
		if match.Preview {
			got += " +"
		}
		if got != want || err != nil {
			t.Errorf("Lookup(%q) = %q, %v; want %q", path, got, err, want)
		}
	}
}

// A path leads only to a link one of whose codes it starts with.
func FuzzLookup(f *testing.F) {
	for _, seed := range []string{"promo).", "gh/a/%2e%2e", "%", "c++", "gh%2Fteam/x"} {
		f.Add(seed)
	}
	source := lookupFixture(f)
	f.Fuzz(func(t *testing.T, path string) {
		match, err := Lookup(source, &domains.Domain{}, path)
		if err != nil || !strings.HasSuffix(path, match.Rest) {
			t.Fatalf("Lookup(%q) = %+v, %v", path, match, err)
		}
		asked := withoutSelectors(withoutLayoutMarks(store.Fold(DecodePath(strings.TrimSuffix(path, match.Rest)))))
		if match.Link != nil && !slices.ContainsFunc(match.Link.Codes, func(c store.Code) bool { return strings.HasPrefix(asked, withoutSelectors(store.Fold(c.Text))) }) {
			t.Fatalf("%q led to %v", path, match.Link.Codes)
		}
	})
}

var aliases = map[string]bool{
	"spring-sale_2~x.pdf": true, "a/b/c": true, "메뉴": true, "हिन्दी": true, "🎉": true, "👩🏽‍💻": true, "🇩🇪": true, "❤️": true, "rest": true, "-": true,
	strings.Repeat("é", 64): true, strings.Repeat("e\u0301", 64): true, strings.Repeat("a", 65): false,
	"": false, "a?b": false, "a#b": false, "a b": false, "a%20b": false, "a+": false, `a\b`: false, "a\u202eb": false, "a\u200db": false, "\u3164": false,
	"/a": false, "a/": false, "a//b": false, ".a": false, "a.": false, "a/../b": false, "a/./b": false,
	"api": false, "Admin": false, "api/x": false, "-/x": false, "rest/x": false, "robots.txt": false, "Favicon.ico": false, "pricing": false,
}

func TestAliasRules(t *testing.T) {
	s := New(Config{Reserved: []string{"Pricing"}})
	for alias, allowed := range aliases {
		if _, err := s.newAlias(alias); (err == nil) != allowed {
			t.Errorf("newAlias(%q) gave %v", alias, err)
		}
	}
}

// Every accepted alias arrives as itself, typed into a browser or escaped by hop.
func FuzzAliasIsReachable(f *testing.F) {
	for alias := range aliases {
		f.Add(alias)
	}
	s := New(Config{})
	f.Fuzz(func(t *testing.T, raw string) {
		alias, err := s.newAlias(raw)
		if err != nil {
			return
		}
		for _, typed := range []string{alias.Text, domains.EscapeCode(alias.Text)} {
			url, err := whatwg.Parse("https://go.example.com/" + typed)
			if err != nil {
				t.Fatal(err)
			}
			if path := url.Pathname()[1:]; DecodePath(path) != alias.Text || OwnPath(path) {
				t.Fatalf("the alias %q arrives as %q", alias.Text, path)
			}
		}
	})
}
