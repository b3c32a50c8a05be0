package abuse

import (
	"cmp"
	"context"
	"fmt"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

// Entry is a reported link that awaits review.
type Entry struct {
	ID   store.LinkID `json:"id" doc:"The same as the link's"`
	Link links.Link   `json:"link" doc:"The link as it is now"`
	Summary
}

// Page is one page of the queue.
type Page struct {
	Reports []Entry `json:"reports"`
	Next    string  `json:"next,omitempty" doc:"The cursor of the next page; absent on the last"`
}

// Action is an admin's verdict on an entry.
type Action string

// The actions.
const (
	// Quarantine puts a warning page in front of the link.
	Quarantine Action = "quarantine"
	// Disable also quarantines the link, since its owner may enable it again.
	Disable Action = "disable"
	// Dismiss leaves the link as it is.
	Dismiss Action = "dismiss"
)

// List returns a page of the queue to an admin or a viewer, newest link first.
// A limit of 0 stands for links.DefaultPage, and the first cursor is empty.
func (s *Service) List(ctx context.Context, caller access.Caller, limit int, cursor string) (Page, error) {
	if err := caller.Check(access.ReadReports); err != nil {
		return Page{}, err
	}
	limit = cmp.Or(limit, links.DefaultPage)
	if limit < 1 || limit > links.MaxPage {
		return Page{}, fault.New(fault.Invalid, "limit must be from 1 to %d, not %d", links.MaxPage, limit).In("limit")
	}
	if cursor != "" && new(store.LinkID).UnmarshalText([]byte(cursor)) != nil {
		return Page{}, fault.BadCursor()
	}
	page := Page{Reports: []Entry{}}
	for {
		rows, err := summaries.List(ctx, s.cfg.Store, store.RecordRange{After: cursor, Reverse: true, Limit: limit + 1})
		if err != nil {
			return Page{}, fmt.Errorf("listing the reported links: %w", err)
		}
		if len(rows) == 0 {
			return page, nil
		}
		for _, row := range rows {
			entry, err := s.entry(ctx, caller, row)
			switch {
			case fault.Is(err, fault.NotFound):
			case err != nil:
				return Page{}, err
			case len(page.Reports) == limit:
				page.Next = page.Reports[limit-1].ID.String()
				return page, nil
			default:
				page.Reports = append(page.Reports, entry)
			}
			cursor = row.Key
		}
	}
}

// Get returns a link's entry to an admin or a viewer.
func (s *Service) Get(ctx context.Context, caller access.Caller, id store.LinkID) (Entry, error) {
	if err := caller.Check(access.ReadReports); err != nil {
		return Entry{}, err
	}
	row, err := summaries.Get(ctx, s.cfg.Store, id.String())
	if err != nil {
		return Entry{}, fmt.Errorf("reading the reports of link %s: %w", id, err)
	}
	if row.Version == store.Absent {
		return Entry{}, fault.New(fault.NotFound, "the link has no open reports; they may have been resolved already")
	}
	return s.entry(ctx, caller, row)
}

// entry gives fault.NotFound for a link that has been purged, and then erases
// a report that was committed just after the purge.
func (s *Service) entry(ctx context.Context, caller access.Caller, row store.Row[Summary]) (Entry, error) {
	entry := Entry{Summary: row.Value}
	err := entry.ID.UnmarshalText([]byte(row.Key))
	if err != nil {
		return Entry{}, fmt.Errorf("reading the key of a report: %w", err)
	}
	entry.Link, err = s.cfg.Links.GetByID(ctx, caller, entry.ID)
	if fault.Is(err, fault.NotFound) {
		_ = s.close(ctx, entry.ID) // the queue can be read on a full disk, and the next read tries again
	}
	return entry, err
}

// Resolve applies an admin's verdict, takes the link off the queue and returns
// it. The link is changed first, so an interruption leaves it on the queue.
func (s *Service) Resolve(ctx context.Context, caller access.Caller, id store.LinkID, action Action) (links.Link, error) {
	if err := caller.Check(access.ResolveReports); err != nil {
		return links.Link{}, err
	}
	if action != Quarantine && action != Disable && action != Dismiss {
		return links.Link{}, fault.New(fault.Invalid, "the action must be quarantine, disable or dismiss, not %.40q", action).In("action")
	}
	entry, err := s.Get(ctx, caller, id)
	link := entry.Link
	if err == nil && action != Dismiss {
		link, err = s.cfg.Links.SetStatus(ctx, caller, link.Ref(), links.AnyVersion, store.StatusQuarantined)
	}
	// A link that is not merely quarantined now is disabled or deleted already.
	if err == nil && action == Disable && link.Status == store.StatusQuarantined {
		link, err = s.cfg.Links.SetStatus(ctx, caller, link.Ref(), links.AnyVersion, store.StatusDisabled)
	}
	if err != nil {
		return links.Link{}, err
	}
	return link, s.close(ctx, id)
}

func (s *Service) close(ctx context.Context, id store.LinkID) error {
	remove := summaries.Delete(store.Row[Summary]{Key: id.String(), Version: store.AnyVersion})
	if err := s.cfg.Store.Commit(ctx, store.Change{Records: []store.RecordWrite{remove}}); err != nil {
		return fmt.Errorf("closing the reports of link %s: %w", id, err)
	}
	return nil
}
