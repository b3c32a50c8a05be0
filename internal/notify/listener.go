package notify

import (
	"context"
	"fmt"
	"slices"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/store"
)

// listener is a channel with the rights that it has now.
type listener struct {
	channel
	id string
	// as is the caller whose rights the channel has: its owner, or a reader of its
	// workspace. It has no role if the account or the workspace was removed.
	as access.Caller
}

func (l *listener) orphaned() bool { return !l.as.SignedIn() }

// active reports whether the channel may be sent anything. The channel of an
// owner who has become a guest is silent, because a guest could not stop it.
func (l *listener) active() bool {
	return !l.orphaned() && (l.Workspace != "" || l.as.Can(access.ManageChannels))
}

func (l *listener) hears(t events.Type) bool {
	return l.active() && slices.Contains(l.Events, t) && (!t.AdminOnly() || l.as.Can(access.HearSystemEvents))
}

// readsOwnLinks reports whether the listener may know of its owner's personal links.
func (l *listener) readsOwnLinks() bool { return l.as.CanOn(access.ReadLinks, access.OwnedBy(l.Owner)) }

// readsAllLinks reports whether the listener may know of everyone's links.
func (l *listener) readsAllLinks() bool { return l.as.CanOnAll(access.ReadLinks) }

// reads reports whether the listener may know of a workspace's links.
func (l *listener) reads(workspace store.Workspace) bool {
	return l.as.CanOn(access.ReadLinks, access.In(workspace))
}

func (l *listener) mayReachPrivate() bool {
	return l.AdminTarget || l.as.Can(access.NotifyPrivateAddresses)
}

func (s *Service) listener(ctx context.Context, row store.Row[channel]) (listener, error) {
	as, err := s.rightsOf(ctx, &row.Value)
	if err != nil {
		return listener{}, fmt.Errorf("reading the rights of channel %s: %w", row.Key, err)
	}
	return listener{channel: row.Value, id: row.Key, as: as}, nil
}

// rightsOf returns the caller that a channel acts as, or the zero Caller if it is orphaned.
func (s *Service) rightsOf(ctx context.Context, c *channel) (access.Caller, error) {
	if c.Workspace != "" {
		since, err := s.config.Accounts.WorkspaceSince(ctx, access.Local(), c.Workspace)
		switch {
		case fault.Is(err, fault.NotFound):
			return access.Caller{}, nil
		case err != nil || !since.Equal(c.WorkspaceSince):
			return access.Caller{}, err
		}
		return access.ReaderOf(c.Workspace), nil
	}
	as, err := s.config.Accounts.CallerOf(ctx, c.Owner, c.Account, access.Grant{Role: c.Role})
	if err != nil || as.SignedIn() {
		return as, err
	}
	// A viewer who has become a member still hears of their own links.
	return s.config.Accounts.CallerOf(ctx, c.Owner, c.Account, access.Grant{Role: access.Member})
}

// listeners returns the channels that pass a test, without the orphaned ones.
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
		if !l.orphaned() {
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

// removeOrphans removes the channels of removed accounts, and any that was added
// while its workspace was being removed. Nothing has been sent to them since.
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
		if !l.orphaned() {
			continue
		}
		removal := channelChange{of: l, action: audit.ChannelRemoved, detail: "it belonged to nobody any more"}
		err = s.changeChannel(ctx, access.Local(), func([]store.Row[channel]) (channelChange, error) { return removal, nil })
		if err != nil {
			return err
		}
	}
	return nil
}
