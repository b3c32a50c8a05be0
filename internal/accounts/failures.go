package accounts

import (
	"context"
	"fmt"
	"sync"
	"time"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/store"
)

// In each failurePeriod, an account's first failuresRecorded failed sign-ins each get
// an audit entry, and all later ones share one entry. So a flood adds few
// entries, and cannot hide the attempts on another account.
const (
	failurePeriod    = time.Hour
	failuresRecorded = 10
)

// unknownName stands for every name that no user has. Such a name is never
// stored, since it may be a password that was typed into the wrong field.
const unknownName store.Owner = "(unknown name)"

// failures counts the failed sign-ins of the present period.
type failures struct {
	mu     sync.Mutex
	since  time.Time
	counts map[store.Owner]int
}

// add counts a failure, and reports whether it gets an entry of its own.
func (f *failures) add(name store.Owner, now time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.counts == nil {
		f.since, f.counts = now, map[store.Owner]int{}
	}
	f.counts[name]++
	return f.counts[name] <= failuresRecorded
}

// end returns the counts and starts afresh, if the period began at or before a time.
func (f *failures) end(begunBy time.Time) map[store.Owner]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.since.After(begunBy) {
		return nil
	}
	counts := f.counts
	f.counts = nil
	return counts
}

// RecordRefusedSignIn notes in the audit log that someone was not let in under
// a name. The reason must hold nothing that the person typed.
func (s *Service) RecordRefusedSignIn(ctx context.Context, name, reason string) {
	target := unknownName
	if row, err := s.user(ctx, name); err == nil {
		target = row.Value.Name
	}
	if s.failures.add(target, s.now()) {
		s.storeFailures(ctx, s.record(access.AnonymousOwner, audit.SignInFailed, string(target), "", reason))
	}
}

// summarizeFailures records the failures that got no entry, if their period began at or before a time.
func (s *Service) summarizeFailures(ctx context.Context, begunBy time.Time) {
	var writes []store.RecordWrite
	for name, count := range s.failures.end(begunBy) {
		if count > failuresRecorded {
			// The name may have been erased since.
			if row, err := s.account(ctx, string(name)); err != nil || row.Version == store.Absent {
				name = unknownName
			}
			detail := fmt.Sprintf("%d more failures within an hour", count-failuresRecorded)
			writes = append(writes, s.record(access.AnonymousOwner, audit.SignInFailed, string(name), "", detail)...)
		}
	}
	if len(writes) > 0 {
		s.storeFailures(ctx, writes)
	}
}

func (s *Service) storeFailures(ctx context.Context, writes []store.RecordWrite) {
	// Hanging up must not keep a failure out of the log.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	if err := s.store.Commit(ctx, store.Change{Records: writes}); err != nil {
		s.log.Warn("cannot record a failed sign-in in the audit log", "error", err)
	}
}
