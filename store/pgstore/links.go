package pgstore

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"hop/store"
)

const linkByCode = `select packed from hop.links where id = (select link from hop.codes where domain = $1 and code = $2)`

// Link implements store.Store.
func (s *Store) Link(ctx context.Context, key store.Key) (store.Link, error) {
	return s.primary.link(ctx, readTimeout, linkByCode, bytea(key.Domain), bytea(key.Code))
}

// LinkByID implements store.Store.
func (s *Store) LinkByID(ctx context.Context, id store.LinkID) (store.Link, error) {
	return s.primary.link(ctx, readTimeout, `select packed from hop.links where id = $1`, int64(id))
}

func (d *database) link(ctx context.Context, timeout time.Duration, sql string, args ...any) (store.Link, error) {
	var packed []byte
	err := d.call(ctx, pointReads, timeout, func(ctx context.Context, conn *pgx.Conn) error {
		return notFound(conn.QueryRow(ctx, sql, args...).Scan(&packed))
	})
	if err != nil {
		return store.Link{}, err
	}
	return store.UnpackLink(packed)
}

func notFound(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return store.ErrNotFound
	}
	return err
}

// Aliases implements store.Store.
func (s *Store) Aliases(ctx context.Context, key store.Key) ([]string, error) {
	var aliases []string
	err := s.primary.call(ctx, pointReads, readTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		var code []byte
		return each(ctx, conn, `select code from hop.codes where domain = $1 and fold = $2`,
			[]any{bytea(key.Domain), bytea(store.Fold(key.Code))}, []any{&code}, func() error {
				aliases = append(aliases, string(code))
				return nil
			})
	})
	slices.Sort(aliases)
	return aliases, err
}

// EachCode implements store.Store.
func (s *Store) EachCode(ctx context.Context, fn func(domain string, code store.Code) error) error {
	return s.primary.view(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		var domain, code pgtype.DriverBytes
		var alias bool
		columns := []any{&domain, &code, &alias}
		return stream(ctx, conn, `select domain, code, fold is not null from hop.codes`, columns, func() error {
			return fromCaller(fn(string(domain), store.Code{Text: string(code), Alias: alias}))
		})
	})
}

// urlHash stands in for a URL, which can be too long for an index.
func urlHash(url string) []byte {
	sum := sha256.Sum256([]byte(url))
	return sum[:16]
}

// foldOf returns the fold column of a code.
func foldOf(c store.Code) []byte {
	if !c.Alias {
		return nil
	}
	return bytea(store.Fold(c.Text))
}

func distinctTags(l *store.Link) []string {
	return slices.Compact(slices.Sorted(slices.Values(l.Tags)))
}

// queueLinks queues the writes of a change's links, whose conditions hold.
func queueLinks(b *pgx.Batch, change *store.Change) error {
	var ids, codeLinks, tagLinks []int64
	var statuses []string
	var filters filterColumns
	var hashes, domains, owners, workspaces, searches, packs, codeDomains, codes, folds, tags [][]byte
	for _, l := range linksOf(change) {
		packed, err := store.AppendLink(nil, l)
		if err != nil {
			return err
		}
		id := int64(l.ID)
		ids = append(ids, id)
		hashes = append(hashes, urlHash(l.URL))
		statuses = append(statuses, string(l.Status()))
		domains = append(domains, bytea(l.Domain))
		owners = append(owners, bytea(l.Owner))
		workspaces = append(workspaces, bytea(l.Workspace))
		searches = append(searches, bytea(l.SearchText()))
		packs = append(packs, packed)
		filters.add(l)
		for _, c := range l.Codes {
			codeLinks = append(codeLinks, id)
			codeDomains = append(codeDomains, bytea(l.Domain))
			codes = append(codes, bytea(c.Text))
			folds = append(folds, foldOf(c))
		}
		for _, tag := range distinctTags(l) {
			tagLinks, tags = append(tagLinks, id), append(tags, bytea(tag))
		}
	}
	if len(ids) == 0 {
		return nil
	}
	b.Queue(`insert into hop.links (created_at, updated_at, starts_at, expires_at, max_clicks, terms,
			id, url_hash, status, domain, owner, workspace, search_text, packed)
		select created, updated, starts, expires, max_clicks, terms::bytea[], id, hash, status, domain, owner, workspace, search, packed
		from unnest(`+unnestFilterColumns+`,
			$7::bigint[], $8::bytea[], $9::text[], $10::bytea[], $11::bytea[], $12::bytea[], $13::bytea[], $14::bytea[])
			w (created, updated, starts, expires, max_clicks, terms, id, hash, status, domain, owner, workspace, search, packed)
		on conflict (id) do update set created_at = excluded.created_at, updated_at = excluded.updated_at,
			starts_at = excluded.starts_at, expires_at = excluded.expires_at, max_clicks = excluded.max_clicks,
			terms = excluded.terms, url_hash = excluded.url_hash, status = excluded.status, owner = excluded.owner,
			workspace = excluded.workspace, search_text = excluded.search_text, packed = excluded.packed`,
		filters.arguments(ids, hashes, statuses, domains, owners, workspaces, searches, packs)...)
	b.Queue(`insert into hop.codes as c (link, domain, code, fold)
		select * from unnest($1::bigint[], $2::bytea[], $3::bytea[], $4::bytea[])
		on conflict (code, domain) do update set fold = excluded.fold where c.fold is distinct from excluded.fold`,
		codeLinks, codeDomains, codes, folds)
	queueMarks(b, linksOf(change))
	if updated := ids[len(change.Creates):]; len(updated) > 0 {
		b.Queue(`delete from hop.tags where link = any ($1)`, updated)
	}
	if len(tags) > 0 {
		b.Queue(`insert into hop.tags (link, tag) select * from unnest($1::bigint[], $2::bytea[])`, tagLinks, tags)
	}
	return nil
}
