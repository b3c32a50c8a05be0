package notify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/store"
)

// Status is how far a delivery has come.
type Status string

// The statuses. The dead deliveries are the dead-letter list.
const (
	Pending   Status = "pending"
	Delivered Status = "delivered"
	Dead      Status = "dead"
)

const (
	defaultLimit = 50
	maxLimit     = 200
)

func statuses() []Status { return []Status{Pending, Delivered, Dead} }

// Delivery is one message to one channel, and what became of it.
type Delivery struct {
	ID            string          `json:"id"`
	Channel       string          `json:"channel" doc:"The channel's id"`
	ChannelName   string          `json:"channelName"`
	Owner         store.Owner     `json:"owner" doc:"Who added the channel"`
	Workspace     store.Workspace `json:"workspace,omitempty" doc:"The workspace that the channel belongs to"`
	Type          events.Type     `json:"type"`
	Title         string          `json:"title"`
	Count         uint64          `json:"count" doc:"How many events it stands for"`
	Status        Status          `json:"status" enum:"pending,delivered,dead"`
	Attempts      int             `json:"attempts"`
	Error         string          `json:"error" doc:"Why the last attempt failed"`
	CreatedAt     time.Time       `json:"createdAt"`
	LastAttemptAt *time.Time      `json:"lastAttemptAt"`
	NextAttemptAt *time.Time      `json:"nextAttemptAt" doc:"The earliest time of the next attempt"`
}

// DeliveryFilter selects a page of deliveries. Every field may be empty.
type DeliveryFilter struct {
	// Channel is a channel's id or name.
	Channel string
	// Workspace selects that workspace's channels.
	Workspace store.Workspace
	Status    Status
	// Cursor is the Next of the page before.
	Cursor string
	Limit  int
}

// DeliveryPage is part of a list of deliveries, newest first.
type DeliveryPage struct {
	Deliveries []Delivery `json:"deliveries"`
	Next       string     `json:"next,omitempty"`
}

// storedDelivery is a stored delivery with its channel.
type storedDelivery struct {
	store.Row[delivery]
	status Status
	to     *listener
}

func (f storedDelivery) view(now time.Time) Delivery {
	d := &f.Value
	count := f.to.count(d)
	v := Delivery{
		ID: f.Key, Channel: f.to.id, ChannelName: f.to.Name, Owner: f.to.Owner, Workspace: f.to.Workspace,
		Type: d.Type, Title: title(d.Type, count), Count: count,
		Status: f.status, Attempts: d.Attempts, Error: d.Error, CreatedAt: d.CreatedAt.Truncate(time.Second),
	}
	if !d.LastAttempt.IsZero() {
		v.LastAttemptAt = new(d.LastAttempt.Truncate(time.Second))
	}
	if f.status == Pending {
		v.NextAttemptAt = new(f.to.afterQuietHours(later(d.Due, now)).Truncate(time.Second))
	}
	return v
}

// Deliveries lists the deliveries of the channels that the caller can see.
func (s *Service) Deliveries(ctx context.Context, caller access.Caller, f DeliveryFilter) (DeliveryPage, error) {
	page := DeliveryPage{Deliveries: []Delivery{}}
	wanted := statuses()
	if f.Status != "" {
		if !slices.Contains(wanted, f.Status) {
			return page, invalid("status", "%.40q is not a status; use one of: %s", f.Status, joined(wanted))
		}
		wanted = []Status{f.Status}
	}
	listeners, err := s.chosen(ctx, caller, f)
	if err != nil {
		return page, err
	}
	found, next, err := s.newest(ctx, listeners, wanted, f.Cursor, f.Limit)
	for _, f := range found {
		page.Deliveries = append(page.Deliveries, f.view(s.now()))
	}
	page.Next = next
	return page, err
}

