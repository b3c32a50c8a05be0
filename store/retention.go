package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// RollupDropper is a Store that can forget old statistics, as storetest.RunRetention checks.
type RollupDropper interface {
	// DropRollups deletes the buckets, of both tiers and of the Site too, that lie before a Day slot,
	// and returns how many. Tallies stay. It takes many short commits, so it may fail with some deleted.
	DropRollups(ctx context.Context, before Slot) (uint64, error)
}

// rollupsStart has one record: the time before which DropRollups may have deleted buckets.
var rollupsStart = Table[time.Time]{Kind: "setting"}

const rollupsStartKey = "rollups-start"

// DropRollups deletes the statistics of the UTC days that ended by a time, and returns how many buckets those were.
func DropRollups(ctx context.Context, s Store, before time.Time) (uint64, error) {
	dropper, ok := As[RollupDropper](s)
	if !ok {
		return 0, errors.New("this store cannot drop statistics")
	}
	day := Day.Slot(before)
	_, err := rollupsStart.Update(ctx, s, rollupsStartKey, func(row *Row[time.Time]) error {
		if start := Day.Start(day); start.After(row.Value) {
			row.Value = start
		}
		return nil
	})
	if err != nil {
		return 0, fmt.Errorf("noting from when statistics are kept: %w", err)
	}
	return dropper.DropRollups(ctx, day)
}

// RollupsStart returns the time from which the store has all its statistics. It is zero if none were ever dropped.
func RollupsStart(ctx context.Context, s Store) (time.Time, error) {
	row, err := rollupsStart.Get(ctx, s, rollupsStartKey)
	if err != nil {
		return time.Time{}, fmt.Errorf("reading from when statistics are kept: %w", err)
	}
	return row.Value, nil
}

// Compacter is a Store whose files hold on to what was deleted or replaced until they are rewritten.
type Compacter interface {
	// Compact rewrites the files. It can take minutes, and other calls go on meanwhile.
	Compact(ctx context.Context) error
}

// Compact calls the method of a Compacter. Any other store sees to that by itself.
func Compact(ctx context.Context, s Store) error {
	if compacter, ok := As[Compacter](s); ok {
		return compacter.Compact(ctx)
	}
	return nil
}
