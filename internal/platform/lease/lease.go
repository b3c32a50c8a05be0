// Package lease runs a background job on one node at a time.
package lease

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"hop/store"
)

const kind store.Kind = "lease"

// interval is how often a holder renews its lease and the other nodes look at it.
//
// Nodes never compare clocks. A holder gives up holdIntervals after it began its
// last renewal, and another node takes over once it has watched the record stay
// the same for takeoverIntervals. The difference is the time that a job has to stop.
const (
	interval          = 2 * time.Second
	holdIntervals     = 5
	takeoverIntervals = 8
)

// claim is a lease's record. Each renewal gives it a new version.
type claim struct {
	Holder string `json:"holder"`
}

// Run calls job whenever this node holds the lease of that name, and returns
// once ctx has ended, or job has returned of its own accord. The job's context
// ends when the lease is lost, and it must then return within six seconds. It
// is called again if the lease comes back.
//
// A lease moves within two seconds of a clean stop, and twenty of a node's
// death. A process that was frozen can overlap its successor for a moment, so a
// job's writes should still be conditional.
//
// On a store that is not shared, Run just calls job.
func Run(ctx context.Context, s store.Store, name string, job func(context.Context)) {
	if !s.Shared() {
		job(ctx)
		return
	}
	newLease(s, name, interval).run(ctx, job)
}

type lease struct {
	store    store.Store
	claims   store.Table[claim]
	name     string
	holder   string
	interval time.Duration
}

func newLease(s store.Store, name string, interval time.Duration) *lease {
	return &lease{store: s, claims: store.Table[claim]{Kind: kind}, name: name, holder: rand.Text(), interval: interval}
}

func (l *lease) run(ctx context.Context, job func(context.Context)) {
	defer l.release(ctx)
	for {
		since, ok := l.acquire(ctx)
		if !ok || l.hold(ctx, since, job) {
			return
		}
	}
}

// acquire waits for the lease, and returns the time from which it counts.
func (l *lease) acquire(ctx context.Context) (time.Time, bool) {
	var seen store.RecordVersion
	var seenAt time.Time
	for ctx.Err() == nil {
		if row, err := l.claims.Get(ctx, l.store, l.name); err == nil {
			now := time.Now()
			if row.Version != seen {
				seen, seenAt = row.Version, now
			}
			free := row.Version == store.Absent || row.Value.Holder == l.holder || now.Sub(seenAt) >= takeoverIntervals*l.interval
			if free && l.write(ctx, row) == nil && time.Since(now) < holdIntervals*l.interval {
				return now, true
			}
		}
		l.pause(ctx)
	}
	return time.Time{}, false
}

// hold runs job and renews the lease. It reports whether job ended by itself.
func (l *lease) hold(ctx context.Context, since time.Time, job func(context.Context)) (finished bool) {
	// Renewals outlast ctx, so that a job that is winding down is still alone.
	held, lose := context.WithCancel(context.WithoutCancel(ctx))
	expiry := time.AfterFunc(time.Until(since.Add(holdIntervals*l.interval)), lose)
	defer expiry.Stop()
	var renewing sync.WaitGroup
	defer renewing.Wait()
	defer lose()
	renewing.Go(func() {
		for l.pause(held) {
			start := time.Now()
			// The record is read again, since a failed renewal may have been stored.
			row, err := l.claims.Get(held, l.store, l.name)
			switch {
			case err != nil:
			case row.Value.Holder != l.holder:
				lose()
			case l.write(held, row) == nil:
				expiry.Reset(time.Until(start.Add(holdIntervals * l.interval)))
			}
		}
	})

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(held, cancel)()
	job(ctx)
	return ctx.Err() == nil
}

func (l *lease) write(ctx context.Context, row store.Row[claim]) error {
	ctx, cancel := context.WithTimeout(ctx, holdIntervals*l.interval)
	defer cancel()
	row.Value.Holder = l.holder
	return l.store.Commit(ctx, store.Change{Records: []store.RecordWrite{l.claims.Put(row)}})
}

// release spares the next holder its wait. If it fails, the lease runs out.
func (l *lease) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.interval)
	defer cancel()
	if row, err := l.claims.Get(ctx, l.store, l.name); err == nil && row.Value.Holder == l.holder {
		_ = l.store.Commit(ctx, store.Change{Records: []store.RecordWrite{l.claims.Delete(row)}})
	}
}

// pause waits for one interval. It returns false if ctx ends first.
func (l *lease) pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(l.interval):
		return true
	}
}
