package store

import (
	"context"
	"iter"
)

// Pages yields the links that match a query, q.Limit at a time. The first page
// may be empty. After an error it yields nothing more.
func Pages(ctx context.Context, s Store, q Query) iter.Seq2[[]Link, error] {
	return func(yield func([]Link, error) bool) {
		for next := q; ; {
			page, err := s.Links(ctx, next)
			if !yield(page.Links, err) || err != nil || page.Next == (Cursor{}) {
				return
			}
			next.After = page.Next
		}
	}
}

// Retry calls attempt until it returns anything but a *ConflictError, or ctx
// ends. Each attempt must read afresh whatever its commit depends on.
func Retry(ctx context.Context, attempt func() error) error {
	for {
		if err := attempt(); !IsConflict(err) {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// IDs returns the id of each link, in order.
func IDs(links []Link) []LinkID {
	ids := make([]LinkID, len(links))
	for i := range links {
		ids[i] = links[i].ID
	}
	return ids
}
