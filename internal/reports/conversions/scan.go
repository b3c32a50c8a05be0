package conversions

import (
	"context"
	"fmt"
	"slices"
	"time"

	"hop/analytics"
	"hop/internal/links"
	"hop/store"
)

const readSize = 1000

// anyExist lets an installation without conversions pay one read for them.
func (s *Service) anyExist(ctx context.Context) (bool, error) {
	first, err := s.store.Records(ctx, store.RecordRange{Kind: byTime.Kind, Limit: 1})
	if err != nil {
		return false, fmt.Errorf("looking for conversions: %w", err)
	}
	return len(first) > 0, nil
}

// keepAmong returns those of the conversions whose links match.
func keepAmong(ctx context.Context, among *links.Matcher, rows []store.Row[record]) ([]store.Row[record], error) {
	ids := make([]store.LinkID, len(rows))
	for i := range rows {
		ids[i] = rows[i].Value.Link
	}
	if err := among.LookUp(ctx, ids); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(rows, func(row store.Row[record]) bool { return among.Link(row.Value.Link) == nil }), nil
}

// run is one ordered part of the conversions: a link's, or those of all links.
type run struct {
	table  store.Table[record]
	prefix string
}

// runs returns the parts that together hold some links' conversions: one for each of a few links, or
// else that of all links. There are none if no conversion exists.
func (s *Service) runs(ctx context.Context, among *links.Matcher) ([]run, error) {
	exist, err := s.anyExist(ctx)
	if err != nil || !exist {
		return nil, err
	}
	few, err := among.Few(ctx)
	if err != nil {
		return nil, err
	}
	if few == nil {
		return []run{{table: byTime}}, nil
	}
	runs := make([]run, len(few))
	for i, id := range few {
		runs[i] = run{byLink, linkPrefix(id)}
	}
	return runs, nil
}

// eachSince calls fn for some links' conversions that were reported at or after a time, in no order.
func (s *Service) eachSince(ctx context.Context, among *links.Matcher, since time.Time, fn func(*record)) error {
	runs, err := s.runs(ctx, among)
	for _, r := range runs {
		keys := store.RecordRange{Prefix: r.prefix, After: r.prefix + timePrefix(since), Limit: readSize}
		for page, err := range r.table.Pages(ctx, s.store, keys) {
			if err == nil {
				page, err = keepAmong(ctx, among, page)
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
