package notify

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/store"
)

// maxChannels is how many channels one account or workspace may have.
const maxChannels = 20

// Channel is somewhere that the notifications of an account or a workspace go.
type Channel struct {
	ID          string          `json:"id"`
	Owner       store.Owner     `json:"owner" doc:"Who added it"`
	Workspace   store.Workspace `json:"workspace,omitempty" doc:"The workspace that it belongs to, if it is not its owner's"`
	Kind        Kind            `json:"kind"`
	Name        string          `json:"name"`
	Target      string          `json:"target" doc:"A URL is cut short after its host if it is Slack's, holds a password or was added by another account"`
	Unconfirmed bool            `json:"unconfirmed,omitempty" doc:"No mail is sent until an admin confirms the address, by patching target to it"`
	// Secret is set only by the call that made it.
	Secret    string        `json:"secret,omitempty" doc:"A webhook's signing secret, shown only when hop has just made it"`
	Events    []events.Type `json:"events"`
	TZ        string        `json:"tz"`
	Quiet     string        `json:"quiet"`
	CreatedAt time.Time     `json:"createdAt"`

	SummaryFilter links.Selection `json:"summaryFilter,omitzero" doc:"The links that the weekly summary counts; absent for all"`
	// Offered lists the events that the caller may choose for this channel.
	Offered []events.Type `json:"-"`
}

// maskedPath stands for all that follows the host, in a URL that is not shown whole.
const maskedPath = "/…"

// Masked reports whether Target is a URL that is shown only up to its host.
func (c Channel) Masked() bool { return strings.HasSuffix(c.Target, maskedPath) }

func (s *Service) view(l *listener, caller access.Caller) Channel {
	c := Channel{
		ID: l.id, Owner: l.Owner, Workspace: l.Workspace, Kind: l.Kind, Name: l.Name, Target: l.Target, Unconfirmed: l.Unconfirmed,
		Events: permitted(l.Events, l.as.Role), TZ: l.TZ, Quiet: l.Quiet, CreatedAt: l.CreatedAt.Truncate(time.Second),
		SummaryFilter: l.SummaryFilter,
	}
	if u, err := url.Parse(l.Target); err == nil && u.Host != "" && (l.Kind == Slack || u.User != nil || caller.Name != l.Owner) {
		c.Target = originOf(l.Target) + maskedPath
	}
	c.Offered = s.offered(&l.channel, l.as.Role)
	if l.isPersonalOf(caller) {
		c.Offered = s.offered(&l.channel, caller.Role) // the owner's edit gives the channel the owner's present role
	}
	return c
}

func (c *channel) isPersonalOf(caller access.Caller) bool {
	return c.Workspace == "" && c.Owner == caller.Name
}

// manageableBy reports whether a caller may see and change the channel.
func (l *listener) manageableBy(caller access.Caller) bool {
	return !l.orphaned() && caller.CanManageChannel(l.target(), l.as.Role)
}

// MailReady reports whether the operator has set up mail.
func (s *Service) MailReady() bool { return s.config.Mail.Host != "" }

// AddChannel adds a channel for the caller, or for a workspace that the caller
// manages. It hears of all that happens once the call has returned.
func (s *Service) AddChannel(ctx context.Context, caller access.Caller, in Settings) (Channel, error) {
	in.Workspace = cmp.Or(in.Workspace, caller.Confined)
	l, err := s.newChannel(ctx, caller, in.Workspace)
	if err != nil {
		return Channel{}, err
	}
	l.setTargetRights(caller, in.Kind)
	secret, err := s.apply(ctx, &l, in)
	if err != nil {
		return Channel{}, err
	}
	err = s.changeChannel(ctx, caller, func(all []store.Row[channel]) (channelChange, error) {
		siblings := slices.DeleteFunc(slices.Clone(all), func(c store.Row[channel]) bool {
			return c.Value.Account != l.Account || c.Value.Workspace != l.Workspace
		})
		if len(siblings) >= maxChannels {
			return channelChange{}, fault.New(fault.Conflict, "an account or a workspace may have %d channels; remove one first", maxChannels)
		}
		return channelChange{of: l, action: audit.ChannelAdded}, nil
	})
	if err != nil {
		return Channel{}, err
	}
	c := s.view(&l, caller)
	c.Secret = secret
	return c, nil
}

// newChannel returns a channel without settings, if the caller may add it.
func (s *Service) newChannel(ctx context.Context, caller access.Caller, workspace store.Workspace) (l listener, err error) {
	l = listener{id: newChannelID(), channel: channel{Owner: caller.Name, Workspace: workspace, CreatedAt: s.now()}}
	if workspace != "" {
		if err := caller.CheckOn(access.ManageChannels, access.In(workspace)); err != nil {
			return l, err
		}
		l.as = access.ReaderOf(workspace)
		l.WorkspaceSince, err = s.config.Accounts.WorkspaceSince(ctx, caller, workspace)
		return l, err
	}
	if err := caller.Check(access.ManageChannels); err != nil {
		return l, err
	}
	l.as, l.Role = caller, caller.Role
	l.Account, err = s.config.Accounts.AccountID(ctx, caller.Name)
	if err != nil {
		return l, fmt.Errorf("reading the account %q: %w", caller.Name, err)
	}
	if l.Account == "" {
		return l, fault.New(fault.Unauthorized, "the account %q has been removed", caller.Name)
	}
	return l, nil
}

// setTargetRights records whether the target was entered by someone who may confirm
// a mail address, or send to a private one.
func (c *channel) setTargetRights(by access.Caller, kind Kind) {
	c.Unconfirmed = kind == Email && !by.Can(access.ConfirmMailAddresses)
	c.AdminTarget = c.Workspace != "" && by.Can(access.NotifyPrivateAddresses)
}

