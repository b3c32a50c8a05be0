package checker

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRobots(t *testing.T) {
	const all = "User-agent: *\n"
	for _, c := range []struct{ name, file, allowed, refused string }{
		{"empty", "", "/ /a", ""},
		{"a prefix", all + "Disallow: /a", "/ /A /b/a", "/a /ab /a/b"},
		{"an empty rule", all + "Disallow:", "/a", ""},
		{"robots.txt itself", all + "Disallow: /", "/robots.txt", "/ /a"},
		{"the longest wins", all + "Allow: /a\nDisallow: /a/b\nAllow: /a/b/c", "/a/x /a/b/c", "/a/b/x"},
		{"a tie allows", all + "Disallow: /a\nAllow: /a\nAllow: /b\nDisallow: /b", "/a /b", ""},
		{"a wildcard starts at the root", all + "Disallow: /a*c", "/x/abc /ab", "/ac /ab/cd"},
		{"the end", all + "Disallow: /*.pdf$\nDisallow: /x$", "/a.pdf?b /xy", "/a.pdf /a.pdf.pdf /x"},
		{"the query", all + "Disallow: /*?s=", "/a?t=1", "/a?s=1"},
		{"escaped wildcards", all + "Disallow: /a-%2A\nDisallow: /b-%24", "/a-x /b-", "/a-* /b-$"},
		{"spellings", all + "Disallow: /ツ\nDisallow: /%62c\nDisallow: /d%2fe", "/d/e", "/%E3%83%84 /%e3%83%84 /bc /b%63 /d%2Fe"},
		{"its own group alone", all + "Disallow: /a\n\nUser-agent: HOP-Checker/2\nDisallow: /b", "/a", "/b"},
		{"its own group is empty", all + "Disallow: /\nUser-agent: hop-checker", "/a", ""},
		{"groups join", "User-agent: hop-checker\nDisallow: /a\nUser-agent: x\nDisallow: /b\nUser-agent: hop-checker\nDisallow: /c", "/b", "/a /c"},
		{"a shared group", "User-agent: hop-checker\nSitemap: /s\n\nUser-agent: x\nDisallow: /a", "", "/a"},
		{"other names", "User-agent: hop\nUser-agent: hop-checker-x\nDisallow: /", "/a", ""},
		{"stray lines", "Disallow: /a\n<html>\n" + all + "Crawl-delay: soon\nDisallow: /b", "/a", "/b"},
		{"as saved", "\ufeffuser-AGENT\t: * # all\r\nDISALLOW:/a  # why\rdisallow: /b", "/c", "/a /b"},
	} {
		rules := parseRobots(c.file)
		for want, paths := range map[bool]string{true: c.allowed, false: c.refused} {
			for path := range strings.FieldsSeq(paths) {
				if rules.allows(path) != want {
					t.Errorf("%s: allows(%q) is %v", c.name, path, !want)
				}
			}
		}
	}
}

func TestPatternsMatchAsRegularExpressionsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[ab*]{0,6}\$?`).Draw(t, "pattern")
		path := rapid.StringMatching(`[ab]{0,8}`).Draw(t, "path")
		if want := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*")).MatchString(path); matches(pattern, path) != want {
			t.Fatalf("want %v", want)
		}
	})
}

func FuzzRobots(f *testing.F) {
	f.Add("User-agent: *\nDisallow: /a*%2f$\nAllow: /%", "/a%2F%")
	f.Fuzz(func(t *testing.T, file, path string) {
		if rules := parseRobots(file); rules.allows(path) != rules.allows(canonical(path)) && canonical(path) != robotsPath {
			t.Errorf("two spellings of %q are judged apart", path)
		}
	})
}