// chosen returns the channels that a filter selects.
func (s *Service) chosen(ctx context.Context, caller access.Caller, f DeliveryFilter) ([]listener, error) {
	if f.Channel == "" {
		return s.manageableChannels(ctx, caller, f.Workspace)
	}
	l, err := s.find(ctx, caller, f.Channel)
	if err != nil || f.Workspace != "" && l.Workspace != f.Workspace {
		return nil, err
	}
	return []listener{l}, nil
}

// newest returns a page of the listeners' deliveries. It leaves out those that a
// listener may no longer know of, so a page can be short and still have a next.
func (s *Service) newest(ctx context.Context, listeners []listener, wanted []Status, cursor string, limit int) (found []storedDelivery, next string, err error) {
	limit = cmp.Or(limit, defaultLimit)
	if limit < 1 || limit > maxLimit {
		return nil, "", invalid("limit", "limit must be from 1 to %d", maxLimit)
	}
	if cursor != "" && !wellFormed(cursor) {
		return nil, "", invalid("cursor", "the cursor is not the next of an earlier page")
	}
	for i := range listeners {
		r := olderThan(cursor, listeners[i].id)
		r.Limit = limit + 1
		for _, status := range wanted {
			rows, err := tableOf(status).List(ctx, s.store, r)
			if err != nil {
				return nil, "", fmt.Errorf("listing %s deliveries: %w", status, err)
			}
			for _, row := range rows {
				found = append(found, storedDelivery{row, status, &listeners[i]})
			}
		}
		slices.SortStableFunc(found, func(a, b storedDelivery) int {
			return cmp.Or(strings.Compare(serialOf(b.Key), serialOf(a.Key)), strings.Compare(a.to.id, b.to.id))
		})
		// A delivery that moved on between two reads was seen twice.
		found = slices.CompactFunc(found, func(a, b storedDelivery) bool { return a.Key == b.Key })
		found = found[:min(len(found), limit+1)]
	}
	if len(found) > limit {
		found, next = found[:limit], found[limit-1].Key
	}
	return slices.DeleteFunc(found, func(f storedDelivery) bool { return !f.Live(s.now()) || !f.to.mayKnow(&f.Value) }), next, nil
}

// olderThan selects a channel's deliveries that follow a cursor, which is the id of
// the last delivery of a page. Deliveries that share a serial go in the order of their channels.
func olderThan(cursor, channelID string) store.RecordRange {
	r := store.RecordRange{Prefix: channelID + "-", Reverse: true}
	if cursor == "" {
		return r
	}
	serial := serialOf(cursor)
	if serial == "" {
		r.After = r.Prefix + cursor // the first release's cursor is a serial alone
		return r
	}
	r.After = r.Prefix + serial
	if channelID > channelOf(cursor) {
		r.After += afterID
	}
	return r
}

// Delivery returns one delivery.
func (s *Service) Delivery(ctx context.Context, caller access.Caller, id string) (Delivery, error) {
	f, err := s.findDelivery(ctx, caller, id)
	if err != nil {
		return Delivery{}, err
	}
	return f.view(s.now()), nil
}

func (s *Service) findDelivery(ctx context.Context, caller access.Caller, id string) (storedDelivery, error) {
	missing := fault.New(fault.NotFound, "there is no delivery %.100q", id)
	l, err := s.find(ctx, caller, channelOf(id))
	switch {
	case fault.Is(err, fault.NotFound):
		return storedDelivery{}, missing
	case err != nil:
		return storedDelivery{}, err
	case !wellFormed(id) || l.id != channelOf(id):
		return storedDelivery{}, missing
	}
	for _, status := range statuses() {
		row, err := tableOf(status).Get(ctx, s.store, id)
		if err != nil {
			return storedDelivery{}, fmt.Errorf("reading delivery %s: %w", id, err)
		}
		if row.Live(s.now()) && l.mayKnow(&row.Value) {
			return storedDelivery{row, status, &l}, nil
		}
	}
	return storedDelivery{}, missing
}
