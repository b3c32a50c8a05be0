package notify

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"hop/internal/access"
	"hop/internal/notify/events"
	"hop/store"
)

// listener is a channel with the rights that its owner has now.
type listener struct {
	channel
	id string
	// as is the caller whose rights the channel has. It has no role if the account was removed.
	as access.Caller
}

func (l *listener) ownerRemoved() bool { return !l.as.SignedIn() }

func (l *listener) hears(t events.Type) bool {
	return !l.ownerRemoved() && slices.Contains(l.Events, t) && (!t.AdminOnly() || l.as.Can(access.HearSystemEvents))
}

// hearsOthers reports whether the listener may know of links that are not its owner's.
func (l *listener) hearsOthers() bool { return l.as.CanOnAll(access.ReadLinks) }

func (s *Service) listener(ctx context.Context, row store.Row[channel]) (listener, error) {
	l := listener{channel: row.Value, id: row.Key, as: access.Caller{Name: row.Value.Owner}}
	account, role, err := s.config.Accounts.Standing(ctx, l.Owner, l.Role)
	if err != nil {
		return l, fmt.Errorf("reading the owner of channel %s: %w", l.id, err)
	}
	if account == l.Account {
		// Whoever is left with no role may still hear of their own links.
		l.as.Role = cmp.Or(role, access.Member)
	}
	return l, nil
}

// listeners returns the channels that pass a test, without those of removed accounts.
func (s *Service) listeners(ctx context.Context, keep func(*channel) bool) ([]listener, error) {
	rows, err := s.channels(ctx)
	if err != nil {
		return nil, err
	}
	var listeners []listener
	for _, row := range rows {
		if !keep(&row.Value) {
			continue
		}
		l, err := s.listener(ctx, row)
		if err != nil {
			return nil, err
		}
		if !l.ownerRemoved() {
			listeners = append(listeners, l)
		}
	}
	return listeners, nil
}

// subscribers returns the channels that hear of a type.
func (s *Service) subscribers(ctx context.Context, t events.Type) ([]listener, error) {
	listeners, err := s.listeners(ctx, func(c *channel) bool { return slices.Contains(c.Events, t) })
	return slices.DeleteFunc(listeners, func(l listener) bool { return !l.hears(t) }), err
}

// removeOrphans removes the channels of removed accounts. Nothing has been sent to them since the removal.
func (s *Service) removeOrphans(ctx context.Context) error {
	rows, err := s.channels(ctx)
	if err != nil {
		return err
	}
	for _, row := range rows {
		l, err := s.listener(ctx, row)
		if err != nil {
			return err
		}
		if !l.ownerRemoved() {
			continue
		}
		row.Version = store.AnyVersion
		err = s.changeChannel(ctx, func([]store.Row[channel]) (store.Row[channel], bool, error) { return row, true, nil })
		if err != nil {
			return err
		}
	}
	return nil
}
