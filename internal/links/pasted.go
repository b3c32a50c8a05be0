package links

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"hop/encode"
	"hop/internal/access"
	"hop/internal/domains"
	"hop/store"
)

// pastedLinks returns the links that a short link names, in whatever form it was pasted: the one
// that a visitor would reach, or else those whose code differs only by case. It finds none on
// a domain that the caller may not know of. It does not check that the caller may see them.
func (s *Service) pastedLinks(ctx context.Context, caller access.Caller, text string) ([]store.Link, error) {
	domain, paths := s.splitPasted(text)
	if domain == nil {
		return nil, nil
	}
	known, err := s.knowsDomain(ctx, caller, domain)
	if err != nil || !known {
		return nil, err
	}
	for _, path := range paths {
		match, err := s.Find(ctx, domain, path)
		if err != nil {
			return nil, err
		}
		if match.Link != nil {
			return []store.Link{*match.Link}, nil
		}
	}
	return s.linksInOtherCase(ctx, caller, domain, paths[0])
}

// splitPasted returns the domain of a pasted short link, or nil if it is none of hop's.
// The paths are percent-encoded and below the base URL, the likeliest first.
func (s *Service) splitPasted(text string) (*domains.Domain, []string) {
	text = strings.TrimLeft(strings.TrimSpace(text), `<("'“‘[`)
	text, _, _ = strings.Cut(text, "#")
	text, _, _ = strings.Cut(text, "?")
	if !strings.Contains(text, "/") {
		text = DecodePath(text) // as when it is copied from another URL's query
	}
	for _, scheme := range []string{"https://", "http://", "//"} {
		if hasPrefixFold(text, scheme) {
			text = text[len(scheme):]
		}
	}
	host, path, _ := strings.Cut(text, "/")
	if path == "" {
		return nil, nil
	}
	paths := []string{path}
	if subPath := s.domains.Base.Path + "/"; subPath != "/" && hasPrefixFold("/"+path, subPath) {
		paths = []string{path[len(subPath)-1:], path}
	}
	bare := strings.TrimPrefix(strings.ToLower(host), "www.")
	for _, name := range []string{host, bare, "www." + bare} {
		if domain, _, own := s.domains.Own(s.domains.Base.Scheme + "://" + name + s.domains.Base.Path + "/"); own {
			return domain, paths
		}
	}
	return nil, nil
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

// linksInOtherCase finds generated codes whatever their case, which a redirect does not.
func (s *Service) linksInOtherCase(ctx context.Context, caller access.Caller, domain *domains.Domain, path string) ([]store.Link, error) {
	code := strings.TrimRightFunc(DecodePath(path), func(r rune) bool { return r == '+' || isTrailing(r) })
	if len(code) < encode.Length || !storable(code) {
		return nil, nil
	}
	statuses, _ := parseStatuses(allStatuses)
	page, err := s.store.Links(ctx, store.Query{Text: code, Scope: caller.ScopeOf(access.ReadLinks), Statuses: statuses, Limit: MaxPage})
	if err != nil {
		return nil, fmt.Errorf("searching for the code %q: %w", code, err)
	}
	return slices.DeleteFunc(page.Links, func(l store.Link) bool {
		served := l.Domain == domain.Host || l.Domain == "" && domain.Fallback
		return !served || !slices.ContainsFunc(l.Codes, func(c store.Code) bool { return strings.EqualFold(c.Text, code) })
	}), nil
}
