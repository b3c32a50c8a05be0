package pgstore

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"hop/store"
)

// manyWorkspaces is the size of a scope past which it usually holds much of the
// store, so that one pass over the links in order soon fills a page.
const manyWorkspaces = 16

// split returns queries that together find what q does. Each can read one index in order of id.
func split(q *search) []search {
	if q.IDs != nil || q.Scope == nil || len(q.Scope.Workspaces) == 0 || len(q.Scope.Workspaces) > manyWorkspaces {
		return []search{*q}
	}
	var parts []search
	part := *q
	if q.Scope.Owner != "" {
		part.Scope = &store.Scope{Owner: q.Scope.Owner}
		parts = append(parts, part)
	}
	for _, name := range q.Scope.Workspaces {
		part.Scope = &store.Scope{Workspaces: []store.Workspace{name}}
		parts = append(parts, part)
	}
	return parts
}

// pageQuery selects the packed link and its clicks, for one link more than the
// page holds, which shows whether it is the last.
func pageQuery(q *search, args *arguments) string {
	limit := args.add(int64(q.Limit)+1) + "::bigint"
	switch {
	case q.Order == store.MostClicked && q.IDs != nil:
		return listedByClicks(q, limit, args)
	case q.Order == store.MostClicked:
		return pageByClicks(q, limit, args)
	}
	beyond, direction := "<", "desc"
	if q.Order == store.Oldest {
		beyond, direction = ">", "asc"
	}
	var selects []string
	for _, part := range split(q) {
		where := part.filter(args)
		if q.After != (store.Cursor{}) {
			where += " and l.id " + beyond + " " + args.add(clamp(uint64(q.After.ID)))
		}
		selects = append(selects, fmt.Sprintf(`(select l.packed, l.id from %s where %s order by l.id %s limit %s)`,
			part.from(args), where, direction, limit))
	}
	return fmt.Sprintf(`select packed, 0::bigint from (%s) page order by id %s limit %s`, strings.Join(selects, " union all "), direction, limit)
}

// listedByClicks is pageByClicks for a query that has IDs.
func listedByClicks(q *search, limit string, args *arguments) string {
	beyond := "true"
	if q.After != (store.Cursor{}) {
		beyond = "(clicks, id) < (" + args.add(clamp(q.After.Clicks)) + ", " + args.add(clamp(uint64(q.After.ID))) + ")"
	}
	return fmt.Sprintf(`select packed, clicks from (
			select l.packed, l.id, coalesce((select clicks from hop.tallies where link = l.id), 0) clicks from %s where %s offset 0
		) page where %s order by clicks desc, id desc limit %s`, q.from(args), q.filter(args), beyond, limit)
}

func pageByClicks(q *search, limit string, args *arguments) string {
	where := q.filter(args)
	// The clicked links come from the index of tallies, and the rest by id.
	clicked, rest := where, where
	if q.After != (store.Cursor{}) {
		id := args.add(clamp(uint64(q.After.ID)))
		clicked += " and (t.clicks, t.link) < (" + args.add(clamp(q.After.Clicks)) + ", " + id + ")"
		if q.After.Clicks == 0 {
			rest += " and l.id < " + id
		}
	}
	tallies := "hop.tallies"
	if !q.NotClickedSince.IsZero() {
		// The most clicked links are the least likely to pass, so they are all ruled out in one join.
		tallies = `(select link, clicks from (select link id, link, clicks from hop.tallies) l
			where clicks > 0 and ` + q.notClicked(args) + ` order by clicks desc, link desc offset 0)`
	}
	return fmt.Sprintf(`with clicked as (
			select l.packed, t.clicks, l.id from %[4]s t join hop.links l on l.id = t.link
			where t.clicks > 0 and %[1]s order by t.clicks desc, t.link desc limit %[3]s
		), rest as (
			select l.packed, 0::bigint, l.id from hop.links l
			where %[2]s and not exists (select from hop.tallies t where t.link = l.id and t.clicks > 0 offset 0)
				and (select count(*) from clicked) < %[3]s
			order by l.id desc limit %[3]s
		)
		select packed, clicks from (table clicked union all table rest) page
		order by clicks desc, id desc limit %[3]s`, clicked, rest, limit, tallies)
}

