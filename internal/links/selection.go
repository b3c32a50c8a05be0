package links

import (
	"context"
	"fmt"

	"hop/internal/access"
	"hop/store"
)

// Selection is the links that a filter picks among those a caller may see. It
// is for work that goes through more of them than one page.
type Selection struct {
	service *Service
	query   store.Query
}

// Select checks a filter, whose Health, Limit and Cursor must be empty. It reads no links.
func (s *Service) Select(ctx context.Context, caller access.Caller, f Filter) (Selection, error) {
	f.Limit = MaxPage
	q, err := s.query(ctx, caller, f)
	return Selection{service: s, query: q}, err
}

// AnyHolder reports whether no link is left out for its holder, as for an admin who names no workspace.
func (sel Selection) AnyHolder() bool { return sel.query.Scope == nil }

// Count returns the number of links.
func (sel Selection) Count(ctx context.Context) (uint64, error) {
	n, err := sel.service.store.CountLinks(ctx, sel.query)
	if err != nil {
		return 0, fmt.Errorf("counting links: %w", err)
	}
	return n, nil
}

// IDs returns the ids of up to limit links that follow a cursor. After the last link, next is zero.
func (sel Selection) IDs(ctx context.Context, after store.Cursor, limit int) (ids []store.LinkID, next store.Cursor, err error) {
	sel.query.After, sel.query.Limit = after, limit
	page, err := sel.service.store.Links(ctx, sel.query)
	if err != nil {
		return nil, store.Cursor{}, fmt.Errorf("listing links: %w", err)
	}
	return store.IDs(page.Links), page.Next, nil
}

// AllIDs returns the ids of all the links.
func (sel Selection) AllIDs(ctx context.Context) ([]store.LinkID, error) {
	var ids []store.LinkID
	for page, err := range store.Pages(ctx, sel.service.store, sel.query) {
		if err != nil {
			return nil, fmt.Errorf("listing links: %w", err)
		}
		ids = append(ids, store.IDs(page)...)
	}
	return ids, nil
}

// Each calls fn for every link.
func (sel Selection) Each(ctx context.Context, fn func(*Link)) error {
	for page, err := range store.Pages(ctx, sel.service.store, sel.query) {
		if err != nil {
			return fmt.Errorf("listing links: %w", err)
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
