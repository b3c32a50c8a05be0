package pgstore

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"hop/store"
	"hop/store/internal/segment"
)

// This file reads the search index, which package segment describes. indexer.go writes it.

// readSpans returns the spans of all ids, in order.
func readSpans(ctx context.Context, conn *pgx.Conn) ([]segment.Span, error) {
	var indexed []segment.Span
	var first, last int64
	err := each(ctx, conn, `select first_id, last_id from hop.segments order by first_id`, nil, []any{&first, &last}, func() error {
		indexed = append(indexed, segment.Span{First: store.LinkID(first), Last: store.LinkID(last), Indexed: true})
		return nil
	})
	return segment.FillGaps(indexed), err
}

// firstIDs returns the ids of the first links of a span.
func firstIDs(ctx context.Context, conn *pgx.Conn, span segment.Span, limit int) (ids []store.LinkID, err error) {
	var id int64
	err = each(ctx, conn, `select id from hop.links where id between $1 and $2 order by id limit $3`,
		[]any{int64(span.First), int64(span.Last), limit}, []any{&id}, func() error {
			ids = append(ids, store.LinkID(id))
			return nil
		})
	return ids, err
}

// storedSegment is some pages of a segment, and what has changed since it was built.
type storedSegment struct {
	span    segment.Span
	pages   map[segment.Page][]byte
	changed []store.LinkID
	purged  bool
}

func (s *storedSegment) page(page segment.Page) ([]byte, error) { return s.pages[page], nil }

// storedSegments holds segments by their first id.
type storedSegments map[store.LinkID]*storedSegment

// readSegments returns the segments among some spans, with their changes and no pages.
func readSegments(ctx context.Context, conn *pgx.Conn, spans []segment.Span) (storedSegments, error) {
	segments := storedSegments{}
	var firsts, lasts []int64
	for _, span := range spans {
		if span.Indexed {
			segments[span.First] = &storedSegment{span: span, pages: map[segment.Page][]byte{}}
			firsts, lasts = append(firsts, int64(span.First)), append(lasts, int64(span.Last))
		}
	}
	var first, link int64
	var purged bool
	err := each(ctx, conn, `select w.first_id, c.link, c.purged from unnest($1::bigint[], $2::bigint[]) w (first_id, last_id),
			lateral (select link, bool_or(purged) purged from hop.changed_links where link between w.first_id and w.last_id
				group by link) c
			order by c.link`,
		[]any{firsts, lasts}, []any{&first, &link, &purged}, func() error {
			stored := segments[store.LinkID(first)]
			stored.changed = append(stored.changed, store.LinkID(link))
			stored.purged = stored.purged || purged
			return nil
		})
	return segments, err
}

// readPages adds the wanted pages to each segment, in one round trip.
func (segments storedSegments) readPages(ctx context.Context, conn *pgx.Conn, wanted func(*storedSegment) []segment.Page) error {
	var firsts []int64
	var pages []int16
	for first, stored := range segments {
		for _, page := range wanted(stored) {
			firsts, pages = append(firsts, int64(first)), append(pages, int16(page))
		}
	}
	if len(pages) == 0 {
		return nil
	}
	var first int64
	var page int16
	var data []byte
	// "offset 0" makes each row a look-up in the index, whatever the planner knows of the table.
	return each(ctx, conn, `select w.first_id, w.page, p.data from unnest($1::bigint[], $2::smallint[]) w (first_id, page),
			lateral (select data from hop.segment_pages where first_id = w.first_id and page = w.page offset 0) p`,
		[]any{firsts, pages}, []any{&first, &page, &data}, func() error {
			segments[store.LinkID(first)].pages[segment.Page(page)] = data
			return nil
		})
}

// readForFilter returns the segments among some spans, with the pages that a filter reads.
func readForFilter(ctx context.Context, conn *pgx.Conn, spans []segment.Span, filter *segment.Filter) (storedSegments, error) {
	segments, err := readSegments(ctx, conn, spans)
	if err != nil {
		return nil, err
	}
	err = segments.readPages(ctx, conn, func(s *storedSegment) []segment.Page { return filter.ListPages(s.span) })
	if err != nil {
		return nil, err
	}
	err = segments.readPages(ctx, conn, func(s *storedSegment) []segment.Page { return filter.RowPages(s.span, s.page) })
	return segments, err
}

// errTooManyCandidates means that a search does better without the search index.
var errTooManyCandidates = errors.New("too many candidates")

// eachSpan calls fn with the candidates of each span that follows the query's cursor. The spans come in the
// query's order of dates, and their candidates in order of id. It needs a transaction with one snapshot.
func (q *search) eachSpan(ctx context.Context, conn *pgx.Conn, filter *segment.Filter, fn func([]segment.Candidate) error) error {
	spans, err := readSpans(ctx, conn)
	if err != nil {
		return err
	}
	if len(spans) == 1 && !spans[0].Indexed {
		return errTooManyCandidates // the store is small, or has no index yet
	}
	if q.Order != store.MostClicked {
		spans = segment.Following(spans, q.After.ID, q.Order == store.Newest)
	}
	// A page is often full after a segment or two.
	for size := 2; len(spans) > 0; size = min(4*size, 128) {
		batch := spans[:min(size, len(spans))]
		spans = spans[len(batch):]
		segments, err := readForFilter(ctx, conn, batch, filter)
		for i := 0; i < len(batch) && err == nil; i++ {
			var found []segment.Candidate
			if stored := segments[batch[i].First]; stored != nil {
				found, err = filter.Candidates(batch[i], stored.page, stored.changed)
			} else {
				found, err = q.gapCandidates(ctx, conn, batch[i])
			}
			if err == nil {
				err = fn(found)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// gapCandidates returns all the links of a span that has no segment.
func (q *search) gapCandidates(ctx context.Context, conn *pgx.Conn, span segment.Span) ([]segment.Candidate, error) {
	ids, err := firstIDs(ctx, conn, span, q.maxIDs+1)
	if len(ids) > q.maxIDs {
		return nil, errTooManyCandidates
	}
	found := make([]segment.Candidate, len(ids))
	for i, id := range ids {
		found[i].ID = id
	}
	return found, err
}
