// Package visits lists the single visits of the links that a caller may see.
// Package visitlog stores them.
package visits

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/internal/platform/visitlog"
	"hop/store"
)

// The sizes of a page.
const (
	DefaultPage = 100
	MaxPage     = 1000
)

// Visit is one redirect. Its code and domain are those that its link has now.
type Visit struct {
	ID     string       `json:"id"`
	Time   time.Time    `json:"time"`
	LinkID store.LinkID `json:"linkId"`
	Code   string       `json:"code"`
	Domain string       `json:"domain" doc:"Empty for the default domain"`
	Bot    bool         `json:"bot"`
	analytics.Details
}

// Page is part of a list of visits.
type Page struct {
	Visits []Visit `json:"visits"`
	Next   string  `json:"next,omitempty" doc:"The cursor of the next page. With order=oldest there always is one, and otherwise it is absent on the last"`
}

// Order is the order of a list. It goes by when visits were stored.
type Order string

// The orders.
const (
	Newest Order = "newest"
	Oldest Order = "oldest"
)

// Filter selects visits. Every field may be empty.
type Filter struct {
	// Link names one link, and takes the place of Selection.
	Link      *links.Ref
	Selection links.Selection
	// Params holds the dates and the filters of the statistics.
	Params analytics.Params
	// Since and Until narrow the dates to exact times. Until is not included.
	Since, Until time.Time
	// Bot keeps only bots, or only people.
	Bot   *bool
	Order Order
}

// Config is what a Service needs.
type Config struct {
	Store store.Store
	Log   *visitlog.Log
	Links *links.Service
}

// Service lists visits on behalf of a caller. A nil Service keeps none.
type Service struct {
	log    *visitlog.Log
	links  *links.Service
	tokens tokens
}

// New returns a Service, or nil if the log keeps no visits.
func New(ctx context.Context, c Config) (*Service, error) {
	if c.Log.Keep() == 0 {
		return nil, nil
	}
	key, err := store.Secret(ctx, c.Store, "visits")
	if err != nil {
		return nil, fmt.Errorf("reading the key of visits' ids: %w", err)
	}
	return &Service{log: c.Log, links: c.Links, tokens: newTokens(key)}, nil
}

// Keep returns how long visits are kept, or 0 if none are.
func (s *Service) Keep() time.Duration {
	if s == nil {
		return 0
	}
	return s.log.Keep()
}

// ErrOff returns the error of a request for visits while none are kept.
func ErrOff() *fault.Error {
	return fault.New(fault.Conflict, "hop keeps no single visits unless it runs with --keep-visits, such as --keep-visits 30d")
}

// List returns up to limit visits that follow a cursor, which is the Next of the page before.
// With the order Oldest, a page with fewer has reached the end, and its Next waits for new visits.
func (s *Service) List(ctx context.Context, caller access.Caller, f Filter, cursor string, limit int) (Page, error) {
	limit = cmp.Or(limit, DefaultPage)
	if limit < 1 || limit > MaxPage {
		return Page{}, fault.New(fault.Invalid, "limit must be from 1 to %d, not %d", MaxPage, limit).In("limit")
	}
	r, err := s.newReader(ctx, caller, f)
	if err == nil && cursor != "" {
		err = r.resume(cursor)
	}
	if err != nil {
		return Page{}, err
	}
	page := Page{Visits: []Visit{}}
	// A cursor is a border between two positions, so it serves both orders.
	border, more := max(r.From, r.To), false
	for found, err := range r.all(ctx) {
		if err != nil {
			return Page{}, err
		}
		if len(page.Visits) == limit {
			border, more = found.Position, true
			break
		}
		page.Visits = append(page.Visits, found.View())
	}
	// To a caller who does not see every link, an unchanged cursor would tell that the others had no visit.
	disguised := !caller.CanOnAll(access.ReadLinks)
	switch {
	case !r.Newest:
		page.Next = s.tokens.cursor(border, disguised)
	case more:
		page.Next = s.tokens.cursor(border+1, false)
	}
	return page, nil
}

// Slice returns up to size visits after the first offset, and the number of all. It reads them all.
func (s *Service) Slice(ctx context.Context, caller access.Caller, f Filter, offset, size int) (part []Visit, total int, err error) {
	r, err := s.newReader(ctx, caller, f)
	if err != nil {
		return nil, 0, err
	}
	for found, err := range r.all(ctx) {
		if err != nil {
			return nil, 0, err
		}
		if total >= offset && len(part) < size {
			part = append(part, found.View())
		}
		total++
	}
	return part, total, nil
}

// Between yields the visits of all links in a range of the log, for a caller that
// applies its own rules of access. Purged links have none.
func (s *Service) Between(ctx context.Context, in visitlog.Range) iter.Seq2[*Found, error] {
	return func(yield func(*Found, error) bool) {
		selected, err := s.links.Select(ctx, access.Local(), links.Selection{Status: "all"})
		if err != nil {
			yield(nil, err)
			return
		}
		r := &reader{service: s, Range: in, among: selected.Matcher()}
		r.all(ctx)(yield)
	}
}

// End returns the position that parts the stored visits from those to come.
func (s *Service) End(ctx context.Context) (visitlog.Position, error) { return s.log.End(ctx) }
