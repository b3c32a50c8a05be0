package pgstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"hop/store"
)

type checker struct{ store.CheckReport }

func (c *checker) problem(format string, args ...any) {
	if len(c.Problems) < store.MaxProblems {
		c.Problems = append(c.Problems, fmt.Sprintf(format, args...))
	}
}

// Check implements store.Store. It compares the tables with the packed links;
// PostgreSQL's own pages and indexes are for pg_amcheck to verify.
func (s *Store) Check(ctx context.Context) (store.CheckReport, error) {
	var c checker
	err := s.primary.view(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		for _, part := range []connFunc{c.links, c.segments, c.rollups, c.orphans} {
			if err := part(ctx, conn); err != nil {
				return err
			}
		}
		return conn.QueryRow(ctx, `select (select count(*) from hop.codes), (select count(*) from hop.records)`).
			Scan(&c.Codes, &c.Records)
	})
	return c.CheckReport, err
}

// linkRow is a link with all the rows that derive from it.
type linkRow struct {
	id                                             int64
	status                                         string
	hash, domain, owner, workspace, search, packed []byte
	domains, codes, folds, tags                    [][]byte
	filters                                        filterValues
}

func (c *checker) links(ctx context.Context, conn *pgx.Conn) error {
	var r linkRow
	f := &r.filters
	return stream(ctx, conn, `select id, status, url_hash, domain, owner, workspace, search_text, packed, domains, codes, folds, tags,
			created_at, updated_at, starts_at, expires_at, max_clicks, terms from hop.links l
		left join (select link, array_agg(domain) domains, array_agg(code) codes, array_agg(fold) folds from hop.codes group by link) c on c.link = l.id
		left join (select link, array_agg(tag) tags from hop.tags group by link) t on t.link = l.id`,
		[]any{
			&r.id, &r.status, &r.hash, &r.domain, &r.owner, &r.workspace, &r.search, &r.packed, &r.domains, &r.codes, &r.folds, &r.tags,
			&f.created, &f.updated, &f.starts, &f.expires, &f.maxClicks, &f.terms,
		}, func() error {
			c.Links++
			c.link(&r)
			return nil
		})
}

func (c *checker) link(r *linkRow) {
	id := store.LinkID(r.id)
	l, err := store.UnpackLink(r.packed)
	if err != nil {
		c.problem("link %s: %v", id, err)
		return
	}
	if l.ID != id || r.status != string(l.Status()) || !bytes.Equal(r.hash, urlHash(l.URL)) ||
		string(r.domain) != l.Domain || string(r.owner) != string(l.Owner) || string(r.workspace) != string(l.Workspace) ||
		string(r.search) != l.SearchText() {
		c.problem("link %s: its columns differ from the link", id)
	}
	if r.filters.created.Valid && !reflect.DeepEqual(r.filters, filterValuesOf(&l)) {
		c.problem("link %s: the columns that filters use differ from the link", id)
	}
	for _, code := range l.Codes {
		i := slices.IndexFunc(r.codes, func(text []byte) bool { return string(text) == code.Text })
		if i < 0 || string(r.domains[i]) != l.Domain || !bytes.Equal(r.folds[i], foldOf(code)) {
			c.problem("link %s: its code %q is not indexed as it should be", id, code.Text)
		}
	}
	if len(r.codes) > len(l.Codes) {
		c.problem("link %s: a code that it does not have leads to it", id)
	}
	slices.SortFunc(r.tags, bytes.Compare)
	if !slices.EqualFunc(r.tags, distinctTags(&l), func(a []byte, b string) bool { return string(a) == b }) {
		c.problem("link %s: its tags differ from the index", id)
	}
}

func (c *checker) rollups(ctx context.Context, conn *pgx.Conn) error {
	var key bucketKey
	var packed []byte
	var lastClick pgtype.Int8
	columns := []any{&key.link, &key.tier, &key.slot, &packed, &lastClick}
	return stream(ctx, conn, `select link, tier, slot, packed, last_click from hop.rollups`, columns, func() error {
		c.Rollups++
		err := store.PackedRollup(packed).Check()
		if want, _ := key.lastClick(packed); err == nil && lastClick.Valid && lastClick.Int64 != want {
			err = errors.New("its column last_click differs from it")
		}
		if err != nil {
			start := store.Tier(key.tier).Start(store.Slot(key.slot))
			c.problem("link %s: the rollup of %v: %v", store.LinkID(key.link), start, err)
		}
		return nil
	})
}

func (c *checker) orphans(ctx context.Context, conn *pgx.Conn) error {
	var id int64
	var what string
	return stream(ctx, conn, `
		select link, 'it is missing, but a code leads to it' from hop.codes where not exists (select from hop.links where id = link)
		union all
		select link, 'it is missing, but has a tag' from hop.tags where not exists (select from hop.links where id = link)
		union all
		select link, 'it is missing, but is marked as changed' from hop.changed_links
			where not exists (select from hop.links where id = link)
		union all
		select distinct first_id, 'the search index has pages from it on, but no segment' from hop.segment_pages
			where first_id not in (select first_id from hop.segments)
		union all
		select last_id, 'the search index covers it, but would miss a change to it' from hop.segments, hop.meta where last_id > mark_up_to
		union all
		select id, 'it is purged, but has statistics' from hop.links where status = 'purged'
			and (exists (select from hop.tallies where link = id) or exists (select from hop.rollups where link = id))`,
		[]any{&id, &what}, func() error {
			c.problem("link %s: %s", store.LinkID(id), what)
			return nil
		})
}
