package health

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"hop/store"
)

// maxRanked is how many links of one health are ranked by clicks in memory.
// More than that are common enough to be met soon in the store's own ranking.
const maxRanked = 50_000

// readSize is the unit in which links and their tallies are read.
const readSize = 1000

// search finds the links that have one health and match a query. The
// index of health and the store's answer to the query come in the same order,
// so it takes a step in each by turns, and the rarer of the two sets the pace.
type search struct {
	store  store.Store
	status Status
	// query.After is how far the search has come.
	query store.Query
	// ranked is the whole index in the order of clicks, if that is the query's.
	ranked []store.Cursor
	found  []store.Link
}

// Links returns a page of the links that match a query and have the status.
func Links(ctx context.Context, s store.Store, q store.Query, status Status) (store.Page, error) {
	search := &search{store: s, status: status, query: q}
	steps := []func(context.Context, int) (bool, error){search.stepInIndex, search.stepInStore}
	if q.Order == store.MostClicked {
		whole, err := search.rank(ctx)
		if err != nil {
			return store.Page{}, err
		}
		if !whole {
			steps = steps[1:]
		}
	}
	for i, size := 0, q.Limit+1; len(search.found) <= q.Limit; i, size = i+1, min(2*size, 2*readSize) {
		more, err := steps[i%len(steps)](ctx, size)
		if err != nil {
			return store.Page{}, err
		}
		if !more {
			break
		}
	}
	if len(search.found) <= q.Limit {
		return store.Page{Links: search.found}, nil
	}
	page := store.Page{Links: search.found[:q.Limit], Next: store.Cursor{ID: search.found[q.Limit-1].ID}}
	if q.Order == store.MostClicked {
		tallies, err := s.Tallies(ctx, []store.LinkID{page.Next.ID})
		if err != nil {
			return store.Page{}, err
		}
		page.Next.Clicks = tallies[0].Clicks
	}
	return page, nil
}

func (h *search) stepInStore(ctx context.Context, size int) (more bool, err error) {
	q := h.query
	q.Limit = size
	page, err := h.store.Links(ctx, q)
	if err != nil {
		return false, err
	}
	h.query.After = page.Next
	return page.Next != store.Cursor{}, h.keep(ctx, page.Links)
}

func (h *search) stepInIndex(ctx context.Context, size int) (more bool, err error) {
	cursors, err := h.nextInIndex(ctx, size)
	if err != nil {
		return false, err
	}
	q := h.query
	q.IDs, q.Limit = []store.LinkID{}, size
	for _, cursor := range cursors {
		h.query.After = cursor
		if h.query.IDs == nil || slices.Contains(h.query.IDs, cursor.ID) {
			q.IDs = append(q.IDs, cursor.ID)
		}
	}
	page, err := h.store.Links(ctx, q)
	if err != nil {
		return false, fmt.Errorf("reading the links that are %s: %w", h.status, err)
	}
	return len(cursors) == size, h.keep(ctx, page.Links)
}

// keep takes the links that have the health. The index alone cannot tell,
// since it lags behind an edit.
func (h *search) keep(ctx context.Context, stored []store.Link) error {
	rows, err := CheckupsOf(ctx, h.store, stored)
	for i := range rows {
		if health := rows[i].Value.HealthOf(&stored[i]); health != nil && health.Status == h.status {
			h.found = append(h.found, stored[i])
		}
	}
	return err
}

// nextInIndex returns the next entries of the index.
func (h *search) nextInIndex(ctx context.Context, size int) ([]store.Cursor, error) {
	after := h.query.After
	if h.query.Order != store.MostClicked {
		return h.readIndex(ctx, after.ID, size)
	}
	for len(h.ranked) > 0 && !store.MostClicked.Follows(h.ranked[0], after) {
		h.ranked = h.ranked[1:]
	}
	return h.ranked[:min(size, len(h.ranked))], nil
}

func (h *search) readIndex(ctx context.Context, after store.LinkID, size int) ([]store.Cursor, error) {
	r := store.RecordRange{Kind: statusIndex.Kind, Prefix: indexEntry(h.status, "").Key, Reverse: h.query.Order != store.Oldest, Limit: size}
	if after != 0 {
		r.After = r.Prefix + after.String()
	}
	records, err := h.store.Records(ctx, r)
	cursors := make([]store.Cursor, len(records))
	for i := 0; i < len(records) && err == nil; i++ {
		err = cursors[i].ID.UnmarshalText([]byte(strings.TrimPrefix(records[i].Key, r.Prefix)))
	}
	return cursors, err
}

// rank fills ranked, unless the index is too large.
func (h *search) rank(ctx context.Context) (whole bool, err error) {
	cursors, err := h.readIndex(ctx, 0, maxRanked+1)
	if err != nil || len(cursors) > maxRanked {
		return false, err
	}
	for part := range slices.Chunk(cursors, readSize) {
		ids := make([]store.LinkID, len(part))
		for i := range part {
			ids[i] = part[i].ID
		}
		tallies, err := h.store.Tallies(ctx, ids)
		if err != nil {
			return false, err
		}
		for i := range part {
			part[i].Clicks = tallies[i].Clicks
		}
	}
	slices.SortFunc(cursors, store.MostClicked.Compare)
	h.ranked = cursors
	return true, nil
}
