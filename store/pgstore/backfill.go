package pgstore

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"hop/store"
)

const (
	backfillBatch = 1000
	backfillRetry = 10 * time.Second
)

// backfillLoop gives the links that were stored in format 1 their filterValues, and
// returns when all have them. Any number of nodes may run it at once.
func (s *Store) backfillLoop(ctx context.Context) {
	for {
		err := s.backfill(ctx)
		if s.filled.Load() || ctx.Err() != nil {
			return
		}
		if err != nil {
			s.log.Warn("cannot index the links of an earlier release yet, so some filters are slow", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(backfillRetry):
		}
	}
}

// backfill goes through the links once, and sets s.filled if it leaves none out.
func (s *Store) backfill(ctx context.Context) error {
	for after := int64(0); ; {
		var ids []int64
		var columns filterColumns
		last := after
		err := s.primary.call(ctx, scans, scanTimeout, func(ctx context.Context, conn *pgx.Conn) error {
			var packed []byte
			return each(ctx, conn, `select id, packed from hop.links where created_at is null and id > $1 order by id limit $2`,
				[]any{after, backfillBatch}, []any{&last, &packed}, func() error {
					if l, err := store.UnpackLink(packed); err == nil { // Check reports the others
						ids = append(ids, last)
						columns.add(&l)
					}
					return nil
				})
		})
		if err != nil {
			return err
		}
		if last == after {
			return s.noteIfFilled(ctx)
		}
		after = last
		// A row that has been edited since it was read is filled already. A locked
		// row is skipped, so that this cannot deadlock with a commit.
		var b pgx.Batch
		b.Queue(`with free as (select id from hop.links where id = any ($7) and created_at is null for update skip locked)
			update hop.links l set (created_at, updated_at, starts_at, expires_at, max_clicks, terms) =
				(w.created, w.updated, w.starts, w.expires, w.max_clicks, w.terms::bytea[])
			from unnest(`+unnestFilterColumns+`, $7::bigint[]) w (created, updated, starts, expires, max_clicks, terms, id)
			where l.id = w.id and l.id in (table free)`, columns.arguments(ids)...)
		if err := s.writeBatch(ctx, &b); err != nil {
			return err
		}
	}
}

func (s *Store) noteIfFilled(ctx context.Context) error {
	return s.primary.call(ctx, scans, scanTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		var filled bool
		err := conn.QueryRow(ctx, `select min(id) is null from hop.links where created_at is null`).Scan(&filled)
		s.filled.Store(filled)
		return err
	})
}
