package pgstore

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"hop/store"
)

var _ store.Snapshotter = (*Store)(nil)

// Snapshot implements store.Snapshotter. Its connection is outside the pool, so
// a long report takes nothing that other calls need.
func (s *Store) Snapshot(ctx context.Context, fn func(store.StatsReader) error) error {
	slots := s.primary.slots[snapshots]
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
	return s.primary.view(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		// A transaction takes its snapshot at its first query.
		if _, err := conn.Exec(ctx, `select 1`); err != nil {
			return err
		}
		return fromCaller(fn(snapshot{s.primary.session.Load(), conn}))
	})
}

// snapshot runs each read in the same transaction.
type snapshot struct {
	session *session
	conn    *pgx.Conn
}

// connSource is where a read gets its connection: from the pool or from a snapshot.
type connSource interface {
	call(ctx context.Context, class callClass, timeout time.Duration, fn connFunc) error
}

func (s snapshot) call(caller context.Context, _ callClass, timeout time.Duration, fn connFunc) error {
	ctx, cancel := context.WithTimeout(caller, timeout)
	defer cancel()
	return s.session.translateError(caller, fn(ctx, s.conn))
}

func (s snapshot) Tallies(ctx context.Context, ids []store.LinkID) ([]store.Tally, error) {
	return readTallies(ctx, s, ids)
}

func (s snapshot) Rollups(ctx context.Context, r store.RollupRange, fn func(store.Bucket) error) error {
	return readRollups(ctx, s, r, fn)
}

func (s snapshot) Records(ctx context.Context, r store.RecordRange) ([]store.Record, error) {
	return readRecords(ctx, s, r)
}
