package pebblestore

import (
	"context"
	"errors"

	"hop/store"
)

// CountLinks implements store.Store.
func (s *Store) CountLinks(ctx context.Context, q store.Query) (count uint64, err error) {
	q.Order, q.After, q.Limit = store.Oldest, store.Cursor{}, 0
	err = s.view(ctx, func(v view) error {
		count, err = newSearch(v, q, s.budget).count()
		return err
	})
	return count, err
}

func (s *search) count() (count uint64, err error) {
	add := func(store.LinkID) error {
		count++
		return nil
	}
	if s.query.IDs != nil {
		err = s.eachListed(add)
		return count, err
	}
	err = s.walkAll(func(id store.LinkID) error {
		ok, err := s.matches(id)
		if ok {
			count++
		}
		return err
	})
	if errors.Is(err, errOverBudget) {
		count, err = s.countCandidates()
	}
	if errors.Is(err, errOverBudget) {
		count = 0
		err = s.scanAll(add)
	}
	return count, err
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
