package notify

import (
	"context"
	"errors"
	"slices"
	"time"

	"hop/internal/notify/events"
	"hop/store"
)

// indexDelay lets the commits end that began before a subscription, and so
// enter nothing in the index themselves.
const indexDelay = time.Second

// findExpired looks at the first entry of the index, and reads on only if that
// is due. An entry is deleted in the commit that stores its event, so a link is
// told of once, whichever node finds it and however often hop restarts.
func (s *Service) findExpired(ctx context.Context) error {
	if done, err := s.indexExpiries(ctx); !done {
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

// indexExpiries reads every link once for a new subscription, going on where it
// was stopped, and reports whether that is done. Later links enter the index as they are stored.
func (s *Service) indexExpiries(ctx context.Context) (done bool, err error) {
	if !s.events.Wants(ctx, events.LinkExpired) {
		return false, nil
	}
	for {
		subscribed, err := events.Subscribed.Get(ctx, s.store, events.SubscribedKey)
		if err != nil {
			return false, err
		}
		since := subscribed.Value[events.LinkExpired]
		row, err := indexTable.Get(ctx, s.store, string(events.LinkExpired))
		if !row.Value.Since.Equal(since) {
			row.Value = indexing{Since: since}
		}
		if err != nil || row.Value.Done || since.IsZero() || s.now().Before(since.Add(indexDelay)) {
			return row.Value.Done, err
		}
		found, err := s.store.Links(ctx, store.Query{Statuses: store.AllStatuses(), Order: store.Oldest, After: store.Cursor{ID: row.Value.After}, Limit: page})
		if err != nil {
			return false, err
		}
		var writes []store.RecordWrite
		for i := range found.Links {
			if l := &found.Links[i]; l.ExpiresAt.After(since) {
				writes = append(writes, events.AwaitExpiry(l))
			}
		}
		row.Value.After, row.Value.Done = found.Next.ID, found.Next == store.Cursor{}
		if err := s.commit(ctx, append(writes, indexTable.Put(row))...); err != nil {
			return false, err
		}
	}
}
