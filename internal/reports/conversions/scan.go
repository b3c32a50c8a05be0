package conversions

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"hop/analytics"
	"hop/internal/links"
	"hop/store"
)

const (
	// fewLinks is the most links whose conversions are read one link after another.
	// For more, the conversions of all links are read, and the selection is asked about their links.
	fewLinks = links.MaxPage
	readSize = 1000
)

// pagesOf yields the rows of a range, r.Limit at a time. After an error it yields nothing more.
func pagesOf[T any](ctx context.Context, s store.Store, table store.Table[T], r store.RecordRange) iter.Seq2[[]store.Row[T], error] {
	return func(yield func([]store.Row[T], error) bool) {
		for next := r; ; {
			rows, err := table.List(ctx, s, next)
			if err != nil {
				err = fmt.Errorf("listing the %s records: %w", table.Kind, err)
			}
			if !yield(rows, err) || err != nil || len(rows) < r.Limit {
				return
			}
			next.After = rows[len(rows)-1].Key
		}
	}
}

// anyExist lets an installation without conversions pay one read for them.
func (s *Service) anyExist(ctx context.Context) (bool, error) {
	first, err := s.store.Records(ctx, store.RecordRange{Kind: byTime.Kind, Limit: 1})
	if err != nil {
		return false, fmt.Errorf("looking for conversions: %w", err)
	}
	return len(first) > 0, nil
}

// Scope is the links whose conversions are read. Of and Among make one, from links whose reader has been checked.
type Scope struct {
	// known holds the links met so far, with nil for those that are outside.
	known map[store.LinkID]*store.Link
	// selected is nil if known holds every link of the scope.
	selected *links.Selected
}

// Of returns the scope of one link.
func Of(l *store.Link) *Scope { return &Scope{known: map[store.LinkID]*store.Link{l.ID: l}} }

// Among returns the scope of a selection.
func Among(selected links.Selected) *Scope {
	return &Scope{known: map[store.LinkID]*store.Link{}, selected: &selected}
}

// readIfFew reads the selection's links, if they are few.
func (sc *Scope) readIfFew(ctx context.Context) error {
	if sc.selected == nil {
		return nil
	}
	page, err := sc.selected.Page(ctx, store.Cursor{}, fewLinks)
	sc.add(page.Links)
	if page.Next == (store.Cursor{}) {
		sc.selected = nil
	}
	return err
}

func (sc *Scope) add(found []store.Link) {
	for i := range found {
		sc.known[found[i].ID] = &found[i]
	}
}

// keep returns those of the conversions whose links are in the scope.
func (sc *Scope) keep(ctx context.Context, rows []store.Row[record]) ([]store.Row[record], error) {
	var unknown []store.LinkID
	for i := range rows {
		if _, met := sc.known[rows[i].Value.Link]; !met {
			sc.known[rows[i].Value.Link] = nil
			unknown = append(unknown, rows[i].Value.Link)
		}
	}
	if len(unknown) > 0 && sc.selected != nil {
		page, err := sc.selected.Among(unknown).Page(ctx, store.Cursor{}, len(unknown))
		if err != nil {
			return nil, err
		}
		sc.add(page.Links)
	}
	return slices.DeleteFunc(rows, func(row store.Row[record]) bool { return sc.known[row.Value.Link] == nil }), nil
}

// run is one ordered part of a scope's conversions: a link's, or those of all links.
type run struct {
	table  store.Table[record]
	prefix string
}

// runs returns the parts that together hold a scope's conversions. There are none if no conversion exists.
func (s *Service) runs(ctx context.Context, sc *Scope) ([]run, error) {
	exist, err := s.anyExist(ctx)
	if err != nil || !exist {
		return nil, err
	}
	if err := sc.readIfFew(ctx); err != nil {
		return nil, err
	}
	if sc.selected != nil {
		return []run{{table: byTime}}, nil
	}
	var runs []run
	for id, l := range sc.known {
		if l != nil {
			runs = append(runs, run{byLink, linkPrefix(id)})
		}
	}
	return runs, nil
}

// eachSince calls fn for a scope's conversions that were reported at or after a time, in no order.
func (s *Service) eachSince(ctx context.Context, sc *Scope, since time.Time, fn func(*record)) error {
	runs, err := s.runs(ctx, sc)
	for _, r := range runs {
		keys := store.RecordRange{Prefix: r.prefix, After: r.prefix + timePrefix(since), Limit: readSize}
		for page, err := range pagesOf(ctx, s.store, r.table, keys) {
			if err == nil {
				page, err = sc.keep(ctx, page)
			}
			if err != nil {
				return err
			}
			for i := range page {
				fn(&page[i].Value)
			}
		}
	}
	return err
}

// keeps reports whether a conversion's click is in the dates and the rows of a filter.
func keeps(f *analytics.VisitFilter, r *record) bool {
	at := time.UnixMilli(r.ClickedAt)
	return !at.Before(f.Since) && (f.Until.IsZero() || at.Before(f.Until)) && f.Keeps(r.Labels, r.Traits)
}
