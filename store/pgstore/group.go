package pgstore

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	"hop/store"
)

// Most of what a small commit costs the server is planning its statements,
// whatever they hold. So the creates that arrive during one commit share the next.
const (
	// maxQueuedItems bounds a change that joins a group, and maxGroupItems the group.
	maxQueuedItems, maxGroupItems = 16, 500
	// maxGroupWait is how long a change waits behind a group that is stuck, as
	// on a lock that it need not share, before it goes alone.
	maxGroupWait = time.Second
)

// queuedCreate is a change that waits for its group's commit.
type queuedCreate struct {
	creates []store.Link
	records []store.RecordWrite
	done    chan error
}

// errCommitAlone tells a queued change that nothing of its group was stored.
var errCommitAlone = errors.New("the change must be committed on its own")

func sizeOf(change *store.Change) int {
	return len(change.Creates) + len(change.Updates) + len(change.Tallies) + len(change.Buckets) + len(change.Records)
}

// groupable reports whether a change is a few new links and their records.
func groupable(change *store.Change) bool {
	size := len(change.Creates) + len(change.Records)
	return len(change.Creates) > 0 && size == sizeOf(change) && size <= maxQueuedItems && !change.Verbatim
}

// commitInGroup returns the outcome of a change, or errCommitAlone.
func (s *Store) commitInGroup(ctx context.Context, change *store.Change) error {
	if ctx.Err() != nil {
		return unavailable(ctx.Err())
	}
	// Copied, since the caller may leave first.
	m := queuedCreate{slices.Clone(change.Creates), slices.Clone(change.Records), make(chan error, 1)}
	select {
	case s.createQueue <- m:
	case <-time.After(maxGroupWait):
		return errCommitAlone
	case <-s.primary.session.Load().lifetime.Done():
		return errCommitAlone
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
	select {
	case err := <-m.done:
		return err
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
}

// groupCommitLoop commits whoever is waiting, and never waits for more.
func (s *Store) groupCommitLoop(lifetime context.Context) {
	for {
		select {
		case <-lifetime.Done():
			return
		case first := <-s.createQueue:
			group, change := s.takeQueued(first)
			err := s.commitForGroup(lifetime, &change)
			// A conflict belongs to one change or two, so each commits alone to get its own outcome.
			if err != nil && len(group) > 1 && !errors.Is(err, store.ErrUnavailable) {
				err = errCommitAlone
			}
			for _, m := range group {
				m.done <- err
			}
		}
	}
}

// commitForGroup runs outside any request, where a panic would end the process.
// The panic may have come after the commit, so the outcome is unknown.
func (s *Store) commitForGroup(ctx context.Context, change *store.Change) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("a shared commit panicked", "panic", cause, "stack", string(debug.Stack()))
			err = unavailable(errors.New("a shared commit panicked"))
		}
	}()
	return s.commit(ctx, change)
}

func (s *Store) takeQueued(m queuedCreate) (group []queuedCreate, change store.Change) {
	for {
		group = append(group, m)
		change.Creates = append(change.Creates, m.creates...)
		change.Records = append(change.Records, m.records...)
		if sizeOf(&change) >= maxGroupItems {
			return group, change
		}
		select {
		case m = <-s.createQueue:
		default:
			return group, change
		}
	}
}
