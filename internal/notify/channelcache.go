package notify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/notify/events"
	"hop/store"
)

// channelCache holds all channels. Every change to a channel also rewrites the record of
// subscriptions, so the version of that record tells any node whether its cache is current.
type channelCache struct {
	mu       sync.Mutex
	version  store.RecordVersion
	channels []store.Row[channel]
}

// channels returns every channel that was stored before the call, by id. The
// result must not be changed.
func (s *Service) channels(ctx context.Context) ([]store.Row[channel], error) {
	_, rows, err := s.loadChannels(ctx)
	return rows, err
}

// loadChannels returns the record of subscriptions, and the channels that it was made from.
func (s *Service) loadChannels(ctx context.Context) (store.Row[events.Subscriptions], []store.Row[channel], error) {
	subscribed, err := events.Subscribed.Get(ctx, s.store, events.SubscribedKey)
	if err != nil {
		return subscribed, nil, fmt.Errorf("reading the subscriptions: %w", err)
	}
	cache := &s.channelCache
	cache.mu.Lock()
	version, rows := cache.version, cache.channels
	cache.mu.Unlock()
	if version == subscribed.Version {
		return subscribed, rows, nil
	}
	rows, err = channelTable.List(ctx, s.store, store.RecordRange{})
	if err != nil {
		return subscribed, nil, fmt.Errorf("listing channels: %w", err)
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	cache.version, cache.channels = subscribed.Version, rows
	return subscribed, rows, nil
}

// channelChange is a channel to store or remove, and what the audit log says of that.
type channelChange struct {
	of listener
	// action is empty if nothing changes.
	action audit.Action
	detail string
}

// entry returns the change's entry in the audit log. It leaves out the target, since a URL can be a secret.
func (c *channelChange) entry(by access.Caller, now time.Time) audit.Entry {
	l := &c.of
	detail := fmt.Sprintf("%s %q", l.Kind, l.Name)
	if l.Workspace == "" && l.Owner != by.Name {
		detail += " of " + string(l.Owner)
	}
	if c.detail != "" {
		detail += ": " + c.detail
	}
	return audit.Entry{Time: now, Actor: by.Name, Action: c.action, Target: l.id, Workspace: l.Workspace, Detail: detail}
}

// channelPlan is given all channels, and returns the change to make.
type channelPlan func(all []store.Row[channel]) (channelChange, error)

// changeChannel makes the change that plan returns, together with its audit entry and
// the subscriptions that result. It plans again if another change came between.
func (s *Service) changeChannel(ctx context.Context, by access.Caller, plan channelPlan) error {
	return store.Retry(ctx, func() error {
		subscribed, all, err := s.loadChannels(ctx)
		if err != nil {
			return err
		}
		change, err := plan(all)
		if err != nil || change.action == "" {
			return err
		}
		// The write needs no version: a concurrent change conflicts on the record of subscriptions.
		row := store.Row[channel]{Key: change.of.id, Value: change.of.channel, Version: store.AnyVersion}
		remove := change.action == audit.ChannelRemoved
		all = slices.DeleteFunc(slices.Clone(all), func(other store.Row[channel]) bool { return other.Key == row.Key })
		write := channelTable.Delete(row)
		if !remove {
			all = append(all, row)
			write = channelTable.Put(row)
		}
		wanted := events.Subscriptions{}
		for _, c := range all {
			for _, t := range c.Value.Events {
				wanted[t] = cmp.Or(subscribed.Value[t], s.now())
			}
		}
		subscribed.Value = wanted
		writes := append(change.entry(by, s.now()).Writes(), write, events.Subscribed.Put(subscribed))
		if err := s.commit(ctx, writes...); err != nil {
			return fmt.Errorf("saving channel %s: %w", row.Key, err)
		}
		if !remove {
			s.events.WaitForNodes(ctx)
		}
		return nil
	})
}
