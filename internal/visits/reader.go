package visits

import (
	"context"
	"iter"
	"slices"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/internal/platform/visitlog"
	"hop/store"
)

const (
	// fewLinks is the most links for which a selection is read first, so that blocks without
	// them are skipped. A larger selection is asked about the links of each block.
	fewLinks = links.MaxPage
	// maxKnown is how many links a reader remembers.
	maxKnown = 20_000
	// syncTimeout bounds how long a list waits for this node's latest visits to be stored.
	syncTimeout = 2 * time.Second
)

// Found is a stored visit with its link as that is now.
type Found struct {
	visitlog.Visit
	Link    *store.Link
	service *Service
}

// View returns the visit as users see it.
func (f *Found) View() Visit {
	return Visit{
		ID: f.service.tokens.id(f.Position), Time: f.Time(), LinkID: f.Link.ID, Code: f.Link.Key().Code, Domain: f.Link.Domain,
		Bot: f.Bot(), Details: analytics.DetailsOf(f.Labels, f.Traits),
	}
}

// reader is one pass over the visits that a Filter selects.
type reader struct {
	visitlog.Range
	service *Service
	filter  analytics.VisitFilter
	bot     *bool
	// known holds the links met so far, with nil for those that do not count.
	known map[store.LinkID]*store.Link
	// selected is nil if known holds all that count.
	selected *links.Selected
}

func (s *Service) newReader(ctx context.Context, caller access.Caller, f Filter) (r *reader, err error) {
	if s == nil {
		return nil, ErrOff()
	}
	if f.Order != "" && f.Order != Newest && f.Order != Oldest {
		return nil, fault.New(fault.Invalid, "order must be newest or oldest, not %.40q", f.Order).In("order")
	}
	r = &reader{service: s, bot: f.Bot}
	if r.filter, err = f.Params.VisitFilter(); err != nil {
		return nil, err
	}
	r.Newest, r.Since, r.Until = f.Order != Oldest, r.filter.Since, r.filter.Until
	if f.Since.After(r.Since) {
		r.Since = f.Since
	}
	if !f.Until.IsZero() && (r.Until.IsZero() || f.Until.Before(r.Until)) {
		r.Until = f.Until
	}
	if err := caller.CheckListing(access.ReadLinks); err != nil {
		return nil, err
	}
	s.sync(ctx)
	// The end is read before the links. Otherwise a new link's first visit could lie
	// before the end, though the link was not among them, and a feed would skip it.
	if r.To, err = s.log.End(ctx); err != nil {
		return nil, err
	}
	return r, r.pickLinks(ctx, caller, f)
}

// sync stores this node's latest visits, so that a list shows them at once.
func (s *Service) sync(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	_ = s.log.Sync(ctx) // a store that takes no writes can still be read, and the next flush reports the error
}

func (r *reader) pickLinks(ctx context.Context, caller access.Caller, f Filter) error {
	if f.Link != nil {
		l, err := r.service.links.Stored(ctx, caller, *f.Link)
		r.only([]store.Link{l})
		return err
	}
	selected, err := r.service.links.Select(ctx, caller, f.Selection.WithDeleted())
	if err != nil {
		return err
	}
	r.selected = &selected
	if selected.AnyHolder() && f.Selection.Empty() {
		return nil
	}
	page, err := selected.Page(ctx, store.Cursor{}, fewLinks)
	if page.Next == (store.Cursor{}) {
		r.only(page.Links)
	}
	return err
}

func (r *reader) only(picked []store.Link) {
	r.selected = nil
	r.Links = make([]store.LinkID, len(picked))
	r.known = map[store.LinkID]*store.Link{}
	for i := range picked {
		r.Links[i] = picked[i].ID
		r.known[picked[i].ID] = &picked[i]
	}
}

// resume narrows the range to what follows a cursor.
func (r *reader) resume(cursor string) error {
	border, ok := r.service.tokens.parseCursor(cursor)
	switch {
	case !ok:
		return fault.New(fault.Invalid, `the cursor is not the "next" of an earlier page`).In("cursor")
	case r.Newest:
		r.To = min(r.To, border)
	default:
		r.From = border
	}
	return nil
}

// all yields the visits in order. Each is valid until the next. After an error it yields nothing more.
func (r *reader) all(ctx context.Context) iter.Seq2[*Found, error] {
	return func(yield func(*Found, error) bool) {
		found := &Found{service: r.service}
		for visits, err := range r.service.log.Scan(ctx, r.Range) {
			visits = slices.DeleteFunc(visits, func(v visitlog.Visit) bool {
				return r.bot != nil && v.Bot() != *r.bot || !r.filter.Keeps(v.Labels, v.Traits)
			})
			if err == nil {
				err = r.lookUp(ctx, visits)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, v := range visits {
				found.Visit, found.Link = v, r.known[v.Link]
				if found.Link != nil && !yield(found, nil) {
					return
				}
			}
		}
	}
}

// lookUp adds the links of some visits to known.
func (r *reader) lookUp(ctx context.Context, visits []visitlog.Visit) error {
	if r.selected == nil {
		return nil
	}
	if r.known == nil || len(r.known) > maxKnown {
		r.known = map[store.LinkID]*store.Link{}
	}
	var ids []store.LinkID
	for _, v := range visits {
		if _, ok := r.known[v.Link]; !ok {
			r.known[v.Link] = nil
			ids = append(ids, v.Link)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	page, err := r.selected.Among(ids).Page(ctx, store.Cursor{}, len(ids))
	for i := range page.Links {
		r.known[page.Links[i].ID] = &page.Links[i]
	}
	return err
}
