package pgstore

import (
	"context"
	"errors"
	"slices"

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
	pages   map[segment.Page][]byte
	changed []store.LinkID
	purged  bool
}

func (s *storedSegment) page(page segment.Page) ([]byte, error) { return s.pages[page], nil }

// readSegments reads the wanted pages of the segments among some spans, in one round trip.
// The result has an entry for each of those, by its first id.
func readSegments(
	ctx context.Context, conn *pgx.Conn, spans []segment.Span, wanted func(segment.Span) []segment.Page,
) (map[store.LinkID]*storedSegment, error) {
	segments := map[store.LinkID]*storedSegment{}
	var firsts, lasts, pageFirsts []int64
	var pageNumbers []int16
	for _, span := range spans {
		if !span.Indexed {
			continue
		}
		segments[span.First] = &storedSegment{pages: map[segment.Page][]byte{}}
		firsts, lasts = append(firsts, int64(span.First)), append(lasts, int64(span.Last))
		for _, page := range wanted(span) {
			pageFirsts, pageNumbers = append(pageFirsts, int64(span.First)), append(pageNumbers, int16(page))
		}
	}
	if len(segments) == 0 {
		return segments, nil
	}
	var b pgx.Batch
	var first, link int64
	var page int16
	var data []byte
	var purged bool
	// "offset 0" makes each row a look-up in the index, whatever the planner knows of the table.
	queueEach(&b, `select w.first_id, w.page, p.data from unnest($1::bigint[], $2::smallint[]) w (first_id, page),
			lateral (select data from hop.segment_pages where first_id = w.first_id and page = w.page offset 0) p`,
		[]any{pageFirsts, pageNumbers}, []any{&first, &page, &data}, func() error {
			segments[store.LinkID(first)].pages[segment.Page(page)] = data
			return nil
		})
	queueEach(&b, `select w.first_id, c.link, c.purged from unnest($1::bigint[], $2::bigint[]) w (first_id, last_id),
			lateral (select link, bool_or(purged) purged from hop.changed_links where link between w.first_id and w.last_id
				group by link) c
			order by c.link`,
		[]any{firsts, lasts}, []any{&first, &link, &purged}, func() error {
			stored := segments[store.LinkID(first)]
			stored.changed = append(stored.changed, store.LinkID(link))
			stored.purged = stored.purged || purged
			return nil
		})
	return segments, conn.SendBatch(ctx, &b).Close()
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
		segments, err := readSegments(ctx, conn, batch, filter.Pages)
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
	segments, err := readSegments(ctx, conn, []segment.Span{span}, func(segment.Span) []segment.Page { return allPages() })
	if err != nil {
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

func allPages() []segment.Page {
	pages := make([]segment.Page, segment.Pages)
	for i := range pages {
		pages[i] = segment.Page(i)
	}
	return pages
}
