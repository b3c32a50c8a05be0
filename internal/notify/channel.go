package notify

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/store"
)

// maxChannels is how many channels one account may have.
const maxChannels = 20

// Channel is somewhere that an account's notifications go.
type Channel struct {
	ID          string      `json:"id"`
	Owner       store.Owner `json:"owner"`
	Kind        Kind        `json:"kind"`
	Name        string      `json:"name"`
	Target      string      `json:"target" doc:"A URL is cut short after its host if it is Slack's, holds a password or is another account's"`
	Unconfirmed bool        `json:"unconfirmed,omitempty" doc:"No mail is sent until an admin confirms the address, by patching target to it"`
	// Secret is set only by the call that made it.
	Secret    string        `json:"secret,omitempty" doc:"A webhook's signing secret, shown only when hop has just made it"`
	Events    []events.Type `json:"events"`
	TZ        string        `json:"tz"`
	Quiet     string        `json:"quiet"`
	CreatedAt time.Time     `json:"createdAt"`
	// Offered lists the events that the caller may choose for this channel.
	Offered []events.Type `json:"-"`
}

// maskedPath stands for all that follows the host, in a URL that is not shown whole.
const maskedPath = "/…"

// Masked reports whether Target is a URL that is shown only up to its host.
func (c Channel) Masked() bool { return strings.HasSuffix(c.Target, maskedPath) }

func (l *listener) view(caller access.Caller) Channel {
	c := Channel{
		ID: l.id, Owner: l.Owner, Kind: l.Kind, Name: l.Name, Target: l.Target, Unconfirmed: l.Unconfirmed,
		Events: permitted(l.Events, l.as.Role), TZ: l.TZ, Quiet: l.Quiet, CreatedAt: l.CreatedAt.Truncate(time.Second),
	}
	if u, err := url.Parse(l.Target); err == nil && u.Host != "" && (l.Kind == Slack || u.User != nil || caller.Name != l.Owner) {
		c.Target = u.Scheme + "://" + u.Host + maskedPath
	}
	c.Offered = EventsFor(l.as.Role)
	if caller.Name == l.Owner {
		c.Offered = EventsFor(caller.Role) // the owner's edit gives the channel the owner's present role
	}
	return c
}

// openTo reports whether a caller may see and change the channel. A token with a lesser
// role than the channel's may not, or it could redirect an admin's messages to itself.
func (l *listener) openTo(caller access.Caller) bool {
	return !l.ownerRemoved() && caller.Role.Covers(l.as.Role) && caller.CanOn(access.ManageChannels, access.OwnedBy(l.Owner))
}

// MailReady reports whether the operator has set up mail.
func (s *Service) MailReady() bool { return s.config.Mail.Host != "" }

// AddChannel adds a channel for the caller. It hears of all that happens once the call has returned.
func (s *Service) AddChannel(ctx context.Context, caller access.Caller, in Settings) (Channel, error) {
	if err := caller.Check(access.ManageChannels); err != nil {
		return Channel{}, err
	}
	account, _, err := s.config.Accounts.Standing(ctx, caller.Name, caller.Role)
	if err != nil {
		return Channel{}, fmt.Errorf("reading the account %q: %w", caller.Name, err)
	}
	if account == "" {
		return Channel{}, fault.New(fault.Unauthorized, "the account %q has been removed", caller.Name)
	}
	l := listener{id: newChannelID(), as: caller, channel: channel{Owner: caller.Name, Account: account, Role: caller.Role, CreatedAt: s.now()}}
	secret, err := s.apply(&l.channel, in, caller.Role)
	if err != nil {
		return Channel{}, err
	}
	l.Unconfirmed = l.Kind == Email && !caller.Can(access.ConfirmMailAddresses)
	err = s.changeChannel(ctx, func(all []store.Row[channel]) (store.Row[channel], bool, error) {
		row := store.Row[channel]{Key: l.id, Value: l.channel}
		own := slices.DeleteFunc(slices.Clone(all), func(c store.Row[channel]) bool { return c.Value.Account != account })
		if len(own) >= maxChannels {
			return row, false, fault.New(fault.Conflict, "an account may have %d channels; remove one first", maxChannels)
		}
		return row, false, nil
	})
	if err != nil {
		return Channel{}, err
	}
	c := l.view(caller)
	c.Secret = secret
	return c, nil
}

