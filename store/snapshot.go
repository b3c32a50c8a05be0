package store

import "context"

// StatsReader is the part of Store that a report reads. All three calls see a
// commit at the same moment.
type StatsReader interface {
	Tallies(ctx context.Context, ids []LinkID) ([]Tally, error)
	Rollups(ctx context.Context, r RollupRange, fn func(Bucket) error) error
	Records(ctx context.Context, r RecordRange) ([]Record, error)
}

// Snapshotter is a Store that can answer many reads as of one moment.
type Snapshotter interface {
	// Snapshot calls fn with a reader that sees every commit that returned before
	// the call, and none that starts after fn does. It holds up no other call.
	// The reader is valid until fn returns, and is not safe for concurrent use.
	Snapshot(ctx context.Context, fn func(StatsReader) error) error
}
