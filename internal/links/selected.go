package links

import (
	"cmp"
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

// Selected is the links that a Selection picks among those a caller may see. It holds
// no links: each method reads them anew, and judges their availability at the time of Select.
type Selected struct {
	service *Service
	query   store.Query
	// health and availability are the conditions that a store cannot test. Each may be empty.
	health       health.Status
	availability Availability
	now          time.Time
	// pasted holds the links that Words names, that meet the other conditions, and that query does not find.
	pasted []store.Link
	// none is set if the conditions contradict each other.
	none bool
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
	selected := Selected{service: s, query: q, health: sel.Health, availability: sel.Availability, now: s.clock()}
	selected.narrowToAvailability()
	return selected, selected.addPasted(ctx, caller, sel.Words)
}

// query turns a checked selection into a store query for the links that the caller may see.
func (s *Service) query(ctx context.Context, caller access.Caller, sel Selection) (q store.Query, err error) {
	q = store.Query{Text: norm.NFC.String(strings.TrimSpace(sel.Text)), Tag: sel.Tag, Owner: sel.Owner, Limit: MaxPage}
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
	for _, name := range []string{"words", "host", "campaign", "meta", "createdBefore", "createdAfter", "expiresBefore", "notClickedSince"} {
		if sel.Values().Has(name) {
			return q, fault.New(fault.Invalid, "this version cannot select links by %s", name).In(name)
		}
	}
	q.Statuses, err = parseStatuses(sel.Status)
	return q, err
}

// narrowToAvailability lets the store leave out links that cannot have the availability.
func (sel *Selected) narrowToAvailability() {
	if sel.availability == "" {
		return
	}
	possible := sel.availability.statuses()
	if asked := sel.query.Statuses; len(asked) > 0 {
		possible = slices.DeleteFunc(possible, func(s store.Status) bool { return !slices.Contains(asked, s) })
	}
	sel.query.Statuses, sel.none = possible, len(possible) == 0
	if sel.availability == Deleted || sel.availability == Disabled {
		sel.availability = "" // the status says it all
	}
}

func (sel *Selected) addPasted(ctx context.Context, caller access.Caller, words string) error {
	named, err := sel.service.pastedLinks(ctx, caller, words)
	if err != nil {
		return err
	}
	others := sel.query
	for i := range named {
		if others.Matches(&named[i]) && !sel.query.Matches(&named[i]) {
			sel.pasted = append(sel.pasted, named[i])
		}
	}
	sel.pasted, err = health.Keep(ctx, sel.service.store, sel.pasted, sel.health)
	return err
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
	var found []store.Link
	for size := limit; !sel.none; size = max(size, min(2*size, MaxPage)) {
		candidates, err := sel.candidates(ctx, after, size)
		if err != nil {
			return store.Page{}, fmt.Errorf("listing links: %w", err)
		}
		if sel.availability == "" && len(sel.pasted) == 0 {
			return candidates, nil
		}
		kept, err := sel.keepAvailable(ctx, candidates.Links)
		if err != nil {
			return store.Page{}, err
		}
		found = append(found, kept...)
		after = candidates.Next
		if len(found) > limit {
			cursors, err := sel.cursors(ctx, found[limit-1:limit])
			if err != nil {
				return store.Page{}, err
			}
			return store.Page{Links: found[:limit], Next: cursors[0]}, nil
		}
		if after == (store.Cursor{}) {
			break
		}
	}
	return store.Page{Links: found}, nil
}

// candidates returns the store's next size links, with the pasted links that belong among them.
func (sel Selected) candidates(ctx context.Context, after store.Cursor, size int) (page store.Page, err error) {
	q := sel.query
	q.After, q.Limit = after, size
	if sel.health == "" {
		page, err = sel.service.store.Links(ctx, q)
	} else {
		page, err = health.Links(ctx, sel.service.store, q, sel.health)
	}
	if err != nil || len(sel.pasted) == 0 {
		return page, err
	}
	all := slices.Concat(page.Links, sel.pasted)
	cursors, err := sel.cursors(ctx, all)
	if err != nil {
		return store.Page{}, err
	}
	places := map[store.LinkID]store.Cursor{}
	for i, cursor := range cursors {
		places[cursor.ID] = cursor
		fromStart := after == store.Cursor{} || sel.compare(after, cursor) < 0
		untilEnd := page.Next == store.Cursor{} || sel.compare(cursor, page.Next) < 0
		if i >= len(all)-len(sel.pasted) && fromStart && untilEnd {
			page.Links = append(page.Links, all[i])
		}
	}
	slices.SortFunc(page.Links, func(a, b store.Link) int { return sel.compare(places[a.ID], places[b.ID]) })
	return page, nil
}

// cursors returns the place of each link in the order.
func (sel Selected) cursors(ctx context.Context, stored []store.Link) ([]store.Cursor, error) {
	cursors := make([]store.Cursor, len(stored))
	for i := range stored {
		cursors[i].ID = stored[i].ID
	}
	if sel.query.Order != store.MostClicked {
		return cursors, nil
	}
	tallies, err := sel.service.store.Tallies(ctx, store.IDs(stored))
	if err != nil {
		return nil, fmt.Errorf("reading the clicks of links: %w", err)
	}
	for i := range tallies {
		cursors[i].Clicks = tallies[i].Clicks
	}
	return cursors, nil
}

func (sel Selected) compare(a, b store.Cursor) int {
	if sel.query.Order == store.Oldest {
		return cmp.Compare(a.ID, b.ID)
	}
	return cmp.Or(cmp.Compare(b.Clicks, a.Clicks), cmp.Compare(b.ID, a.ID))
}

// keepAvailable returns the links that have the availability asked for.
func (sel Selected) keepAvailable(ctx context.Context, stored []store.Link) ([]store.Link, error) {
	if sel.availability == "" {
		return stored, nil
	}
	var limited []store.LinkID
	for i := range stored {
		if stored[i].MaxClicks > 0 {
			limited = append(limited, stored[i].ID)
		}
	}
	tallies, err := sel.service.store.Tallies(ctx, limited)
	if err != nil {
		return nil, fmt.Errorf("reading the spent clicks of links: %w", err)
	}
	var kept []store.Link
	for i := range stored {
		var tally store.Tally
		if stored[i].MaxClicks > 0 {
			tally, tallies = tallies[0], tallies[1:]
		}
		if sel.service.availability(&stored[i], tally, sel.now) == sel.availability {
			kept = append(kept, stored[i])
		}
	}
	return kept, nil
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
	if sel.health == "" && sel.availability == "" && !sel.none {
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
