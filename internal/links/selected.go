package links

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"hop/internal/access"
	"hop/internal/links/health"
	"hop/internal/platform/fault"
	"hop/store"
)

// Selected is the links that a Selection picks among those a caller may see. Each method
// reads them anew, but judges their availability at the time of Select.
type Selected struct {
	service *Service
	query   store.Query
	// health is the one condition that a store cannot test. It may be empty.
	health health.Status
	// pasted holds the links that Words names, that meet the other conditions, and that query does not find.
	pasted []store.Link
}

// Select checks a selection, and narrows it to what the caller may see. The links come newest first.
func (s *Service) Select(ctx context.Context, caller access.Caller, sel Selection) (Selected, error) {
	// A selection that a program filled in has not been through the parser's checks.
	if _, err := ParseSearch(sel.given()); err != nil {
		return Selected{}, err
	}
	q, err := s.query(ctx, caller, sel)
	if err != nil {
		return Selected{}, err
	}
	selected := Selected{service: s, query: q, health: sel.Health}
	selected.pasted, err = selected.findPasted(ctx, caller, sel.Words)
	return selected, err
}

// query turns a checked selection into a store query for the links that the caller may see.
func (s *Service) query(ctx context.Context, caller access.Caller, sel Selection) (q store.Query, err error) {
	q = store.Query{
		Text: norm.NFC.String(strings.TrimSpace(sel.Text)), Words: strings.Fields(norm.NFC.String(sel.Words)),
		Tag: sel.Tag, Owner: sel.Owner, Campaign: sel.Campaign,
		CreatedBefore: sel.CreatedBefore, CreatedAfter: sel.CreatedAfter, ExpiresBefore: sel.ExpiresBefore,
		NotClickedSince: sel.NotClickedSince, Availability: sel.Availability, Now: s.clock(), Blocklist: s.blocked(),
	}
	q.MetaKey, q.MetaValue, _ = strings.Cut(sel.Meta, ":")
	if sel.Host != "" {
		q.Host, _ = parseHost(sel.Host)
	}
	q.Statuses, _ = parseStatuses(sel.Status)
	q.Scope, err = s.scope(ctx, caller, sel)
	if err != nil {
		return q, err
	}
	if err := caller.Narrow(&q); err != nil {
		return q, err
	}
	key, own, err := s.keyOf(ctx, caller, q.Text)
	if err != nil {
		return q, err
	}
	if own && key.Code != "" {
		q.Text = key.Code
	}
	if sel.Domain != nil {
		domain, err := s.knownDomain(ctx, caller, *sel.Domain)
		if err != nil {
			return q, err
		}
		q.Domain = &domain
	}
	return q, s.checkClicksKnown(ctx, sel.NotClickedSince)
}

// checkClicksKnown refuses a time from before the statistics that are kept. A link whose clicks were dropped would pass for unused.
func (s *Service) checkClicksKnown(ctx context.Context, since time.Time) error {
	if since.IsZero() {
		return nil
	}
	start, err := store.RollupsStart(ctx, s.store)
	if err == nil && since.Before(start) {
		return fault.New(fault.Invalid, "notClickedSince must be %s or later, since older statistics are not kept",
			start.Format(time.DateOnly)).In("notClickedSince")
	}
	return err
}

// findPasted returns the value of sel.pasted.
func (sel Selected) findPasted(ctx context.Context, caller access.Caller, words string) ([]store.Link, error) {
	named, err := sel.service.pastedLinks(ctx, caller, words)
	if err != nil || len(named) == 0 {
		return nil, err
	}
	withoutWords := sel
	withoutWords.query.Words, withoutWords.query.IDs = nil, store.IDs(named)
	page, err := withoutWords.storedPage(ctx, store.Cursor{}, len(named))
	return slices.DeleteFunc(page.Links, func(l store.Link) bool { return sel.query.Matches(&l) }), err
}

// SortedBy returns the same links in another order.
func (sel Selected) SortedBy(order store.Order) Selected {
	sel.query.Order = order
	return sel
}

// AnyHolder reports whether no link is left out for its holder, as for an admin who names no workspace.
func (sel Selected) AnyHolder() bool { return sel.query.Scope == nil }