// Links implements store.Store.
func (s *Store) Links(ctx context.Context, query store.Query) (store.Page, error) {
	q := s.newSearch(query)
	q.Limit = min(max(q.Limit, 1), 1<<29)
	class, timeout := scans, scanTimeout
	if q.URL != "" { // creates ask this, to reuse a link
		class, timeout = pointReads, readTimeout
	}
	var page store.Page
	var last store.Cursor
	add := func(found *candidate) (more bool) {
		if len(page.Links) == q.Limit {
			page.Next = last
			return false
		}
		page.Links = append(page.Links, found.link)
		last = found.at
		return true
	}
	err := s.primary.call(ctx, class, timeout, func(ctx context.Context, conn *pgx.Conn) error {
		if !q.needsSearchIndex() {
			return q.eachMatch(ctx, conn, add)
		}
		return inSnapshot(ctx, conn, func() error { return q.eachIndexedMatch(ctx, conn, add) })
	})
	if err != nil {
		return store.Page{}, err
	}
	return page, nil
}

// inSnapshot runs fn in a transaction whose reads all see one moment.
// Compiling a statement would take longer than most of them run.
func inSnapshot(ctx context.Context, conn *pgx.Conn, fn func() error) error {
	options := pgx.TxOptions{BeginQuery: `begin isolation level repeatable read, read only; set local jit = off`}
	return pgx.BeginTxFunc(ctx, conn, options, func(pgx.Tx) error { return fn() })
}

// CountLinks implements store.Store.
func (s *Store) CountLinks(ctx context.Context, query store.Query) (n uint64, err error) {
	q := s.newSearch(query)
	q.Order, q.After, q.Limit = store.Oldest, store.Cursor{}, maxCandidates
	err = s.primary.call(ctx, scans, scanTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		return inSnapshot(ctx, conn, func() (err error) {
			if q.mayUseSearchIndex() {
				if n, err = q.countIndexed(ctx, conn); !errors.Is(err, errTooManyCandidates) {
					return err
				}
			}
			n, err = q.count(ctx, conn)
			return err
		})
	})
	return n, err
}

// count needs one snapshot, so that no link is both counted by SQL and left undecided.
func (q *search) count(ctx context.Context, conn *pgx.Conn) (n uint64, err error) {
	if err := q.findSuspectHosts(ctx, conn); err != nil {
		return 0, err
	}
	var args arguments
	var undecided uint64
	sql := `select count(*), count(*) filter (where ` + q.undecided(&args) + `) from ` + q.from(&args) + ` where ` + q.filter(&args)
	if err := conn.QueryRow(ctx, sql, args...).Scan(&n, &undecided); err != nil || undecided == 0 {
		return n, err
	}
	n -= undecided
	q.onlyUndecided = true
	err = q.eachMatch(ctx, conn, func(*candidate) (more bool) {
		n++
		return true
	})
	return n, err
}

// Tags implements store.Store.
func (s *Store) Tags(ctx context.Context, owner store.Owner) ([]store.TagCount, error) {
	if owner == "" {
		return s.tagCounts(ctx, nil)
	}
	return s.tagCounts(ctx, &store.Scope{Owner: owner})
}

// WorkspaceTags implements store.WorkspaceTagger.
func (s *Store) WorkspaceTags(ctx context.Context, workspaces []store.Workspace) ([]store.TagCount, error) {
	return s.tagCounts(ctx, &store.Scope{Workspaces: workspaces})
}

func (s *Store) tagCounts(ctx context.Context, scope *store.Scope) ([]store.TagCount, error) {
	var args arguments
	q := search{Query: store.Query{Scope: scope}}
	sql := `select tag, count(*) from hop.tags t join hop.links l on l.id = t.link
		where ` + q.filter(&args) + ` group by tag order by tag`
	var tags []store.TagCount
	err := s.primary.call(ctx, scans, scanTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		var tag []byte
		var n uint64
		return each(ctx, conn, sql, args, []any{&tag, &n}, func() error {
			tags = append(tags, store.TagCount{Tag: string(tag), Links: n})
			return nil
		})
	})
	return tags, err
}
