package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"hop/internal/platform/fault"
	"hop/store"
)

// A restore moves the counter past the numbers that the lost installation may
// have used after the backup, so that their codes are not issued again.
const (
	counterJump   = 1 << 30
	jumpPerSecond = 1000
)

// restoreBatch is about how many bytes of an archive make one commit.
const restoreBatch = 512 << 10

// A store holds this record while a restore or a copy writes to it.
const (
	loadingKind store.Kind = "loading"
	loadingKey  string     = "unfinished"
)

const howToClear = `delete the data directory, or in PostgreSQL run "DROP SCHEMA hop CASCADE"`

// CheckFinished fails with a fault.Conflict if a Restore or a Copy into the
// store is under way or was interrupted. Such a store must not be used.
func CheckFinished(ctx context.Context, s store.Store) error {
	switch _, err := s.Record(ctx, loadingKind, loadingKey); {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return fmt.Errorf("looking for an unfinished restore: %w", err)
	}
	return fault.New(fault.Conflict, "a restore or copy into this store has not finished; if it is no longer running, %s, and start it again", howToClear)
}

// Restore loads an archive into a store that has never been used. It reads the
// archive twice, so that a damaged one, like a store that is not empty, is
// refused with nothing written. After any later failure, CheckFinished fails.
func Restore(ctx context.Context, r io.ReadSeeker, into store.Store, now time.Time) (Summary, error) {
	if err := checkEmpty(ctx, into); err != nil {
		return Summary{}, err
	}
	summary, err := Preflight(ctx, r)
	if err != nil {
		return Summary{}, err
	}
	err = load(ctx, into, func() error {
		loaded, err := read(r, restoreBatch, func(change store.Change) error { return into.Commit(ctx, change) })
		if err != nil {
			return err
		}
		if loaded != summary {
			return errors.New("the backup changed while it was read")
		}
		age := uint64(max(now.Sub(summary.Time), 0) / time.Second)
		_, err = into.ReserveIDs(ctx, summary.NextID-1+counterJump+jumpPerSecond*age)
		return err
	})
	if err != nil {
		return Summary{}, err
	}
	return summary, nil
}

// Preflight is Verify for an archive that is to be restored. It leaves r where it was.
func Preflight(ctx context.Context, r io.ReadSeeker) (Summary, error) {
	start, err := r.Seek(0, io.SeekCurrent)
	if err != nil {
		return Summary{}, fault.New(fault.Invalid, "a backup is read more than once, so it cannot come from a pipe; save it as a file first")
	}
	summary, err := read(r, 0, func(store.Change) error { return ctx.Err() })
	if err == nil {
		_, err = r.Seek(start, io.SeekStart)
	}
	return summary, err
}

func checkEmpty(ctx context.Context, s store.Store) error {
	if err := CheckFinished(ctx, s); err != nil {
		return err
	}
	used := fault.New(fault.Conflict, "the store is not empty; name a new data directory or database, and start no server on it until it is loaded")
	e := encoder{emit: func([]byte) error { return used }}
	nextID, err := s.Dump(ctx, e.encode)
	if err == nil && nextID > 1 {
		return used
	}
	return err
}

// load marks a store as unfinished while fill runs. If fill fails, the mark stays.
func load(ctx context.Context, into store.Store, fill func() error) error {
	marks := store.Table[struct{}]{Kind: loadingKind}
	put := marks.Put(store.Row[struct{}]{Key: loadingKey})
	err := into.Commit(ctx, store.Change{Records: []store.RecordWrite{put}})
	if store.IsConflict(err) {
		return fault.New(fault.Conflict, "another restore or copy into this store has begun")
	}
	if err != nil {
		return fmt.Errorf("marking the store as being loaded: %w", err)
	}
	err = fill()
	if err == nil {
		remove := marks.Delete(store.Row[struct{}]{Key: loadingKey, Version: put.Version})
		err = into.Commit(ctx, store.Change{Records: []store.RecordWrite{remove}})
	}
	if err != nil {
		return fault.New(fault.From(err).Code, "%v. The new store is incomplete: %s, and start again", err, howToClear)
	}
	return nil
}
