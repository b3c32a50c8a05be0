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
	among   *links.Matcher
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
		r.among, r.Links = links.Only(&l), []store.LinkID{l.ID}
		return err
	}
	selected, err := r.service.links.Select(ctx, caller, f.Selection.WithDeleted())
	if err != nil {
		return err
	}
	r.among = selected.Matcher()
	if selected.AnyHolder() && f.Selection.Empty() {
		return nil
	}
	// With few links, the blocks without them are skipped. Otherwise each block's links are looked up.
	r.Links, err = r.among.Few(ctx)
	return err
}

// resume narrows the range to what follows a cursor.
func (r *reader) resume(cursor string) error {
	border, ok := r.service.tokens.parseCursor(cursor)
	switch {
	case !ok:
		return fault.BadCursor()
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
				found.Visit, found.Link = v, r.among.Link(v.Link)
				if found.Link != nil && !yield(found, nil) {
					return
				}
			}
		}
	}
}

func (r *reader) lookUp(ctx context.Context, visits []visitlog.Visit) error {
	ids := make([]store.LinkID, len(visits))
	for i := range visits {
		ids[i] = visits[i].Link
	}
	r.among.ForgetPast(maxKnown)
	return r.among.LookUp(ctx, ids)
}
