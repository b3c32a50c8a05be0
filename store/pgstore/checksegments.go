package pgstore

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"hop/store"
	"hop/store/internal/segment"
)

// segments compares each segment with the links of its span.
func (c *checker) segments(ctx context.Context, conn *pgx.Conn) error {
	spans, err := readSpans(ctx, conn)
	if err != nil {
		return err
	}
	spans = slices.DeleteFunc(spans, func(span segment.Span) bool { return !span.Indexed })
	for i, span := range spans {
		if i > 0 && span.First <= spans[i-1].Last {
			c.problem("link %s: two segments of the search index cover it", span.First)
		}
		err := compareSegment(ctx, conn, span)
		if errors.Is(err, store.ErrCorrupt) {
			c.problem("the search index of the links from %s to %s: %v", span.First, span.Last, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func compareSegment(ctx context.Context, conn *pgx.Conn, span segment.Span) error {
	segments, err := readSegments(ctx, conn, []segment.Span{span})
	if err != nil {
		return err
	}
	if err := segments.readPages(ctx, conn, allPages); err != nil {
		return err
	}
	stored := segments[span.First]
	expected := segment.NewChecker(span, stored.changed, stored.purged)
	var packed []byte
	err = each(ctx, conn, `select packed from hop.links where id between $1 and $2 order by id`,
		[]any{int64(span.First), int64(span.Last)}, []any{&packed}, func() error {
			l, err := store.UnpackLink(packed)
			if err == nil {
				expected.Add(&l)
			}
			return err
		})
	if err != nil {
		return err
	}
	return expected.Compare(stored.page)
}

func allPages(*storedSegment) []segment.Page {
	pages := make([]segment.Page, segment.Pages)
	for i := range pages {
		pages[i] = segment.Page(i)
	}
	return pages
}
