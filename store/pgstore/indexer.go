package pgstore

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"hop/store"
	"hop/store/internal/segment"
)

// indexer keeps the search index up to date. Every node runs one, and one of them builds at a time.
//
// hop.meta.mark_up_to is at least the last id of every segment, also of one that is being built.
// Commits mark the links up to it as changed, so a new link seldom costs a row here.
type indexer struct {
	store *Store
	size  int
}

func (x indexer) run(lifetime context.Context) {
	segment.Maintain(lifetime, x, x.size, x.store.Watch, func(err error) {
		if !errors.Is(err, store.ErrUnavailable) { // the monitor logs an outage
			x.store.log.Warn("cannot update the search index, so searches may be slow", "error", err)
		}
	})
}

// queueMarks queues what the index needs to know of a change's links.
func queueMarks(b *pgx.Batch, links []*store.Link) {
	var ids, versions, purgedIDs []int64
	var purged []bool
	for _, l := range links {
		ids, versions = append(ids, int64(l.ID)), append(versions, int64(l.Version))
		purged = append(purged, l.State == store.Purged)
		if l.State == store.Purged {
			purgedIDs = append(purgedIDs, int64(l.ID))
		}
	}
	b.Queue(`insert into hop.changed_links (link, version, purged)
		select * from unnest($1::bigint[], $2::bigint[], $3::bool[]) w (link, version, purged)
		where link <= (select mark_up_to from hop.meta) on conflict do nothing`, ids, versions, purged)
	if len(purgedIDs) > 0 {
		b.Queue(`delete from hop.segment_pages where page = $2 and first_id = any (array(
			select s.first_id from unnest($1::bigint[]) id,
				lateral (select * from hop.segments where first_id <= id order by first_id desc limit 1) s
			where id <= s.last_id))`, purgedIDs, int16(segment.HostsPage))
	}
}

// Backlogs implements segment.Index.
func (x indexer) Backlogs(ctx context.Context) (backlogs []segment.Backlog, err error) {
	err = x.store.primary.call(ctx, scans, scanTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		spans, err := readSpans(ctx, conn)
		if err != nil {
			return err
		}
		for _, span := range spans {
			backlogs = append(backlogs, segment.Backlog{Span: span})
		}
		var link int64
		var purged bool
		return each(ctx, conn, `select link, purged from hop.changed_links`, nil, []any{&link, &purged}, func() error {
			backlog := &backlogs[segment.Locate(spans, store.LinkID(link))]
			backlog.Changes++
			backlog.Purged = backlog.Purged || purged
			return nil
		})
	})
	return backlogs, err
}

// Build implements segment.Index.
func (x indexer) Build(ctx context.Context, span segment.Span) (part segment.Span, ok bool, err error) {
	if err := x.store.checkFormat(); err != nil {
		return span, false, err
	}
	err = x.store.primary.call(ctx, scans, scanTimeout, func(ctx context.Context, conn *pgx.Conn) (err error) {
		part = span
		if span.IsTail() {
			if part, ok, err = x.startMarking(ctx, conn, span); !ok || err != nil {
				return err
			}
		}
		return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(pgx.Tx) error {
			if ok, err = claim(ctx, conn, span); !ok || err != nil {
				return err
			}
			built, err := buildSegment(ctx, conn, part, x.size)
			if err != nil {
				return err
			}
			part = built.span
			return built.put(ctx, conn)
		})
	})
	return part, ok && err == nil, err
}

