package analytics

import (
	"context"
	"slices"

	"hop/store"
)

// maxCandidates is how many of the site's links TopLinks counts at most.
const maxCandidates = 2 * store.MaxTopLinks

// TopLinks returns the n links with the most clicks under p, most first, and
// none without clicks. Each count is the one that Report gives.
//
// When among is store.Site, it looks at the links that led on some day of the
// range, so on a site with hundreds of busy links a narrow filter can miss one.
func (a *Aggregator) TopLinks(ctx context.Context, among []store.LinkID, p Params, n int) ([]store.LinkClicks, error) {
	q, err := p.resolve(a.now())
	if err != nil {
		return nil, err
	}
	var top []store.LinkClicks
	err = a.read(ctx, longRead, func(u unflushed) (err error) {
		if slices.Contains(among, store.Site) {
			top, err = u.topOfSite(ctx, q, n)
			return err
		}
		s, err := u.scan(ctx, q.asOnePoint(), among, nil)
		top = s.top(n)
		return err
	})
	return top, err
}

// asOnePoint returns the query without a series, which leaves no days to split.
func (q query) asOnePoint() *query {
	q.edges, q.labels = []store.Slot{q.start(), q.end()}, q.labels[:min(1, len(q.labels))]
	return &q
}

// top returns up to n of the scan's links that have clicks, most first.
func (s *scan) top(n int) []store.LinkClicks {
	top := []store.LinkClicks{}
	if n <= 0 {
		return top
	}
	for i, clicks := range s.linkClicks {
		if clicks > 0 {
			top = append(top, store.LinkClicks{Link: s.links[i], Clicks: clicks})
		}
	}
	slices.SortFunc(top, store.LinkClicks.Compare)
	return top[:min(len(top), n)]
}

func (u unflushed) topOfSite(ctx context.Context, q *query, n int) ([]store.LinkClicks, error) {
	top := []store.LinkClicks{}
	if n <= 0 {
		return top, nil
	}
	candidates, err := u.candidates(ctx, q)
	if err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(candidates, n) {
		// The candidates are sorted by all-time clicks, which no range can exceed.
		if len(top) == n && batch[0].Compare(top[n-1]) > 0 {
			break
		}
		s, err := u.scan(ctx, q.asOnePoint(), idsOf(batch), nil)
		if err != nil {
			return nil, err
		}
		top = append(top, s.top(n)...)
		slices.SortFunc(top, store.LinkClicks.Compare)
		top = top[:min(len(top), n)]
	}
	return top, nil
}

// candidates returns the links that led the site in the range, with their all-time clicks, most first.
func (u unflushed) candidates(ctx context.Context, q *query) ([]store.LinkClicks, error) {
	sums := map[store.LinkID]uint64{}
	add := func(link store.LinkClicks) { sums[link.Link] += link.Clicks }
	days := q.days().of([]store.LinkID{store.Site}, store.Day)
	err := u.eachRollup(ctx, days, func(_ store.LinkID, _ store.Slot, v *store.RollupView) error { return v.Top(add) })
	if err != nil {
		return nil, err
	}
	ranked := make([]store.LinkClicks, 0, len(sums))
	for id, clicks := range sums {
		ranked = append(ranked, store.LinkClicks{Link: id, Clicks: clicks})
	}
	slices.SortFunc(ranked, store.LinkClicks.Compare)
	tallies, err := u.tallies(ctx, ascending(idsOf(slices.Concat(ranked[:min(len(ranked), maxCandidates)], u.topLinks()))))
	if err != nil {
		return nil, err
	}
	candidates := make([]store.LinkClicks, len(tallies))
	for i, t := range tallies {
		candidates[i] = store.LinkClicks{Link: t.Link, Clicks: t.Clicks}
	}
	slices.SortFunc(candidates, store.LinkClicks.Compare)
	return candidates, nil
}

func idsOf(links []store.LinkClicks) []store.LinkID {
	ids := make([]store.LinkID, len(links))
	for i, link := range links {
		ids[i] = link.Link
	}
	return ids
}
