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
	// maxMemberItems bounds a change that joins a group, and maxGroupItems the group.
	maxMemberItems, maxGroupItems = 16, 500
	// groupPatience is how long a change waits behind a group that is stuck, as
	// on a lock that it need not share, before it goes alone.
	groupPatience = time.Second
)

// member is a change that waits for its group's commit.
type member struct {
	creates []store.Link
	records []store.RecordWrite
	done    chan error
}

// errAlone tells a member that nothing of its group was stored.
var errAlone = errors.New("the change must be committed on its own")

func sizeOf(change *store.Change) int {
	return len(change.Creates) + len(change.Updates) + len(change.Tallies) + len(change.Buckets) + len(change.Records)
}

// groupable reports whether a change is a few new links and their records.
func groupable(change *store.Change) bool {
	size := len(change.Creates) + len(change.Records)
	return len(change.Creates) > 0 && size == sizeOf(change) && size <= maxMemberItems && !change.Verbatim
}

// commitInGroup returns the outcome of a change, or errAlone.
func (s *Store) commitInGroup(ctx context.Context, change *store.Change) error {
	if ctx.Err() != nil {
		return unavailable(ctx.Err())
	}
	// Copied, since the caller may leave first.
	m := member{slices.Clone(change.Creates), slices.Clone(change.Records), make(chan error, 1)}
	select {
	case s.members <- m:
	case <-time.After(groupPatience):
		return errAlone
	case <-s.primary.session.Load().life.Done():
		return errAlone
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

// keepGrouping commits whoever is waiting, and never waits for more.
func (s *Store) keepGrouping(life context.Context) {
	for {
		select {
		case <-life.Done():
			return
		case first := <-s.members:
			group, change := s.gather(first)
			err := s.commitForGroup(life, &change)
			// A conflict is one member's, or between two, and each must hear its own.
			if err != nil && len(group) > 1 && !errors.Is(err, store.ErrUnavailable) {
				err = errAlone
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

func (s *Store) gather(m member) (group []member, change store.Change) {
	for {
		group = append(group, m)
		change.Creates, change.Records = append(change.Creates, m.creates...), append(change.Records, m.records...)
		if sizeOf(&change) >= maxGroupItems {
			return group, change
		}
		select {
		case m = <-s.members:
		default:
			return group, change
		}
	}
}