// startMarking picks the part of the tail that gets the next segment, if it has enough links.
// Once it has returned, each commit in that part has either ended or leaves marks.
func (x indexer) startMarking(ctx context.Context, conn *pgx.Conn, tail segment.Span) (segment.Span, bool, error) {
	ids, err := firstIDs(ctx, conn, tail, x.size)
	part, ok := segment.Cut(tail, ids, x.size)
	if !ok || err != nil {
		return part, false, err
	}
	b := begin(writeTimeout)
	b.Queue(`update hop.meta set mark_up_to = greatest(mark_up_to, $1)`, int64(part.Last))
	b.Queue(`commit`)
	// A commit reads mark_up_to while it holds the locks of its links. These
	// transactions wait for one lock each, so they hold up no other commit.
	for stripe := range int64(stripes) {
		b.Queue(`begin`)
		b.Queue(`select pg_advisory_xact_lock($1)`, linkLocks.stripe(stripe))
		b.Queue(`commit`)
	}
	return part, true, conn.SendBatch(ctx, b).Close()
}

// claim makes this transaction the only one that builds. It is false if another
// node is building, or has already done what the span needed.
func claim(ctx context.Context, conn *pgx.Conn, span segment.Span) (ok bool, err error) {
	err = conn.QueryRow(ctx, `select pg_try_advisory_xact_lock($1), set_config('idle_in_transaction_session_timeout', '30s', true)`,
		indexerLock).Scan(&ok, nil)
	if !ok || err != nil {
		return false, err
	}
	spans, err := readSpans(ctx, conn)
	if ok = slices.Contains(spans, span); !ok || !span.Indexed || err != nil {
		return ok, err
	}
	err = conn.QueryRow(ctx, `select exists (select from hop.changed_links where link between $1 and $2)`,
		int64(span.First), int64(span.Last)).Scan(&ok)
	return ok, err
}

// builtSegment is a segment that is not stored yet.
type builtSegment struct {
	span  segment.Span
	pages [][]byte
	// ids and versions say which version of each link the pages hold.
	ids, versions []int64
}

// buildSegment builds the segment for what segment.Cut gives of a span that is not the tail.
func buildSegment(ctx context.Context, conn *pgx.Conn, span segment.Span, size int) (built builtSegment, err error) {
	var links []store.Link
	var packed []byte
	err = each(ctx, conn, `select packed from hop.links where id between $1 and $2 order by id limit $3`,
		[]any{int64(span.First), int64(span.Last), segment.MostLinks(size) + 1}, []any{&packed}, func() error {
			l, err := store.UnpackLink(packed)
			links = append(links, l)
			return err
		})
	if err != nil {
		return built, err
	}
	built.span, _ = segment.Cut(span, store.IDs(links), size)
	builder := segment.NewBuilder(built.span)
	for i := 0; i < len(links) && built.span.Holds(links[i].ID); i++ {
		builder.Add(&links[i])
		built.ids, built.versions = append(built.ids, int64(links[i].ID)), append(built.versions, int64(links[i].Version))
	}
	built.pages = builder.Pages()
	return built, nil
}

// put stores the segment, and deletes the marks of the changes that it includes.
func (s *builtSegment) put(ctx context.Context, conn *pgx.Conn) error {
	first, last := int64(s.span.First), int64(s.span.Last)
	var b pgx.Batch
	b.Queue(`select pg_advisory_xact_lock($1)`, hostsLock)
	b.Queue(`insert into hop.segments values ($1, $2) on conflict (first_id) do update set last_id = excluded.last_id`, first, last)
	b.Queue(`insert into hop.segment_pages as p select $1, n - 1, data from unnest($2::bytea[]) with ordinality w (data, n)
		on conflict (first_id, page) do update set data = excluded.data where p.data <> excluded.data`, first, s.pages)
	b.Queue(`delete from hop.changed_links c using unnest($1::bigint[], $2::bigint[]) w (link, version)
		where c.link between $3 and $4 and c.link = w.link and c.version <= w.version`, s.ids, s.versions, first, last)
	// A link that was purged after it was read must not leave its host behind.
	b.Queue(`delete from hop.segment_pages where first_id = $1 and page = $3
		and exists (select from hop.changed_links where link between $1 and $2 and purged)`, first, last, int16(segment.HostsPage))
	return conn.SendBatch(ctx, &b).Close()
}
