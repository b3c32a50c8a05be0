package links

import (
	"context"
	"fmt"

	"hop/internal/accounts/erasure"
	"hop/store"
)

// erasureName stands in a link's history for an erasure. No account can have this name.
const erasureName store.Owner = "(erasure)"

// Erase is the erasure.Step of links and their histories. It reads every link, because
// the index of owners would miss another spelling of the name, which an import can bring.
func (s *Service) Erase(ctx context.Context, p *erasure.Pass) error {
	q := store.Query{Statuses: store.AllStatuses(), Order: store.Oldest, Limit: erasure.BatchSize}
	for {
		var page store.Page
		err := store.Retry(ctx, func() (err error) {
			page, err = s.store.Links(ctx, q)
			if err != nil {
				return err
			}
			return p.Commit(ctx, s.withoutName(p, page.Links))
		})
		if err != nil {
			return fmt.Errorf("erasing a name from links: %w", err)
		}
		if page.Next == (store.Cursor{}) {
			break
		}
		q.After = page.Next
	}
	return erasure.Rewrite(ctx, p, Revisions, func(r *Revision) bool { return p.Owners(&r.Owner, &r.ReplacedBy) })
}

// withoutName returns the change that gives the person's links to the pseudonym.
// It sends no notification, and leaves UpdatedAt, from which retention counts.
func (s *Service) withoutName(p *erasure.Pass, stored []store.Link) (change store.Change) {
	for _, l := range stored {
		if !p.Owners(&l.Owner) {
			continue
		}
		if l.State != store.Purged {
			change.Records = append(change.Records, revise(&l, erasureName, s.now()))
		}
		l.Version++
		change.Updates = append(change.Updates, l)
	}
	return change
}
