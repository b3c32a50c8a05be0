package shlink

import (
	"context"
	"slices"

	"hop/internal/links"
	"hop/web/internal/listing"
)

func (h *handler) list(ctx context.Context, c *call) error {
	q := &c.query
	paging := q.pagination(10)
	request := listing.Request{Name: q.Encode()}
	request.Offset, request.Size = paging.span()
	request.Filter, request.Keep = h.filter(q)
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
// rest, which is nil if there are none.
func (h *handler) filter(q *query) (links.Filter, func(*links.Link) bool) {
	f := links.Filter{Text: q.text("searchTerm"), Domain: nullIfEmpty(q.text("domain"))}
	if f.Domain != nil && *f.Domain == "DEFAULT" {
		f.Domain = new("")
	}
	var drops []func(*links.Link) bool
	tags, all := q.list("tags"), q.choice("tagsMode", "any", "all") == "all"
	if len(tags) == 1 || len(tags) > 1 && all {
		f.Tag = tags[0]
	}
	if len(tags) > 1 {
		drops = append(drops, func(l *links.Link) bool { return !hasTags(l, tags, all) })
	}
	if tags, all := q.list("excludeTags"), q.choice("excludeTagsMode", "any", "all") == "all"; len(tags) > 0 {
		drops = append(drops, func(l *links.Link) bool { return hasTags(l, tags, all) })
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
	if now := h.Now(); q.flag("excludePastValidUntil") {
		drops = append(drops, func(l *links.Link) bool { return l.ExpiresAt != nil && !now.Before(*l.ExpiresAt) })
	}
	if drops == nil {
		return f, nil
	}
	return f, func(l *links.Link) bool {
		return !slices.ContainsFunc(drops, func(drop func(*links.Link) bool) bool { return drop(l) })
	}
}

// hasTags reports whether a link has all of the tags, or else any of them.
func hasTags(l *links.Link, tags []string, all bool) bool {
	if all {
		return !slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(l.Tags, tag) })
	}
	return slices.ContainsFunc(l.Tags, func(tag string) bool { return slices.Contains(tags, tag) })
}
