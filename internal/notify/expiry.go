package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hop/internal/notify/events"
	"hop/store"
)

// indexDelay is the wait between a new subscription and the scan of all links. Commits
// that began before the subscription add nothing to the index, and must end first.
const indexDelay = time.Second

// findExpired stores an event for the links that have expired. It reads a whole batch
// of the index only if the first entry is due.
//
// An entry is deleted in the commit that stores its event, so a link is
// announced once, whichever node finds it and however often hop restarts.
func (s *Service) findExpired(ctx context.Context) error {
	if done, err := s.indexExpiries(ctx); !done {
		return err
	}
	for limit := 1; ; limit = batchSize {
		rows, err := events.Expiries.List(ctx, s.store, store.RecordRange{Limit: limit})
		if err != nil {
			return fmt.Errorf("listing expiries: %w", err)
		}
		now := s.now()
		rows = slices.DeleteFunc(rows, func(row store.Row[events.Expiry]) bool { return row.Value.At.After(now) })
		if len(rows) == 0 {
			return nil
		}
		if limit < batchSize {
			continue
		}
		subscribed, err := events.Subscribed.Get(ctx, s.store, events.SubscribedKey)
		if err != nil {
			return fmt.Errorf("reading the subscriptions: %w", err)
		}
		var change store.Change
		e := events.Event{Type: events.LinkExpired}
		for _, row := range rows {
			l, err := s.store.LinkByID(ctx, row.Value.Link)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return fmt.Errorf("reading expired link %s: %w", row.Value.Link, err)
			}
			// An entry can be left from an earlier subscription.
			if l.State == store.Active && l.ExpiresAt.Equal(row.Value.At) && l.ExpiresAt.After(subscribed.Value[e.Type]) {
				e.Include(&l, 0)
			}
			change.Records = append(change.Records, events.Expiries.Delete(row))
		}
		s.events.Put(&change, e)
		if err := s.store.Commit(ctx, change); err != nil {
			return fmt.Errorf("storing the event of expired links: %w", err)
		}
	}
}

// indexExpiries enters the existing links in the index, once for each new subscription,
// and reports whether that is done. After a restart it goes on where it stopped.
// Later links enter the index as they are stored.
func (s *Service) indexExpiries(ctx context.Context) (done bool, err error) {
	if !s.events.Wants(ctx, events.LinkExpired) {
		return false, nil
	}
	subscribed, err := events.Subscribed.Get(ctx, s.store, events.SubscribedKey)
	if err != nil {
		return false, fmt.Errorf("reading the subscriptions: %w", err)
	}
	progress, err := indexTable.Get(ctx, s.store, string(events.LinkExpired))
	if err != nil {
		return false, fmt.Errorf("reading how far expiries are indexed: %w", err)
	}
	since := subscribed.Value[events.LinkExpired]
	if !progress.Value.Since.Equal(since) {
		progress.Value = indexing{Since: since}
	}
	if progress.Value.Done || since.IsZero() || s.now().Before(since.Add(indexDelay)) {
		return progress.Value.Done, nil
	}
	commit := func(writes ...store.RecordWrite) error {
		write := indexTable.Put(progress)
		if err := s.commit(ctx, append(writes, write)...); err != nil {
			return fmt.Errorf("indexing expiries: %w", err)
		}
		progress.Version = write.Version
		return nil
	}
	q := store.Query{Statuses: store.AllStatuses(), Order: store.Oldest, Limit: batchSize}
	q.After.ID = progress.Value.After
	for links, err := range store.Pages(ctx, s.store, q) {
		if err != nil {
			return false, fmt.Errorf("listing links to index their expiries: %w", err)
		}
		var writes []store.RecordWrite
		for i := range links {
			if links[i].ExpiresAt.After(since) {
				writes = append(writes, events.AwaitExpiry(&links[i]))
			}
			progress.Value.After = links[i].ID
		}
		if err := commit(writes...); err != nil {
			return false, err
		}
	}
	progress.Value.Done = true
	err = commit()
	return err == nil, err
}
