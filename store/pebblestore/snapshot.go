package pebblestore

import (
	"context"

	"hop/store"
)

var _ store.Snapshotter = (*Store)(nil)

// Snapshot implements store.Snapshotter.
func (s *Store) Snapshot(ctx context.Context, fn func(store.StatsReader) error) error {
	return s.view(ctx, func(v view) error { return fn(snapshot{v}) })
}

// snapshot answers each read from the same view.
type snapshot struct{ shared view }

// viewer is where a read gets its view: from a Store or from a snapshot.
type viewer interface {
	view(ctx context.Context, fn func(view) error) error
}

func (s snapshot) view(ctx context.Context, fn func(view) error) error {
	interrupted := func() error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return s.shared.interrupted()
	}
	if err := interrupted(); err != nil {
		return err
	}
	return fn(view{s.shared.Reader, interrupted})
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
