package pgstore

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"hop/store"
)

const selectRecords = `select kind, key, value, version, expires_at from hop.records`

// recordRow receives a row of selectRecords.
type recordRow struct {
	kind, key, value []byte
	version          int64
	expires          pgtype.Int8
}

func (r *recordRow) columns() []any { return []any{&r.kind, &r.key, &r.value, &r.version, &r.expires} }

func (r *recordRow) record() store.Record {
	record := store.Record{
		RecordKey: store.RecordKey{Kind: store.Kind(r.kind), Key: string(r.key)},
		Version:   store.RecordVersion(r.version),
	}
	if len(r.value) > 0 {
		record.Value = r.value
	}
	if r.expires.Valid {
		record.Expires = time.Unix(r.expires.Int64, 0).UTC()
	}
	return record
}

// Record implements store.Store.
func (s *Store) Record(ctx context.Context, kind store.Kind, key string) (store.Record, error) {
	var row recordRow
	err := s.primary.call(ctx, pointReads, readTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		const sql = selectRecords + ` where kind = $1 and key = $2`
		return notFound(conn.QueryRow(ctx, sql, bytea(kind), bytea(key)).Scan(row.columns()...))
	})
	if err != nil {
		return store.Record{}, err
	}
	return row.record(), nil
}

// Records implements store.Store.
func (s *Store) Records(ctx context.Context, r store.RecordRange) ([]store.Record, error) {
	return readRecords(ctx, s.primary, r)
}

func readRecords(ctx context.Context, from connSource, r store.RecordRange) ([]store.Record, error) {
	var args arguments
	sql := selectRecords + " where kind = " + args.add(bytea(r.Kind))
	if r.Prefix != "" {
		// Keys are UTF-8, in which no byte is 0xff.
		sql += " and key >= " + args.add(bytea(r.Prefix)) + " and key < " + args.add(bytea(r.Prefix+"\xff"))
	}
	beyond, direction := ">", "asc"
	if r.Reverse {
		beyond, direction = "<", "desc"
	}
	if r.After != "" {
		sql += " and key " + beyond + " " + args.add(bytea(r.After))
	}
	sql += " order by key " + direction
	if r.Limit > 0 {
		sql += " limit " + args.add(int64(r.Limit))
	}
	var records []store.Record
	err := from.call(ctx, pointReads, readTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		var row recordRow
		return each(ctx, conn, sql, args, row.columns(), func() error {
			records = append(records, row.record())
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

// Sweep implements store.Store. It skips the rows that a commit is writing, so
// it never waits and cannot be part of a deadlock.
func (s *Store) Sweep(ctx context.Context, now time.Time) error {
	const batch = 2000
	for more := true; more; {
		var b pgx.Batch
		b.Queue(`delete from hop.records r using (
				select kind, key from hop.records where expires_at <= $1 limit $2 for update skip locked
			) due where r.kind = due.kind and r.key = due.key and r.expires_at <= $1`, now.Unix(), batch).
			Exec(func(tag pgconn.CommandTag) error {
				more = tag.RowsAffected() == batch
				return nil
			})
		if err := s.writeBatch(ctx, &b); err != nil {
			return err
		}
	}
	return nil
}

// recordColumns holds records as one array for each column, to be unnested.
type recordColumns struct {
	kinds, keys, values [][]byte
	versions            []int64
	expiries            []pgtype.Int8
}

func (c *recordColumns) add(r store.Record) {
	c.kinds = append(c.kinds, bytea(r.Kind))
	c.keys = append(c.keys, bytea(r.Key))
	c.values = append(c.values, bytea(r.Value))
	c.versions = append(c.versions, int64(r.Version))
	c.expiries = append(c.expiries, pgtype.Int8{Int64: r.Expires.Unix(), Valid: !r.Expires.IsZero()})
}

func queueRecords(b *pgx.Batch, writes []store.RecordWrite) {
	var deleted, stored recordColumns
	for _, w := range writes {
		if w.Delete {
			deleted.add(w.Record)
		} else {
			stored.add(w.Record)
		}
	}
	if len(deleted.keys) > 0 {
		b.Queue(`delete from hop.records r using unnest($1::bytea[], $2::bytea[]) w (kind, key)
			where r.kind = w.kind and r.key = w.key`, deleted.kinds, deleted.keys)
	}
	if len(stored.keys) > 0 {
		b.Queue(`insert into hop.records (kind, key, value, version, expires_at)
			select * from unnest($1::bytea[], $2::bytea[], $3::bytea[], $4::bigint[], $5::bigint[])
			on conflict (kind, key) do update set value = excluded.value, version = excluded.version, expires_at = excluded.expires_at`,
			stored.kinds, stored.keys, stored.values, stored.versions, stored.expiries)
	}
}
