package pebblestore

import (
	"context"
	"errors"

	"hop/store"
)

// CountLinks implements store.Store.
func (s *Store) CountLinks(ctx context.Context, q store.Query) (count uint64, err error) {
	q.Limit = 0
	err = s.view(ctx, func(v view) error {
		search := newSearch(v, q)
		err := search.walkAll(func(id store.LinkID) error {
			ok, err := search.matches(id)
			if ok {
				count++
			}
			return err
		})
		if !errors.Is(err, errOverBudget) {
			return err
		}
		count = 0
		return search.scanAll(func(store.LinkID) error {
			count++
			return nil
		})
	})
	return count, err
}

// Links implements store.Store.
func (s *Store) Links(ctx context.Context, q store.Query) (page store.Page, err error) {
	q.Limit = max(q.Limit, 1)
	err = s.view(ctx, func(v view) error {
		search := newSearch(v, q)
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
			l, err := search.indexedLink(at.ID)
			if err != nil {
				return err
			}
			page.Links = append(page.Links, l)
		}
		return nil
	})
	return page, err
}
