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

const (
	// maxUnread is where the count of unread messages stops.
	maxUnread = 100
	// maxMarks is how many of a channel's newest unread marks Unread reads. It is
	// more than maxUnread, because some may be of messages that the caller is not shown.
	maxMarks = 1000
)

// InboxMessage is a message in an inbox.
type InboxMessage struct {
	Message
	Read bool `json:"read"`
}

// InboxPage is part of an inbox, newest first.
type InboxPage struct {
	Messages []InboxMessage `json:"messages"`
	Unread   int            `json:"unread" doc:"In the whole inbox, counted up to 100"`
	Next     string         `json:"next,omitempty"`
}

// inboxes returns the caller's channels of the kind Inbox. Admins share those
// that were made on the server's own machine, whose owner cannot sign in.
func (s *Service) inboxes(ctx context.Context, caller access.Caller) ([]listener, error) {
	if err := caller.Check(access.ManageChannels); err != nil {
		return nil, err
	}
	listeners, err := s.listeners(ctx, func(c *channel) bool {
		return c.Kind == Inbox && (c.Owner == caller.Name || c.Owner == access.LocalOwner)
	})
	return slices.DeleteFunc(listeners, func(l listener) bool { return !l.manageableBy(caller) }), err
}

// HasInbox reports whether any channel fills the caller's inbox.
func (s *Service) HasInbox(ctx context.Context, caller access.Caller) (bool, error) {
	inboxes, err := s.inboxes(ctx, caller)
	return len(inboxes) > 0, err
}

// coveredBy returns the ids of the other inboxes that get all that l gets of an
// event type, and take precedence over l. Whoever reads one of those inboxes is
// not shown l's copy, so that nothing shows twice.
func (l *listener) coveredBy(others []listener, t events.Type) (ids []string) {
	for i := range others {
		other := &others[i]
		if t == events.WeeklySummary && !l.sumsSameLinks(&other.channel) {
			continue
		}
		if l.Kind == Inbox && other.Kind == Inbox && other.hears(t) && other.precedes(l) {
			ids = append(ids, other.id)
		}
	}
	return ids
}

// precedes reports whether a reader of both inboxes is shown l's copy of a message.
func (l *listener) precedes(other *listener) bool {
	switch {
	case l.Owner != other.Owner:
		return other.Owner == access.LocalOwner && l.readsAllLinks()
	case l.readsAllLinks() != other.readsAllLinks():
		return l.readsAllLinks()
	case (l.Quiet == "") != (other.Quiet == ""):
		return l.Quiet == ""
	}
	return cmp.Or(l.CreatedAt.Compare(other.CreatedAt), cmp.Compare(l.id, other.id)) < 0
}

// isCopy reports whether one of a reader's inboxes is among those that cover a message.
func isCopy(coveredBy []string, inboxes []listener) bool {
	return slices.ContainsFunc(inboxes, func(l listener) bool { return slices.Contains(coveredBy, l.id) })
}

// shows reports whether a delivery to l appears to the reader of the inboxes.
// The list and the count both ask it, so that they agree.
func (s *Service) shows(ctx context.Context, inboxes []listener, l *listener, row store.Row[delivery]) (bool, error) {
	d := &row.Value
	if !row.Live(s.now()) || !l.mayKnow(d) || isCopy(d.CoveredBy, inboxes) {
		return false, nil
	}
	named := l.known(d).Named
	if l.readsAllLinks() || d.Summary != nil || len(named) == 0 || len(named) >= events.MaxNamed {
		return true, nil
	}
	// All of its links may have gone to other owners or workspaces.
	for _, subject := range named {
		if _, ok, err := s.readableLink(ctx, l, subject.Link); ok || err != nil {
			return ok, err
		}
	}
	return false, nil
}

// Inbox returns a page of what the caller's inbox channels have received. The
// cursor is the Next of the page before; it and the limit may be zero.
func (s *Service) Inbox(ctx context.Context, caller access.Caller, cursor string, limit int) (InboxPage, error) {
	page := InboxPage{Messages: []InboxMessage{}}
	inboxes, err := s.inboxes(ctx, caller)
	if err != nil {
		return page, err
	}
	found, next, err := s.newestShown(ctx, inboxes, cursor, limit)
	if err != nil {
		return page, err
	}
	// The marks are listed after the messages, and never read with Get. A list can show
	// a commit that is still being synced and Get cannot, so a new message would look read.
	marks, err := s.unreadMarks(ctx, inboxes, 0)
	if err != nil {
		return page, err
	}
	for _, f := range found {
		m, err := s.compose(ctx, f.to, f.Row, textLinks)
		if err != nil {
			return page, err
		}
		unread := slices.ContainsFunc(marks[f.to.id], func(mark store.Row[unreadMark]) bool { return mark.Key == f.Key })
		page.Messages = append(page.Messages, InboxMessage{Message: *m, Read: !unread})
	}
	page.Next = next
	page.Unread, err = s.countUnread(ctx, inboxes, marks)
	return page, err
}

