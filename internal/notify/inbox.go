package notify

import (
	"context"
	"slices"

	"hop/internal/access"
	"hop/store"
)

// maxUnread is where the count of unread messages stops.
const maxUnread = 100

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
	return slices.DeleteFunc(listeners, func(l listener) bool { return !l.openTo(caller) }), err
}

// Inbox returns a page of what the caller's inbox channels have received. The
// cursor is the Next of the page before; it and the limit may be zero.
func (s *Service) Inbox(ctx context.Context, caller access.Caller, cursor string, limit int) (InboxPage, error) {
	page := InboxPage{Messages: []InboxMessage{}}
	listeners, err := s.inboxes(ctx, caller)
	if err != nil {
		return page, err
	}
	found, next, err := s.newest(ctx, listeners, []Status{Delivered}, cursor, limit)
	if err != nil {
		return page, err
	}
	for _, f := range found {
		m, err := s.compose(ctx, f.to, f.Row, textLinks)
		if err != nil {
			return page, err
		}
		unread, err := unreadTable.Get(ctx, s.store, f.Key)
		if err != nil {
			return page, err
		}
		if !m.empty() {
			page.Messages = append(page.Messages, InboxMessage{Message: *m, Read: unread.Version == store.Absent})
		}
	}
	page.Next = next
	page.Unread, err = s.Unread(ctx, caller)
	return page, err
}

// Unread counts the caller's unread messages, up to maxUnread.
func (s *Service) Unread(ctx context.Context, caller access.Caller) (int, error) {
	listeners, err := s.inboxes(ctx, caller)
	count := 0
	for _, l := range listeners {
		rows, err := unreadTable.List(ctx, s.store, store.RecordRange{Prefix: l.id + "-", Limit: maxUnread})
		if err != nil {
			return 0, err
		}
		count += len(rows)
	}
	return min(count, maxUnread), err
}

// MarkRead marks messages of the caller's inbox as read, or all of them if ids
// is nil. It passes over an id that is not there.
func (s *Service) MarkRead(ctx context.Context, caller access.Caller, ids []string) error {
	listeners, err := s.inboxes(ctx, caller)
	if err != nil {
		return err
	}
	chosen := map[string]bool{}
	for _, id := range ids {
		chosen[id] = true
	}
	var writes []store.RecordWrite
	for _, l := range listeners {
		rows, err := unreadTable.List(ctx, s.store, store.RecordRange{Prefix: l.id + "-"})
		if err != nil {
			return err
		}
		for _, row := range rows {
			if ids == nil || chosen[row.Key] {
				row.Version = store.AnyVersion
				writes = append(writes, unreadTable.Delete(row))
			}
		}
	}
	for some := range slices.Chunk(writes, page) {
		if err := s.commit(ctx, some...); err != nil {
			return err
		}
	}
	return nil
}