// Channels lists every channel to an admin and their own to others, oldest first.
func (s *Service) Channels(ctx context.Context, caller access.Caller) ([]Channel, error) {
	listeners, err := s.openChannels(ctx, caller)
	slices.SortStableFunc(listeners, func(a, b listener) int { return a.CreatedAt.Compare(b.CreatedAt) })
	channels := []Channel{}
	for _, l := range listeners {
		channels = append(channels, l.view(caller))
	}
	return channels, err
}

func (s *Service) openChannels(ctx context.Context, caller access.Caller) ([]listener, error) {
	if err := caller.Check(access.ManageChannels); err != nil {
		return nil, err
	}
	listeners, err := s.listeners(ctx, func(c *channel) bool { return caller.CanOn(access.ManageChannels, access.OwnedBy(c.Owner)) })
	return slices.DeleteFunc(listeners, func(l listener) bool { return !l.openTo(caller) }), err
}

// Channel returns one channel. Here and elsewhere, ref is its id, or a name
// that only it has among the caller's own.
func (s *Service) Channel(ctx context.Context, caller access.Caller, ref string) (Channel, error) {
	l, err := s.find(ctx, caller, ref)
	if err != nil {
		return Channel{}, err
	}
	return l.view(caller), nil
}

func (s *Service) find(ctx context.Context, caller access.Caller, ref string) (listener, error) {
	if err := caller.Check(access.ManageChannels); err != nil {
		return listener{}, err
	}
	rows, err := s.channels(ctx)
	if err != nil {
		return listener{}, err
	}
	var named []listener
	for _, row := range rows {
		if row.Key != ref && (row.Value.Name != ref || row.Value.Owner != caller.Name) {
			continue
		}
		l, err := s.listener(ctx, row)
		switch {
		case err != nil:
			return listener{}, err
		case !l.openTo(caller):
		case l.id == ref:
			return l, nil
		default:
			named = append(named, l)
		}
	}
	switch len(named) {
	case 0:
		return listener{}, fault.New(fault.NotFound, "there is no channel %.100q", ref)
	case 1:
		return named[0], nil
	}
	return listener{}, fault.New(fault.Conflict, "%d channels are named %q; give the id of one", len(named), ref)
}

// EditChannel lets edit change a channel's settings, which it is handed
// without the secret. It is called again if another change comes between.
//
// An admin is not handed an unconfirmed mail address either, and confirms it by
// entering it. So an edit of another setting confirms nothing, and the owner
// cannot swap the address just before the admin saves.
func (s *Service) EditChannel(ctx context.Context, caller access.Caller, ref string, edit func(*Settings) error) (Channel, error) {
	var edited Channel
	err := s.changeChannel(ctx, func([]store.Row[channel]) (row store.Row[channel], _ bool, _ error) {
		l, err := s.find(ctx, caller, ref)
		if err != nil {
			return row, false, err
		}
		shown := l.view(caller)
		if l.Unconfirmed && caller.Can(access.ConfirmMailAddresses) {
			shown.Target = ""
		}
		in := Settings{Kind: l.Kind, Name: l.Name, Target: shown.Target, Events: shown.Events, TZ: l.TZ, Quiet: l.Quiet}
		if err := edit(&in); err != nil {
			return row, false, err
		}
		if strings.TrimSpace(in.Target) == shown.Target {
			in.Target = l.Target
		} else if l.Kind == Email {
			l.Unconfirmed = !caller.Can(access.ConfirmMailAddresses)
		}
		if caller.Name == l.Owner {
			l.Role, l.as = caller.Role, caller
		}
		secret, err := s.apply(&l.channel, in, l.as.Role)
		edited = l.view(caller)
		edited.Secret = secret
		// The record of subscriptions is what guards this write.
		return store.Row[channel]{Key: l.id, Value: l.channel, Version: store.AnyVersion}, false, err
	})
	return edited, err
}

// RemoveChannel removes a channel. What waits in its queue is dropped.
func (s *Service) RemoveChannel(ctx context.Context, caller access.Caller, ref string) error {
	return s.changeChannel(ctx, func([]store.Row[channel]) (store.Row[channel], bool, error) {
		l, err := s.find(ctx, caller, ref)
		return store.Row[channel]{Key: l.id, Version: store.AnyVersion}, true, err
	})
}
