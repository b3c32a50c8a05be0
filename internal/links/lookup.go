package links

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"hop/internal/domains"
	"hop/store"
)

// Source is where Lookup reads links: the store, or a cache in front of it.
type Source interface {
	// Link returns the link with exactly this code, or nil.
	Link(key store.Key) (*store.Link, error)
	// Aliases is store.Store's method of that name.
	Aliases(key store.Key) ([]string, error)
}

// Match is what a visitor's path leads to.
type Match struct {
	// Link is nil if the path leads to none.
	Link *store.Link
	// Rest is the path beyond a forwardPath link's code, from its slash on,
	// percent-encoded as it came.
	Rest string
	// Preview is set for a code followed by a plus.
	Preview bool
}

const (
	// trailing is what sticks to a link that is pasted into a sentence.
	trailing = `/.,;:!?)]}>'"*…”’»。，、！？；：）」』】`
	// These bound the reads that one visit can cause.
	maxTrimmed  = 4
	maxSegments = 32
)

// Lookup finds the link for a visitor's path, which is below the base URL and
// still percent-encoded. It forgives trailing punctuation and the case of
// aliases, but an exact code always wins.
func Lookup(source Source, domain *domains.Domain, path string) (Match, error) {
	match, err := lookupIn(source, domain.Host, path)
	if err == nil && match.Link == nil && domain.Fallback {
		return lookupIn(source, "", path)
	}
	return match, err
}

func lookupIn(source Source, domain, path string) (Match, error) {
	code := DecodePath(path)
	link, err := findTrimmed(source, domain, code)
	if link != nil || err != nil {
		return Match{Link: link}, err
	}
	if code, ok := strings.CutSuffix(code, "+"); ok {
		if link, err = findTrimmed(source, domain, code); link != nil || err != nil {
			return Match{Link: link, Preview: true}, err
		}
	}
	return findForwarding(source, domain, path)
}

// DecodePath returns the code that a percent-encoded path spells. A path with
// a stray percent sign, which browsers leave alone, is taken as it is.
func DecodePath(path string) string {
	if decoded, err := url.PathUnescape(path); err == nil {
		path = decoded
	}
	return norm.NFC.String(path)
}

func findTrimmed(source Source, domain, code string) (*store.Link, error) {
	candidates := append(make([]string, 0, maxTrimmed+1), code)
	for range maxTrimmed {
		r, size := utf8.DecodeLastRuneInString(code)
		if size == 0 || r == utf8.RuneError || !strings.ContainsRune(trailing, r) {
			break
		}
		code = code[:len(code)-size]
		candidates = append(candidates, code)
	}
	return findAnyCase(source, domain, candidates)
}

// findAnyCase tries each candidate exactly, and then each as an alias in another case.
func findAnyCase(source Source, domain string, candidates []string) (*store.Link, error) {
	for _, code := range candidates {
		if !storable(code) {
			continue
		}
		if link, err := source.Link(store.Key{Domain: domain, Code: code}); link != nil || err != nil {
			return link, err
		}
	}
	for _, code := range candidates {
		if !storable(code) {
			continue
		}
		aliases, err := source.Aliases(store.Key{Domain: domain, Code: code})
		if err != nil {
			return nil, err
		}
		if len(aliases) == 0 {
			continue
		}
		link, err := source.Link(store.Key{Domain: domain, Code: aliases[0]})
		for _, alias := range aliases[1:] {
			if link != nil && !link.HasCode(alias) {
				return nil, nil // two links match, and a guess could be wrong
			}
		}
		return link, err
	}
	return nil, nil
}

func findForwarding(source Source, domain, path string) (Match, error) {
	end, segments := 0, 0
	for i := range len(path) {
		if path[i] == '/' && segments < maxSegments {
			end, segments = i, segments+1
		}
	}
	for ; end > 0; end = strings.LastIndexByte(path[:end], '/') {
		link, err := findAnyCase(source, domain, []string{DecodePath(path[:end])})
		if err != nil {
			return Match{}, err
		}
		if link != nil && link.ForwardPath {
			return Match{Link: link, Rest: path[end:]}, nil
		}
	}
	return Match{}, nil
}

// storeSource reads the store as it would be once the pending links were committed.
type storeSource struct {
	ctx     context.Context
	store   store.Store
	pending []store.Link
}

func (s *Service) source(ctx context.Context, pending []store.Link) Source {
	return storeSource{ctx: ctx, store: s.store, pending: pending}
}

func (s storeSource) Link(key store.Key) (*store.Link, error) {
	for i := range s.pending {
		if l := &s.pending[i]; l.Domain == key.Domain && l.HasCode(key.Code) {
			return l, nil
		}
	}
	link, err := s.store.Link(s.ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &link, nil
}

func (s storeSource) Aliases(key store.Key) ([]string, error) {
	aliases, err := s.store.Aliases(s.ctx, key)
	for i := range s.pending {
		for _, c := range s.pending[i].Codes {
			if c.Alias && s.pending[i].Domain == key.Domain && store.Fold(c.Text) == store.Fold(key.Code) {
				aliases = append(aliases, c.Text)
			}
		}
	}
	return aliases, err
}

// Find is Lookup on the store itself. It checks no rights.
func (s *Service) Find(ctx context.Context, domain *domains.Domain, path string) (Match, error) {
	return Lookup(s.source(ctx, nil), domain, path)
}
