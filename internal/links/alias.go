package links

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

const maxAlias = 64

// OwnPath reports whether hop itself answers at a path below the base URL,
// which therefore can never be a code.
func OwnPath(path string) bool {
	first, _, nested := strings.Cut(path, "/")
	if nested {
		return first == "-" || first == "api" || first == "rest" || first == ".well-known"
	}
	return path == "" || path == "robots.txt" || path == "favicon.ico" || path == "yourls-api.php"
}

// reservedWords look like part of the site, so only imports may use them.
var reservedWords = []string{
	"api", "admin", "login", "logout", "signup", "auth", "oauth", "static", "assets", "dashboard", "settings", "sitemap.xml",
}

func (s *Service) reserved(code string) bool {
	is := func(word string) bool { return strings.EqualFold(word, code) }
	return slices.ContainsFunc(reservedWords, is) || slices.ContainsFunc(s.reservedAliases, is)
}

// storable reports whether text could be a code at all.
func storable(text string) bool {
	return text != "" && len(text) <= store.MaxCodeBytes && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// checkReachable refuses a code, in NFC, at which no browser's request could arrive.
func checkReachable(code string) error {
	switch {
	case !storable(code):
		return invalidAlias("the code %s is empty, over %d bytes long or not plain text", fault.Quote(code), store.MaxCodeBytes)
	case OwnPath(code):
		return invalidAlias("%s is reserved: hop's own pages and API live there", fault.Quote(code))
	}
	for segment := range strings.SplitSeq(code, "/") {
		if segment == "." || segment == ".." {
			return invalidAlias("%s could not be reached: browsers remove the segment %q from a path", fault.Quote(code), segment)
		}
	}
	return nil
}

// newAlias returns the stored form of an alias that a user chose.
func (s *Service) newAlias(raw string) (store.Code, error) {
	alias := raw
	if len(raw) <= store.MaxCodeBytes {
		alias = norm.NFC.String(strings.TrimSpace(raw))
	}
	if n := utf8.RuneCountInString(alias); n < 1 || n > maxAlias {
		return store.Code{}, invalidAlias("an alias has 1 to %d characters, and this one has %d", maxAlias, n)
	}
	previous := '/'
	for _, r := range alias {
		if !aliasRune(r, previous) {
			return store.Code{}, invalidAlias("the alias %s contains %q; use letters, digits, emoji, - _ . ~ and / between segments", fault.Quote(alias), r)
		}
		previous = r
	}
	switch {
	case slices.Contains(strings.Split(alias, "/"), ""):
		return store.Code{}, invalidAlias("the alias %s may have a slash only between two segments", fault.Quote(alias))
	case s.reserved(alias) || OwnPath(store.Fold(alias)):
		return store.Code{}, invalidAlias("the alias %s is reserved; choose another", fault.Quote(alias))
	case strings.HasPrefix(alias, ".") || strings.HasSuffix(alias, "."):
		return store.Code{}, invalidAlias("the alias %s may not start or end with a dot", fault.Quote(alias))
	}
	return store.Code{Text: alias, Alias: true}, checkReachable(alias)
}

// joinsCharacters reports whether r is one of the invisible characters that belong
// inside emoji and some scripts' words.
func joinsCharacters(r rune) bool {
	const zeroWidthNonJoiner, zeroWidthJoiner = '\u200c', '\u200d'
	isTag := r >= 0xe0020 && r <= 0xe007f
	return r == zeroWidthJoiner || r == zeroWidthNonJoiner || isTag
}

// aliasRune reports whether an alias may have r after previous.
func aliasRune(r, previous rune) bool {
	switch {
	case r < utf8.RuneSelf:
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_.~/", r)
	case unicode.IsMark(r):
		return previous != '/'
	case joinsCharacters(r):
		return previous >= utf8.RuneSelf
	case r == utf8.RuneError || unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r):
		return false
	}
	// The last range holds skin tones and emoji newer than Go's tables.
	return unicode.In(r, unicode.L, unicode.N, unicode.So) || strings.ContainsRune("‼⁉↔⤴⤵◻◼◽◾〰〽", r) || r >= 0x1f000 && r <= 0x1faff
}

// aliasTaken explains a clash, saying no more of the other link than the caller may know.
func (s *Service) aliasTaken(ctx context.Context, caller access.Caller, domain string, clash store.LinkConflict) *fault.Error {
	taken := func(format string, args ...any) *fault.Error {
		return fault.New(fault.AliasTaken, "the alias %s "+format, append([]any{fault.Quote(clash.Code)}, args...)...).In("alias")
	}
	if clash.Reason == store.CaseTaken {
		return taken("differs only by case from one that is taken; choose another")
	}
	holder, err := s.store.Link(ctx, store.Key{Domain: domain, Code: clash.Code})
	switch {
	case errors.Is(err, store.ErrNotFound):
		return taken("is taken by an earlier link of the same batch")
	case err == nil && !caller.SeesWorkspace(holder.Workspace):
	case err == nil && holder.State == store.Purged:
		return taken("belonged to a purged link, and a code is never given to another link; choose another")
	case err == nil && holder.State == store.Deleted && caller.CanOn(access.ChangeLinks, access.Link(&holder)):
		return taken(`belongs to a deleted link; bring it back with "hop enable %s" or choose another`, clash.Code)
	}
	return taken("is taken; choose another")
}

func invalidAlias(format string, args ...any) error {
	return fault.New(fault.InvalidAlias, format, args...).In("alias")
}
