package notify

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"hop/internal/access"
	"hop/internal/notify/events"
	"hop/store"
)

// roster caches the channels. Every change to one also rewrites the record of
// subscriptions, whose version therefore stands for them all, on every node.
type roster struct {
	mu       sync.Mutex
	version  store.RecordVersion
	channels []store.Row[channel]
}

// channels returns every channel that was stored before the call, by id. The
// result must not be changed.
func (s *Service) channels(ctx context.Context) ([]store.Row[channel], error) {
	_, rows, err := s.readRoster(ctx)
	return rows, err
}

func (s *Service) readRoster(ctx context.Context) (store.Row[events.Subscriptions], []store.Row[channel], error) {
	subscribed, err := events.Subscribed.Get(ctx, s.store, events.SubscribedKey)
	if err != nil {
		return subscribed, nil, err
	}
	r := &s.roster
	r.mu.Lock()
	version, rows := r.version, r.channels
	r.mu.Unlock()
	if version == subscribed.Version {
		return subscribed, rows, nil
	}
	if rows, err = channelTable.List(ctx, s.store, store.RecordRange{}); err != nil {
		return subscribed, nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.version, r.channels = subscribed.Version, rows
	return subscribed, rows, nil
}

// changeChannel stores or removes the channel that plan returns, together with
// the subscriptions that result. It plans again if another change came between.
func (s *Service) changeChannel(ctx context.Context, plan func(all []store.Row[channel]) (row store.Row[channel], remove bool, err error)) error {
	for {
		subscribed, all, err := s.readRoster(ctx)
		if err != nil {
			return err
		}
		row, remove, err := plan(all)
		if err != nil {
			return err
		}
		all = slices.DeleteFunc(slices.Clone(all), func(other store.Row[channel]) bool { return other.Key == row.Key })
		write := channelTable.Delete(row)
		if !remove {
			all, write = append(all, row), channelTable.Put(row)
		}
		wanted := events.Subscriptions{}
		for _, c := range all {
			for _, t := range c.Value.Events {
				wanted[t] = cmp.Or(subscribed.Value[t], s.now())
			}
		}
		subscribed.Value = wanted
		if err = s.commit(ctx, write, events.Subscribed.Put(subscribed)); err == nil && !remove {
			s.events.Settle(ctx)
		}
		if !store.IsConflict(err) {
			return err
		}
	}
}

// listener is a channel with the rights that its owner has now.
type listener struct {
	channel
	id string
	// as has no role if the account is gone.
	as access.Caller
}

func (l *listener) gone() bool { return !l.as.SignedIn() }

func (l *listener) hears(t events.Type) bool {
	return !l.gone() && slices.Contains(l.Events, t) && (!t.AdminOnly() || l.as.Can(access.HearSystemEvents))
}

// hearsOthers reports whether the listener may know of links that are not its owner's.
func (l *listener) hearsOthers() bool { return l.as.CanOnAll(access.ReadLinks) }

func (s *Service) listener(ctx context.Context, row store.Row[channel]) (listener, error) {
	l := listener{channel: row.Value, id: row.Key, as: access.Caller{Name: row.Value.Owner}}
	account, role, err := s.config.Accounts.Standing(ctx, l.Owner, l.Role)
	if err == nil && account == l.Account {
		// Whoever is left with no role may still hear of their own links.
		l.as.Role = cmp.Or(role, access.Member)
	}
	return l, err
}

// listeners returns the channels that pass a test, without those of removed accounts.
func (s *Service) listeners(ctx context.Context, keep func(*channel) bool) ([]listener, error) {
	rows, err := s.channels(ctx)
	var listeners []listener
	for _, row := range rows {
		if !keep(&row.Value) {
			continue
		}
		l, err := s.listener(ctx, row)
		if err != nil {
			return nil, err
		}
		if !l.gone() {
			listeners = append(listeners, l)
		}
	}
	return listeners, err
}

// subscribers returns the channels that hear of a type.
func (s *Service) subscribers(ctx context.Context, t events.Type) ([]listener, error) {
	listeners, err := s.listeners(ctx, func(c *channel) bool { return slices.Contains(c.Events, t) })
	return slices.DeleteFunc(listeners, func(l listener) bool { return !l.hears(t) }), err
}

// prune removes the channels of removed accounts. They fell silent at once.
func (s *Service) prune(ctx context.Context) error {
	rows, err := s.channels(ctx)
	for _, row := range rows {
		l, err := s.listener(ctx, row)
		if err == nil && l.gone() {
			row.Version = store.AnyVersion
			err = s.changeChannel(ctx, func([]store.Row[channel]) (store.Row[channel], bool, error) { return row, true, nil })
		}
		if err != nil {
			return err
		}
	}
	return err
}
