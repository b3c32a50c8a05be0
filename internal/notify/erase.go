package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"hop/internal/accounts/erasure"
	"hop/internal/notify/events"
	"hop/store"
)

// erase is the erasure.Step of channels, deliveries and events. The person's own channels
// go, with their addresses. Those that the person added to a workspace stay.
func (s *Service) erase(ctx context.Context, p *erasure.Pass) error {
	if err := s.removeOrphans(ctx); err != nil {
		return err
	}
	return errors.Join(
		store.Retry(ctx, func() error { return s.eraseFromChannels(ctx, p) }),
		s.eraseFromDeliveries(ctx, p),
		erasure.Rewrite(ctx, p, events.Pending, func(e *events.Event) bool { return e.Erase(p) }),
		erasure.Delete(ctx, p, testTable, func(row *store.Row[int]) bool { return p.Is(store.Owner(row.Key)) }),
	)
}

func (s *Service) eraseFromChannels(ctx context.Context, p *erasure.Pass) error {
	subscribed, all, err := s.loadChannels(ctx)
	if err != nil {
		return err
	}
	var writes []store.RecordWrite
	for _, row := range all {
		named := p.Owners(&row.Value.Owner, &row.Value.SummaryFilter.Owner)
		if p.Text(&row.Value.Name) || named {
			writes = append(writes, channelTable.Put(row))
		}
	}
	if len(writes) == 0 {
		return nil
	}
	// A new version of the subscriptions makes every node read the channels again.
	if err := p.Commit(ctx, store.Change{Records: append(writes, events.Subscribed.Put(subscribed))}); err != nil {
		return fmt.Errorf("erasing a name from channels: %w", err)
	}
	return nil
}

// eraseFromDeliveries replaces the name in the filters of summaries, and deletes the deliveries of removed
// channels. Nobody can read those any more, and the error of a mail server may quote an address.
func (s *Service) eraseFromDeliveries(ctx context.Context, p *erasure.Pass) error {
	// A delivery that is made from now on may belong to a channel that the list lacks.
	listedAt := s.now()
	channels, err := s.channels(ctx)
	if err != nil {
		return err
	}
	for _, table := range []store.Table[delivery]{queueTable, deliveredTable, deadTable} {
		err := erasure.Delete(ctx, p, table, func(row *store.Row[delivery]) bool {
			isItsChannel := func(c store.Row[channel]) bool { return c.Key == channelOf(row.Key) }
			return !row.Value.CreatedAt.After(listedAt) && !slices.ContainsFunc(channels, isItsChannel)
		})
		if err != nil {
			return err
		}
		err = erasure.Rewrite(ctx, p, table, func(d *delivery) bool { return d.Summary != nil && p.Owners(&d.Summary.Filter.Owner) })
		if err != nil {
			return err
		}
	}
	return nil
}
