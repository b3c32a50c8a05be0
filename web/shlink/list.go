package shlink

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"hop/internal/access"
	"hop/internal/links"
	"hop/store"
	"hop/web/internal/listing"
)

func (h *handler) list(ctx context.Context, c *call) error {
	q := &c.query
	paging := q.pagination(10)
	request := listing.Request{Name: q.Encode()}
	request.Offset, request.Size = paging.span()
	named, err := h.domainsContaining(ctx, c.caller, q.Get("searchTerm"))
	if err != nil {
		return err
	}
	request.Selection, request.Keep = h.filter(q, named)
	request.By, request.Ascending = order(q)
	if err := q.done(); err != nil {
		return err
	}
	found, total, err := h.Lister.Page(ctx, c.caller, request)
	if err != nil {
		return err
	}
	items := make([]shortURL, len(found))
	for i := range found {
		items[i] = present(&found[i])
	}
	return c.reply(map[string]page[shortURL]{"shortUrls": pageOf(paging, items, total)})
}

func order(q *query) (by listing.Key, ascending bool) {
	field, ascending := q.order("dateCreated", "shortCode", "longUrl", "title", "visits", "nonBotVisits")
	return map[string]listing.Key{
		"dateCreated": listing.Created, "shortCode": listing.Code, "longUrl": listing.URL, "title": listing.Title,
		"visits": listing.ClicksAndBots, "nonBotVisits": listing.Clicks,
	}[field], ascending && field != ""
}

// filter splits a list's conditions into those that the store can test and the
// rest, which is nil if there are none. All links of namedDomains match the search.
func (h *handler) filter(q *query, namedDomains []string) (links.Selection, func(*links.Link) bool) {
	f := links.Selection{Text: q.text("searchTerm"), Domain: nullIfEmpty(q.text("domain"))}
	if f.Domain != nil && *f.Domain == "DEFAULT" {
		f.Domain = new("")
	}
	var drops []func(*links.Link) bool
	if len(namedDomains) > 0 {
		search := store.Fold(strings.TrimSpace(f.Text))
		f.Text = ""
		drops = append(drops, func(l *links.Link) bool {
			return !slices.Contains(namedDomains, l.Domain) && !mentions(l, search)
		})
	}
	tags, all := q.list("tags"), q.choice("tagsMode", "any", "all") == "all"
	if len(tags) == 1 || len(tags) > 1 && all {
		f.Tag = tags[0]
	}
	if len(tags) > 1 {
		drops = append(drops, func(l *links.Link) bool { return !hasTags(l, tags, all) })
	}
	excluded, allExcluded := q.list("excludeTags"), q.choice("excludeTagsMode", "any", "all") == "all"
	if len(excluded) > 0 {
		drops = append(drops, func(l *links.Link) bool { return hasTags(l, excluded, allExcluded) })
	}
	if start := q.time("startDate"); !start.IsZero() {
		drops = append(drops, func(l *links.Link) bool { return l.CreatedAt.Before(start) })
	}
	if end := q.time("endDate"); !end.IsZero() {
		drops = append(drops, func(l *links.Link) bool { return l.CreatedAt.After(end) })
	}
	if q.flag("excludeMaxVisitsReached") {
		drops = append(drops, func(l *links.Link) bool { return l.ClicksLeft != nil && *l.ClicksLeft == 0 })
	}
	if q.flag("excludePastValidUntil") {
		now := h.Now()
		drops = append(drops, func(l *links.Link) bool { return l.ExpiresAt != nil && !now.Before(*l.ExpiresAt) })
	}
	if drops == nil {
		return f, nil
	}
	return f, func(l *links.Link) bool {
		return !slices.ContainsFunc(drops, func(drop func(*links.Link) bool) bool { return drop(l) })
	}
}

// domainsContaining returns the domains whose host contains a search term, with "" for the default one.
func (h *handler) domainsContaining(ctx context.Context, caller access.Caller, search string) ([]string, error) {
	search = store.Fold(strings.TrimSpace(search))
	if search == "" {
		return nil, nil
	}
	further, err := h.Domains.List(ctx, caller)
	if err != nil {
		return nil, fmt.Errorf("listing domains: %w", err)
	}
	var named []string
	if strings.Contains(store.Fold(h.Domains.Base.Host), search) {
		named = append(named, "")
	}
	for i := range further {
		if strings.Contains(store.Fold(further[i].Host), search) {
			named = append(named, further[i].Host)
		}
	}
	return named, nil
}

// mentions reports whether a link's destination, title, codes or tags contain a folded text.
func mentions(l *links.Link, search string) bool {
	texts := slices.Concat([]string{l.URL, l.Title}, l.Codes, l.Tags)
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(store.Fold(text), search) })
}

// hasTags reports whether a link has all of the tags, or else any of them.
func hasTags(l *links.Link, tags []string, all bool) bool {
	if all {
		return !slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(l.Tags, tag) })
	}
	return slices.ContainsFunc(l.Tags, func(tag string) bool { return slices.Contains(tags, tag) })
}