// newestShown returns a page of the deliveries that the inboxes show. It reads past
// hidden ones, so that the inbox never looks empty while the bell counts a message.
func (s *Service) newestShown(ctx context.Context, inboxes []listener, cursor string, limit int) ([]storedDelivery, string, error) {
	var page []storedDelivery
	for {
		found, next, err := s.newest(ctx, inboxes, []Status{Delivered}, cursor, limit)
		if err != nil {
			return nil, "", err
		}
		for _, f := range found {
			shown, err := s.shows(ctx, inboxes, f.to, f.Row)
			if err != nil {
				return nil, "", err
			}
			if !shown {
				continue
			}
			if len(page) == cmp.Or(limit, defaultLimit) {
				return page, page[len(page)-1].Key, nil
			}
			page = append(page, f)
		}
		if next == "" {
			return page, "", nil
		}
		cursor = next
	}
}

// Unread counts the unread messages that the caller's inbox shows, up to maxUnread.
func (s *Service) Unread(ctx context.Context, caller access.Caller) (int, error) {
	inboxes, err := s.inboxes(ctx, caller)
	if err != nil {
		return 0, err
	}
	marks, err := s.unreadMarks(ctx, inboxes, maxMarks)
	if err != nil {
		return 0, err
	}
	return s.countUnread(ctx, inboxes, marks)
}

// marksByChannel holds unread marks under the id of their channel, newest first.
type marksByChannel map[string][]store.Row[unreadMark]

// unreadMarks reads up to limit marks of each inbox, or all if limit is 0.
func (s *Service) unreadMarks(ctx context.Context, inboxes []listener, limit int) (marksByChannel, error) {
	marks := marksByChannel{}
	for _, l := range inboxes {
		rows, err := unreadTable.List(ctx, s.store, store.RecordRange{Prefix: l.id + "-", Reverse: true, Limit: limit})
		if err != nil {
			return nil, fmt.Errorf("listing unread messages: %w", err)
		}
		marks[l.id] = rows
	}
	return marks, nil
}

func (s *Service) countUnread(ctx context.Context, inboxes []listener, marks marksByChannel) (int, error) {
	count := 0
	for i := range inboxes {
		l := &inboxes[i]
		loaded := map[string]store.Row[delivery]{}
		for _, mark := range marks[l.id] {
			if count == maxUnread {
				return count, nil
			}
			if isCopy(mark.Value.CoveredBy, inboxes) {
				continue
			}
			if _, ok := loaded[mark.Key]; !ok {
				// One read gets this delivery and the next older ones.
				limit := min(len(marks[l.id]), maxUnread)
				older := store.RecordRange{Prefix: l.id + "-", After: mark.Key + afterID, Reverse: true, Limit: limit}
				rows, err := deliveredTable.List(ctx, s.store, older)
				if err != nil {
					return 0, fmt.Errorf("reading unread messages: %w", err)
				}
				for _, row := range rows {
					loaded[row.Key] = row
				}
			}
			shown, err := s.shows(ctx, inboxes, l, loaded[mark.Key])
			if err != nil {
				return 0, err
			}
			if shown {
				count++
			}
		}
	}
	return count, nil
}

// MarkRead marks messages of the caller's inbox as read, or all of them if ids
// is nil. It passes over an id that is not there.
func (s *Service) MarkRead(ctx context.Context, caller access.Caller, ids []string) error {
	inboxes, err := s.inboxes(ctx, caller)
	if err != nil {
		return err
	}
	marks, err := s.unreadMarks(ctx, inboxes, 0)
	if err != nil {
		return err
	}
	chosen := map[string]bool{}
	for _, id := range ids {
		chosen[id] = true
	}
	var writes []store.RecordWrite
	for _, l := range inboxes {
		for _, mark := range marks[l.id] {
			if l.Owner != caller.Name && isCopy(mark.Value.CoveredBy, inboxes) {
				continue // the shared inbox's copy is for the other admins
			}
			// A copy is read with its original, or it would be unread once the original's channel is removed.
			copyOfChosen := slices.ContainsFunc(mark.Value.CoveredBy, func(channelID string) bool {
				return chosen[channelID+"-"+serialOf(mark.Key)]
			})
			if ids == nil || chosen[mark.Key] || copyOfChosen {
				mark.Version = store.AnyVersion
				writes = append(writes, unreadTable.Delete(mark))
			}
		}
	}
	for some := range slices.Chunk(writes, batchSize) {
		if err := s.commit(ctx, some...); err != nil {
			return fmt.Errorf("marking messages as read: %w", err)
		}
	}
	return nil
}
