package notify

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"hop/internal/notify/events"
	"hop/internal/platform/visitlog"
	"hop/internal/visits"
	"hop/store"
)

// A channel's link.clicked messages are made from the log of single visits, by a cursor
// of its own. So a flush does no work for them, and a slow receiver only falls behind in the log.
const (
	// messageVisits is how many visits fill a message.
	messageVisits = 1000
	// maxQueuedVisitMessages is how many such messages a channel's queue holds. The rest wait in the log.
	maxQueuedVisitMessages = 4
	// visitMessagePause is the least time between a channel's last message and one that is not full.
	visitMessagePause = 5 * time.Second
)

// MessageVisit is a visit that a message is about.
type MessageVisit struct {
	visits.Visit
	Metadata json.RawMessage `json:"metadata" doc:"Its link's metadata as that is now, or null"`
}

// VisitEvents returns the types beyond events.Types that a new channel of a kind may choose.
func (s *Service) VisitEvents(kind Kind) []events.Type {
	if kind != Webhook || s.config.Visits == nil {
		return nil
	}
	return []events.Type{events.LinkClicked}
}

// queueVisits moves each subscriber's cursor on, and queues the visits that it hears of.
func (s *Service) queueVisits(ctx context.Context) error {
	if s.config.Visits == nil || !s.events.Wants(ctx, events.LinkClicked) {
		return nil
	}
	end, err := s.config.Visits.End(ctx)
	if err != nil {
		return err
	}
	listeners, err := s.subscribers(ctx, events.LinkClicked)
	for i := range listeners {
		if failed := s.queueVisitsFor(ctx, &listeners[i], end); failed != nil {
			err = errors.Join(err, fmt.Errorf("queueing visits for channel %s: %w", listeners[i].id, failed))
		}
	}
	return err
}

func (s *Service) queueVisitsFor(ctx context.Context, l *listener, end visitlog.Position) error {
	progress, err := progressTable.Get(ctx, s.store, l.id)
	if err != nil || progress.Value.Next >= end {
		return err
	}
	queue, err := queueTable.List(ctx, s.store, store.RecordRange{Prefix: l.id + "-"})
	queue = slices.DeleteFunc(queue, func(row store.Row[delivery]) bool { return row.Value.Type != events.LinkClicked })
	if err != nil {
		return err
	}
	var writes []store.RecordWrite
	now, at := s.now(), &progress.Value
	start, paused := at.Next, now.Sub(at.QueuedAt).Abs() < visitMessagePause
	for len(queue)+len(writes) < maxQueuedVisitMessages && at.Next < end {
		// The later time makes the messages of one commit sort in their order.
		row := newDelivery(l.id, newSerial(now.Add(time.Duration(len(writes))*time.Millisecond)), events.LinkClicked, now)
		next, err := s.fillWithVisits(ctx, l, &row.Value, visitlog.Range{From: at.Next, To: end, Since: l.VisitsSince})
		if err != nil {
			return err
		}
		if !row.Value.empty() {
			if next == end && paused {
				break
			}
			writes = append(writes, queueTable.Put(row))
			at.QueuedAt = now
		}
		at.Next = next
	}
	if at.Next == start {
		return nil
	}
	// The record of a channel that is gone outlasts only the visits that it has passed.
	progress.Expires = now.Add(s.config.Visits.Keep() + retention)
	return s.commit(ctx, append(writes, progressTable.Put(progress))...)
}

// fillWithVisits puts into a delivery the first visits of a range that the listener hears
// of. It returns the position at which the next delivery starts.
func (s *Service) fillWithVisits(ctx context.Context, l *listener, d *delivery, r visitlog.Range) (visitlog.Position, error) {
	d.Sealed = true
	var previous visitlog.Position
	count := 0
	for found, err := range s.config.Visits.Between(ctx, r) {
		if err != nil {
			return 0, err
		}
		heard := l.heardOf(found.Link)
		switch {
		case heard.empty():
			continue
		case count == messageVisits:
			return found.Position, nil
		case count == 0:
			d.CreatedAt = found.Time()
		}
		d.add(heard)
		d.Visits = binary.AppendUvarint(d.Visits, uint64(found.Position-previous))
		previous = found.Position
		count++
	}
	return r.To, nil
}

// heardOf is heard for one event about a link, which it counts but does not name.
func (l *listener) heardOf(link *store.Link) subjects {
	owners := events.ByOwner{link.Owner: {Count: 1}}
	if link.Workspace == "" {
		return l.heard(&events.Event{Owners: owners})
	}
	return l.heard(&events.Event{Workspaces: map[store.Workspace]events.ByOwner{link.Workspace: owners}})
}

// composeVisits completes a message with those of a delivery's visits that are still
// kept, and that the listener still hears of.
func (s *Service) composeVisits(ctx context.Context, l *listener, d *delivery, m *Message) error {
	if named := d.Visits.all(); len(named) > 0 && s.config.Visits != nil {
		for found, err := range s.config.Visits.Between(ctx, visitlog.Range{From: named[0], To: named[len(named)-1] + 1}) {
			if err != nil {
				return err
			}
			if _, ok := slices.BinarySearch(named, found.Position); !ok {
				continue
			}
			if heard := l.heardOf(found.Link); !heard.empty() {
				m.Visits = append(m.Visits, MessageVisit{Visit: found.View(), Metadata: found.Link.Metadata})
			}
		}
	}
	m.Count = uint64(len(m.Visits))
	m.Title = title(m.Type, m.Count)
	return nil
}

func (p positions) all() (all []visitlog.Position) {
	for at := visitlog.Position(0); len(p) > 0; {
		step, n := binary.Uvarint(p)
		if n <= 0 {
			break
		}
		at += visitlog.Position(step)
		all = append(all, at)
		p = p[n:]
	}
	return all
}
