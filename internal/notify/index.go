package notify

import (
	"context"
	"time"

	"hop/internal/events"
	"hop/store"
)

// indexDelay lets the commits end that began before a subscription, and so
// enter nothing in an index themselves.
const indexDelay = time.Second

// indexed reports whether every link from before the subscription to
// LinkExpired or LinkUsedUp is in that type's index. Later ones enter it as they are stored.
func (s *Service) indexed(ctx context.Context, t events.Type) (bool, error) {
	row, err := s.indexing(ctx, t)
	return row.Value.Done, err
}

func (s *Service) indexing(ctx context.Context, t events.Type) (store.Row[indexing], error) {
	subscribed, err := events.Subscribed.Get(ctx, s.store, events.SubscribedKey)
	if err != nil {
		return store.Row[indexing]{}, err
	}
	row, err := indexTable.Get(ctx, s.store, string(t))
	if since := subscribed.Value[t]; !row.Value.Since.Equal(since) {
		row.Value = indexing{Since: since}
	}
	return row, err
}

// index reads every link once for a new subscription, going on where it was
// stopped. It reports whether that is done.
func (s *Service) index(ctx context.Context, t events.Type) (bool, error) {
	if !s.events.Wants(ctx, t) {
		return false, nil
	}
	for {
		row, err := s.indexing(ctx, t)
		since := row.Value.Since
		if err != nil || row.Value.Done || since.IsZero() || s.now().Before(since.Add(indexDelay)) {
			return row.Value.Done, err
		}
		found, err := s.store.Links(ctx, store.Query{Statuses: store.AllStatuses(), Order: store.Oldest, After: store.Cursor{ID: row.Value.After}, Limit: page})
		if err != nil {
			return false, err
		}
		var writes []store.RecordWrite
		if t == events.LinkExpired {
			for i := range found.Links {
				if l := &found.Links[i]; l.ExpiresAt.After(since) {
					writes = append(writes, events.AwaitExpiry(l))
				}
			}
		} else if writes, err = s.indexLimits(ctx, found.Links); err != nil {
			return false, err
		}
		row.Value.After, row.Value.Done = found.Next.ID, found.Next == store.Cursor{}
		if err := s.commit(ctx, append(writes, indexTable.Put(row))...); err != nil {
			return false, err
		}
	}
}

func (s *Service) indexLimits(ctx context.Context, links []store.Link) ([]store.RecordWrite, error) {
	var limited []*store.Link
	var ids []store.LinkID
	for i := range links {
		if l := &links[i]; l.MaxClicks > 0 {
			limited, ids = append(limited, l), append(ids, l.ID)
		}
	}
	tallies, err := s.store.Tallies(ctx, ids)
	var writes []store.RecordWrite
	for i, tally := range tallies {
		writes = append(writes, events.AwaitLimit(limited[i], tally.Spent >= limited[i].MaxClicks))
	}
	return writes, err
}
