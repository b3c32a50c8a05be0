package pebblestore

import (
	"context"
	"errors"

	"hop/store"
)

// CountLinks implements store.Store.
func (s *Store) CountLinks(ctx context.Context, q store.Query) (count uint64, err error) {
	err = s.view(ctx, func(v view) error {
		return v.eachMatch(q, s.budget, func(store.LinkID) { count++ }, func() { count = 0 })
	})
	return count, err
}

// eachMatch calls fn for every link that matches a query, whatever its order, cursor and
// limit. It calls restart before it starts again in another way.
func (v view) eachMatch(q store.Query, b budget, fn func(store.LinkID), restart func()) (err error) {
	q.Order, q.After, q.Limit = store.Oldest, store.Cursor{}, 0
	s := newSearch(v, q, b)
	ways := []func(func(store.LinkID) error) error{s.eachWalked, s.eachCandidateThatMatches, s.scanAll}
	if q.IDs != nil {
		ways = []func(func(store.LinkID) error) error{s.eachListed}
	}
	for _, each := range ways {
		restart()
		err = each(func(id store.LinkID) error {
			fn(id)
			return nil
		})
		if !errors.Is(err, errOverBudget) {
			break
		}
	}
	return err
}

// eachWalked calls fn for the links in the search's indexes that match.
func (s *search) eachWalked(fn func(store.LinkID) error) error {
	return s.walkAll(func(id store.LinkID) error {
		if ok, err := s.matches(id); !ok {
			return err
		}
		return fn(id)
	})
}

// Links implements store.Store.
func (s *Store) Links(ctx context.Context, q store.Query) (page store.Page, err error) {
	q.Limit = max(q.Limit, 1)
	err = s.view(ctx, func(v view) error {
		search := newSearch(v, q, s.budget)
		search.matched = map[store.LinkID]store.Link{}
		best, err := search.rank()
		if err != nil {
			return err
		}
		if len(best) > q.Limit {
			best = best[:q.Limit]
			page.Next = best[q.Limit-1]
		}
		for _, at := range best {
			if err := v.interrupted(); err != nil {
				return err
			}
			l, read := search.matched[at.ID]
			if !read {
				if l, err = search.indexedLink(at.ID); err != nil {
					return err
				}
			}
			page.Links = append(page.Links, l)
		}
		return nil
	})
	return page, err
}
