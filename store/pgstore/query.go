package pgstore

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"hop/store"
)

// arguments collects the values of a statement that is put together in pieces.
type arguments []any

// add returns the placeholder of a new value.
func (a *arguments) add(value any) string {
	*a = append(*a, value)
	return "$" + strconv.Itoa(len(*a))
}

// filter returns the condition on hop.links, as l, that a query's filters make.
func filter(q *store.Query, args *arguments) string {
	var statuses []string
	for _, status := range q.WantedStatuses() {
		statuses = append(statuses, string(status))
	}
	where := "l.status = any (" + args.add(statuses) + ")"
	if q.Owner != "" {
		where += " and l.owner = " + args.add(bytea(q.Owner))
	}
	if q.URL != "" {
		where += " and l.url_hash = " + args.add(urlHash(q.URL))
	}
	if q.Domain != nil {
		where += " and l.domain = " + args.add(bytea(*q.Domain))
	}
	if q.Scope != nil {
		where += " and (" + scopeFilter(q.Scope, args) + ")"
	}
	if q.Tag != "" {
		where += " and l.id in (select link from hop.tags where tag = " + args.add(bytea(q.Tag)) + ")"
	}
	if q.Text != "" {
		where += " and position(" + args.add(bytea(store.Fold(q.Text))) + "::bytea in l.search) > 0"
	}
	return where
}

func scopeFilter(scope *store.Scope, args *arguments) string {
	conditions := []string{"false"}
	if scope.Owner != "" {
		conditions = append(conditions, "l.workspace = '' and l.owner = "+args.add(bytea(scope.Owner)))
	}
	// "<> ''" lets the planner use the index, which leaves out personal links.
	// Only "=" lets it read that index in order of id.
	switch names := scope.Workspaces; len(names) {
	case 0:
	case 1:
		conditions = append(conditions, "l.workspace <> '' and l.workspace = "+args.add(bytea(names[0])))
	default:
		values := make([][]byte, len(names))
		for i, name := range names {
			values[i] = bytea(name)
		}
		conditions = append(conditions, "l.workspace <> '' and l.workspace = any ("+args.add(values)+"::bytea[])")
	}
	return strings.Join(conditions, " or ")
}

// manyWorkspaces is the size of a scope past which it usually holds much of the
// store, so that one pass over the links in order soon fills a page.
const manyWorkspaces = 16

// split returns queries that together find what q does. Each can read one index in order of id.
func split(q *store.Query) []store.Query {
	if q.Scope == nil || len(q.Scope.Workspaces) == 0 || len(q.Scope.Workspaces) > manyWorkspaces {
		return []store.Query{*q}
	}
	var parts []store.Query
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
func pageQuery(q *store.Query, args *arguments) string {
	limit := args.add(int64(min(q.Limit, 1<<30))+1) + "::bigint"
	if q.Order == store.MostClicked {
		return pageByClicks(q, limit, args)
	}
	beyond, direction := "<", "desc"
	if q.Order == store.Oldest {
		beyond, direction = ">", "asc"
	}
	var selects []string
	for _, part := range split(q) {
		where := filter(&part, args)
		if q.After != (store.Cursor{}) {
			where += " and l.id " + beyond + " " + args.add(clamp(uint64(q.After.ID)))
		}
		selects = append(selects, fmt.Sprintf(`(select l.packed, l.id from hop.links l where %s order by l.id %s limit %s)`, where, direction, limit))
	}
	return fmt.Sprintf(`select packed, 0::bigint from (%s) page order by id %s limit %s`, strings.Join(selects, " union all "), direction, limit)
}

func pageByClicks(q *store.Query, limit string, args *arguments) string {
	where := filter(q, args)
	// The clicked links come from the index of tallies, and the rest by id.
	clicked, rest := where, where
	if q.After != (store.Cursor{}) {
		id := args.add(clamp(uint64(q.After.ID)))
		clicked += " and (t.clicks, t.link) < (" + args.add(clamp(q.After.Clicks)) + ", " + id + ")"
		if q.After.Clicks == 0 {
			rest += " and l.id < " + id
		}
	}
	return fmt.Sprintf(`with clicked as (
			select l.packed, t.clicks, l.id from hop.tallies t join hop.links l on l.id = t.link
			where t.clicks > 0 and %[1]s order by t.clicks desc, t.link desc limit %[3]s
		), rest as (
			select l.packed, 0::bigint, l.id from hop.links l
			where %[2]s and not exists (select from hop.tallies t where t.link = l.id and t.clicks > 0 offset 0)
				and (select count(*) from clicked) < %[3]s
			order by l.id desc limit %[3]s
		)
		select packed, clicks from (table clicked union all table rest) page
		order by clicks desc, id desc limit %[3]s`, clicked, rest, limit)
}

// Links implements store.Store.
func (s *Store) Links(ctx context.Context, q store.Query) (store.Page, error) {
	q.Limit = max(q.Limit, 1)
	var args arguments
	sql := pageQuery(&q, &args)
	class, timeout := scans, scanTimeout
	if q.URL != "" { // creates ask this, to reuse a link
		class, timeout = pointReads, readTimeout
	}
	var page store.Page
	err := s.primary.call(ctx, class, timeout, func(ctx context.Context, conn *pgx.Conn) error {
		var packed []byte
		var clicks uint64
		var last store.Cursor
		return each(ctx, conn, sql, args, []any{&packed, &clicks}, func() error {
			if len(page.Links) == q.Limit {
				page.Next = last
				return nil
			}
			l, err := store.UnpackLink(packed)
			page.Links = append(page.Links, l)
			last = store.Cursor{ID: l.ID, Clicks: clicks}
			return err
		})
	})
	if err != nil {
		return store.Page{}, err
	}
	return page, nil
}

// CountLinks implements store.Store.
func (s *Store) CountLinks(ctx context.Context, q store.Query) (n uint64, err error) {
	var args arguments
	sql := `select count(*) from hop.links l where ` + filter(&q, &args)
	err = s.primary.call(ctx, scans, scanTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, sql, args...).Scan(&n)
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
	sql := `select tag, count(*) from hop.tags t join hop.links l on l.id = t.link
		where ` + filter(&store.Query{Scope: scope}, &args) + ` group by tag order by tag`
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