// Page returns up to limit links that follow a cursor. Only the last page is short, and only its Next is zero.
func (sel Selected) Page(ctx context.Context, after store.Cursor, limit int) (store.Page, error) {
	page, err := sel.storedPage(ctx, after, limit)
	if err != nil || len(sel.pasted) == 0 {
		return page, err
	}
	all := slices.Concat(page.Links, sel.pasted)
	places, err := sel.places(ctx, all)
	if err != nil {
		return store.Page{}, err
	}
	for _, l := range sel.pasted {
		if sel.query.Order.Follows(places[l.ID], after) {
			page.Links = append(page.Links, l)
		}
	}
	slices.SortFunc(page.Links, func(a, b store.Link) int { return sel.query.Order.Compare(places[a.ID], places[b.ID]) })
	if len(page.Links) > limit {
		page.Links = page.Links[:limit]
		page.Next = places[page.Links[limit-1].ID]
	}
	return page, nil
}

// storedPage is Page without the pasted links.
func (sel Selected) storedPage(ctx context.Context, after store.Cursor, limit int) (page store.Page, err error) {
	q := sel.query
	q.After, q.Limit = after, limit
	if sel.health == "" {
		page, err = sel.service.store.Links(ctx, q)
	} else {
		page, err = health.Links(ctx, sel.service.store, q, sel.health)
	}
	if err != nil {
		return store.Page{}, fmt.Errorf("listing links: %w", err)
	}
	return page, nil
}

// places returns where each link stands in the order.
func (sel Selected) places(ctx context.Context, stored []store.Link) (map[store.LinkID]store.Cursor, error) {
	tallies, err := sel.service.store.Tallies(ctx, store.IDs(stored))
	if err != nil {
		return nil, fmt.Errorf("reading the clicks of links: %w", err)
	}
	places := map[store.LinkID]store.Cursor{}
	for i := range stored {
		place := store.Cursor{ID: stored[i].ID}
		if sel.query.Order == store.MostClicked {
			place.Clicks = tallies[i].Clicks
		}
		places[place.ID] = place
	}
	return places, nil
}

// Among returns those of the links that have one of these ids.
func (sel Selected) Among(ids []store.LinkID) Selected {
	sel.query.IDs = append([]store.LinkID{}, ids...) // nil would stand for every link
	sel.pasted = slices.DeleteFunc(slices.Clone(sel.pasted), func(l store.Link) bool { return !slices.Contains(ids, l.ID) })
	return sel
}

// Pages yields all the links, up to MaxPage at a time. After an error it yields nothing more.
func (sel Selected) Pages(ctx context.Context) iter.Seq2[[]store.Link, error] {
	return func(yield func([]store.Link, error) bool) {
		for after := (store.Cursor{}); ; {
			page, err := sel.Page(ctx, after, MaxPage)
			if !yield(page.Links, err) || err != nil || page.Next == (store.Cursor{}) {
				return
			}
			after = page.Next
		}
	}
}

// Count returns the number of links.
func (sel Selected) Count(ctx context.Context) (n uint64, err error) {
	if sel.health == "" {
		n, err = sel.service.store.CountLinks(ctx, sel.query)
		if err != nil {
			return 0, fmt.Errorf("counting links: %w", err)
		}
		return n + uint64(len(sel.pasted)), nil
	}
	for page, err := range sel.SortedBy(store.Newest).Pages(ctx) {
		if err != nil {
			return 0, err
		}
		n += uint64(len(page))
	}
	return n, nil
}

// IDs is Page for the links' ids.
func (sel Selected) IDs(ctx context.Context, after store.Cursor, limit int) (ids []store.LinkID, next store.Cursor, err error) {
	page, err := sel.Page(ctx, after, limit)
	return store.IDs(page.Links), page.Next, err
}

// AllIDs returns the ids of all the links.
func (sel Selected) AllIDs(ctx context.Context) ([]store.LinkID, error) {
	var ids []store.LinkID
	for page, err := range sel.Pages(ctx) {
		if err != nil {
			return nil, err
		}
		ids = append(ids, store.IDs(page)...)
	}
	return ids, nil
}

// Each calls fn for every link.
func (sel Selected) Each(ctx context.Context, fn func(*Link)) error {
	for page, err := range sel.Pages(ctx) {
		if err != nil {
			return err
		}
		views, err := sel.service.views(ctx, page)
		if err != nil {
			return err
		}
		for i := range views {
			fn(&views[i])
		}
	}
	return nil
}