// Channels lists the channels that the caller may manage, oldest first.
func (s *Service) Channels(ctx context.Context, caller access.Caller) ([]Channel, error) {
	return s.ChannelsIn(ctx, caller, "")
}

// ChannelsIn is Channels for one workspace, unless that is empty.
func (s *Service) ChannelsIn(ctx context.Context, caller access.Caller, workspace store.Workspace) ([]Channel, error) {
	listeners, err := s.manageableChannels(ctx, caller, workspace)
	slices.SortStableFunc(listeners, func(a, b listener) int { return a.CreatedAt.Compare(b.CreatedAt) })
	channels := []Channel{}
	for _, l := range listeners {
		channels = append(channels, s.view(&l, caller))
	}
	return channels, err
}

func (s *Service) manageableChannels(ctx context.Context, caller access.Caller, workspace store.Workspace) ([]listener, error) {
	err := caller.CheckSomewhere(access.ManageChannels)
	if workspace != "" {
		err = s.config.Accounts.CheckWorkspace(ctx, caller, access.ManageChannels, workspace)
	}
	if err != nil {
		return nil, err
	}
	listeners, err := s.listeners(ctx, func(c *channel) bool {
		return (workspace == "" || c.Workspace == workspace) && caller.CanOn(access.ManageChannels, c.target())
	})
	return slices.DeleteFunc(listeners, func(l listener) bool { return !l.manageableBy(caller) }), err
}

// Channel returns one channel. Here and elsewhere, ref is a channel's id or name. A name is
// looked up among the caller's own channels, then among those of the caller's workspaces.
func (s *Service) Channel(ctx context.Context, caller access.Caller, ref string) (Channel, error) {
	l, err := s.find(ctx, caller, ref)
	if err != nil {
		return Channel{}, err
	}
	return s.view(&l, caller), nil
}

func (s *Service) find(ctx context.Context, caller access.Caller, ref string) (listener, error) {
	if err := caller.CheckSomewhere(access.ManageChannels); err != nil {
		return listener{}, err
	}
	rows, err := s.channels(ctx)
	if err != nil {
		return listener{}, err
	}
	var named, shared []listener
	for _, row := range rows {
		if row.Key != ref && (row.Value.Name != ref || row.Value.Workspace == "" && row.Value.Owner != caller.Name) {
			continue
		}
		l, err := s.listener(ctx, row)
		switch {
		case err != nil:
			return listener{}, err
		case !l.manageableBy(caller):
		case l.id == ref:
			return l, nil
		case l.Workspace != "":
			shared = append(shared, l)
		default:
			named = append(named, l)
		}
	}
	if len(named) == 0 {
		named = shared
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
	err := s.changeChannel(ctx, caller, func([]store.Row[channel]) (channelChange, error) {
		l, err := s.find(ctx, caller, ref)
		if err != nil {
			return channelChange{}, err
		}
		before, shown := l.channel, s.view(&l, caller)
		if l.Unconfirmed && caller.Can(access.ConfirmMailAddresses) {
			shown.Target = ""
		}
		in := Settings{
			Kind: l.Kind, Name: l.Name, Workspace: l.Workspace, Target: shown.Target, Events: shown.Events, TZ: l.TZ, Quiet: l.Quiet,
			SummaryFilter: l.SummaryFilter,
		}
		if err := edit(&in); err != nil {
			return channelChange{}, err
		}
		if strings.TrimSpace(in.Target) == shown.Target {
			in.Target = l.Target
		} else {
			l.setTargetRights(caller, l.Kind)
		}
		if l.isPersonalOf(caller) {
			l.Role, l.as = caller.Role, caller
		}
		secret, err := s.apply(ctx, &l, in)
		edited = s.view(&l, caller)
		edited.Secret = secret
		changed := l.differences(&before)
		if err != nil || len(changed) == 0 {
			return channelChange{}, err
		}
		return channelChange{of: l, action: audit.ChannelChanged, detail: "changed " + strings.Join(changed, ", ")}, nil
	})
	return edited, err
}

// differences names what an edit has changed, without the values.
func (c *channel) differences(before *channel) (names []string) {
	note := func(name string, changed bool) {
		if changed {
			names = append(names, name)
		}
	}
	note("name", c.Name != before.Name)
	note("target", c.Target != before.Target || c.Unconfirmed != before.Unconfirmed || c.AdminTarget != before.AdminTarget)
	note("secret", c.Secret != before.Secret)
	note("events", !slices.Equal(c.Events, before.Events))
	note("time zone", c.TZ != before.TZ)
	note("quiet hours", c.Quiet != before.Quiet)
	note("summary filter", !c.sumsSameLinks(before))
	note("role", c.Role != before.Role)
	return names
}

// RemoveChannel removes a channel. What waits in its queue is dropped.
func (s *Service) RemoveChannel(ctx context.Context, caller access.Caller, ref string) error {
	return s.changeChannel(ctx, caller, func([]store.Row[channel]) (channelChange, error) {
		l, err := s.find(ctx, caller, ref)
		return channelChange{of: l, action: audit.ChannelRemoved}, err
	})
}

// channelIn names a channel of a workspace, which keeps the workspace from being removed.
func (s *Service) channelIn(ctx context.Context, workspace store.Workspace) (string, error) {
	listeners, err := s.listeners(ctx, func(c *channel) bool { return c.Workspace == workspace })
	if err != nil || len(listeners) == 0 {
		return "", err
	}
	return fmt.Sprintf("the channel %q", listeners[0].Name), nil
}
