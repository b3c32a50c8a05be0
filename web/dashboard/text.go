package dashboard

import (
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/text/language"
	"golang.org/x/text/language/display"

	"hop/internal/links"
	"hop/internal/platform/duration"
)

func number(n uint64) string { return humanize.Comma(int64(min(n, math.MaxInt64))) }

// count returns a number with its noun, such as "1,200 clicks".
func count(n uint64, noun string) string {
	return number(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

// lengthOfTime writes a duration in the largest unit that divides it, such as "30 days" or "36 hours".
func lengthOfTime(d time.Duration) string {
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{duration.Day, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}} {
		if d%unit.length == 0 {
			return count(uint64(d/unit.length), unit.name)
		}
	}
	return count(uint64(d/time.Second), "second")
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

func initial(name string) string {
	for _, r := range name {
		return string(unicode.ToUpper(r))
	}
	return ""
}

// bare drops a URL's https:// or http://, for display.
func bare(url string) string {
	return strings.TrimPrefix(strings.TrimPrefix(url, "https://"), "http://")
}

func isWebURL(url string) bool { return bare(url) != url }

// readable shows a short URL as people would say it.
func readable(shortURL string) string { return links.DecodePath(bare(shortURL)) }

// country returns the English name and the flag of a two-letter code. Anything
// else has no flag.
func country(code string) (name, flag string) {
	region, err := language.ParseRegion(code)
	if err != nil || len(code) != 2 || !region.IsCountry() {
		return capital(code), ""
	}
	for _, letter := range region.String() {
		flag += string(letter - 'A' + '🇦')
	}
	name = display.English.Regions().Name(region)
	if name == "" {
		name = code
	}
	return name, flag
}

// moment is a time as a viewer reads it.
type moment struct {
	Machine, Full string
	// Short is relative for the last week, and otherwise the date.
	Short string
}

const fullTime = "2 Jan 2006, 15:04 MST"

func momentOf(t, now time.Time) moment {
	t = t.In(now.Location())
	m := moment{Machine: t.Format(time.RFC3339), Full: t.Format(fullTime), Short: t.Format("2 Jan 2006")}
	switch age := now.Sub(t); {
	case age.Abs() < time.Minute:
		m.Short = "just now"
	case age > 0 && age < 7*24*time.Hour:
		m.Short = humanize.RelTime(t, now, "ago", "")
	case t.Year() == now.Year():
		m.Short = t.Format("2 Jan")
	}
	return m
}
