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
	// As one point, the range has no days to split.
	q.edges, q.labels = []store.Slot{q.start(), q.end()}, q.labels[:min(1, len(q.labels))]
	var top []store.LinkClicks
	err = a.read(ctx, longRead, func(u unflushed) (err error) {
		top, err = newScan(q, u, nil).topLinks(ctx, among, n)
		return err
	})
	return top, err
}

func (s *scan) topLinks(ctx context.Context, among []store.LinkID, n int) (top []store.LinkClicks, err error) {
	if slices.Contains(among, store.Site) {
		if among, err = s.candidates(ctx); err != nil {
			return nil, err
		}
	}
	candidates, err := s.from.clicked(ctx, among)
	if err != nil {
		return nil, err
	}
	top = []store.LinkClicks{}
	for _, link := range candidates {
		// The candidates are sorted by all-time clicks, which no range can exceed.
		if n <= 0 || len(top) == n && link.Compare(top[n-1]) > 0 {
			break
		}
		clear(s.series)
		if err := s.addLink(ctx, link.Link); err != nil {
			return nil, err
		}
		link.Clicks = s.clicks()
		if link.Clicks > 0 {
			at, _ := slices.BinarySearchFunc(top, link, store.LinkClicks.Compare)
			top = slices.Insert(top, at, link)
			top = top[:min(len(top), n)]
		}
	}
	return top, nil
}

func (s *scan) candidates(ctx context.Context) ([]store.LinkID, error) {
	sums := map[store.LinkID]uint64{}
	add := func(link store.LinkClicks) { sums[link.Link] += link.Clicks }
	err := s.each(ctx, s.days(store.Site), func(_ store.Slot, v *store.RollupView) error { return v.Top(add) })
	if err != nil {
		return nil, err
	}
	ranked := make([]store.LinkClicks, 0, len(sums))
	for id, clicks := range sums {
		ranked = append(ranked, store.LinkClicks{Link: id, Clicks: clicks})
	}
	slices.SortFunc(ranked, store.LinkClicks.Compare)
	var ids []store.LinkID
	for _, link := range slices.Concat(ranked[:min(len(ranked), maxCandidates)], s.from.topLinks()) {
		ids = append(ids, link.Link)
	}
	return ids, nil
}
