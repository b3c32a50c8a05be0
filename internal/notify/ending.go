package notify

import (
	"context"
	"errors"
	"maps"
	"slices"

	"hop/internal/events"
	"hop/store"
)

// A link ends by expiring or by being used up. Its entry in an index is deleted
// in the commit that stores the event, so it is told of once, whichever node
// finds it and however often hop restarts.

// findExpired looks at the first entry, and reads on only if that is due.
func (s *Service) findExpired(ctx context.Context) error {
	if done, err := s.index(ctx, events.LinkExpired); !done {
		return err
	}
	for limit := 1; ; limit = page {
		rows, err := events.Expiries.List(ctx, s.store, store.RecordRange{Limit: limit})
		if err != nil {
			return err
		}
		now := s.now()
		rows = slices.DeleteFunc(rows, func(row store.Row[events.Expiry]) bool { return row.Value.At.After(now) })
		if len(rows) == 0 {
			return nil
		}
		if limit < page {
			continue
		}
		subscribed, err := events.Subscribed.Get(ctx, s.store, events.SubscribedKey)
		if err != nil {
			return err
		}
		var change store.Change
		e := events.Event{Type: events.LinkExpired}
		for _, row := range rows {
			l, err := s.store.LinkByID(ctx, row.Value.Link)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
			// An entry can be left from an earlier subscription.
			if l.State == store.Active && l.ExpiresAt.Equal(row.Value.At) && l.ExpiresAt.After(subscribed.Value[e.Type]) {
				e.Include(l.Owner, events.Subject{Link: l.ID})
			}
			change.Records = append(change.Records, events.Expiries.Delete(row))
		}
		s.events.Put(&change, e)
		if err := s.store.Commit(ctx, change); err != nil {
			return err
		}
	}
}

func (s *Service) indexLimited(ctx context.Context) error {
	_, err := s.index(ctx, events.LinkUsedUp)
	return err
}

// spendWatch looks at the limited links that were just clicked on this node.
type spendWatch struct {
	*Service
	waiting map[store.LinkID]struct{}
}

func newSpendWatch(s *Service) *spendWatch {
	return &spendWatch{Service: s, waiting: map[store.LinkID]struct{}{}}
}

func (w *spendWatch) step(ctx context.Context) error {
	for _, id := range w.events.TakeSpent() {
		w.waiting[id] = struct{}{}
	}
	if len(w.waiting) == 0 || !w.events.Wants(ctx, events.LinkUsedUp) {
		clear(w.waiting)
		return nil
	}
	if done, err := w.indexed(ctx, events.LinkUsedUp); !done {
		return err
	}
	for ids := range slices.Chunk(slices.Collect(maps.Keys(w.waiting)), page) {
		var rows []store.Row[events.Limit]
		for _, id := range ids {
			row, err := events.Limits.Get(ctx, w.store, id.String())
			if err != nil {
				return err
			}
			if row.Value.Old = false; row.Version != store.Absent {
				rows = append(rows, row)
			}
		}
		if err := w.settleLimits(ctx, rows); err != nil {
			return err
		}
	}
	clear(w.waiting)
	return nil
}

// searchLimits finds the used-up links that no spendWatch saw, as when a node
// was killed just after the last click.
func (s *Service) searchLimits(ctx context.Context) error {
	if !s.events.Wants(ctx, events.LinkUsedUp) {
		return nil
	}
	if done, err := s.indexed(ctx, events.LinkUsedUp); !done {
		return err
	}
	for r := (store.RecordRange{Limit: page}); ; {
		rows, err := events.Limits.List(ctx, s.store, r)
		if err != nil || len(rows) == 0 {
			return err
		}
		if err := s.settleLimits(ctx, rows); err == nil {
			r.After = rows[len(rows)-1].Key
		} else if !store.IsConflict(err) {
			return err
		}
	}
}

// settleLimits turns the entries of used-up links into an event.
func (s *Service) settleLimits(ctx context.Context, rows []store.Row[events.Limit]) error {
	ids := make([]store.LinkID, len(rows))
	for i, row := range rows {
		ids[i] = row.Value.Link
	}
	tallies, err := s.store.Tallies(ctx, ids)
	if err != nil {
		return err
	}
	var change store.Change
	e := events.Event{Type: events.LinkUsedUp}
	for i, row := range rows {
		if tallies[i].Spent < row.Value.Clicks {
			continue
		}
		l, err := s.store.LinkByID(ctx, row.Value.Link)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		write := events.Limits.Delete(row)
		switch {
		case tallies[i].Spent < l.MaxClicks:
			row.Value = events.Limit{Link: l.ID, Clicks: l.MaxClicks}
			write = events.Limits.Put(row)
		case l.MaxClicks > 0 && l.State == store.Active && !row.Value.Old:
			e.Include(l.Owner, events.Subject{Link: l.ID})
		}
		change.Records = append(change.Records, write)
	}
	s.events.Put(&change, e)
	return s.commit(ctx, change.Records...)
}
