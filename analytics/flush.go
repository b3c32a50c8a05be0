package analytics

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"hop/store"
)

const (
	// changeBytes is the size at which a change takes no more links.
	changeBytes = 1 << 20

	commitTimeout = 30 * time.Second
	// guardLife is how long after an unknown outcome a retry still counts once.
	guardLife = 30 * 24 * time.Hour
)

// guards holds a record for each change that a flush may try again. It must be
// absent, so a change that was stored after all is refused the second time.
var guards = store.Table[struct{}]{Kind: "flush"}

// batch is a sealed journal on its way to the store: its links in order, and
// the site with the last of them.
type batch struct {
	*journal
	packer packer

	// stored and doubt change only while the whole view is held.
	stored progress
	// doubt is the change that failed, and so may or may not be stored.
	doubt *step

	// next is the change to commit, kept so that a retry is the same change.
	next *step
}

// progress says how many of a batch's rows are stored, and whether the site is.
type progress struct {
	rows int
	site bool
}

type step struct {
	change store.Change
	guard  store.RecordWrite
	after  progress
}

// Run flushes at each interval, and sooner when memory fills, until ctx ends.
// The caller then makes the last Flush.
func (a *Aggregator) Run(ctx context.Context, interval time.Duration) {
	a.geo.Warm()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var retry <-chan time.Time // set while flushes fail
	for {
		early := a.early
		if retry != nil {
			early = nil
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-early:
		case <-retry:
		}
		err := a.Flush(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && retry == nil:
			a.log.Warn("clicks wait in memory until the store takes them", "error", err)
		case err == nil && retry != nil:
			a.log.Info("clicks are being stored again")
		}
		if retry = nil; err != nil {
			retry = time.After(5 * time.Second)
		}
	}
}

// Flush stores every click recorded before the call. If it fails, what was not
// stored is kept for the next one, and nothing is ever stored twice.
func (a *Aggregator) Flush(ctx context.Context) error {
	if err := a.flushing.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("flushing clicks: %w", err)
	}
	defer a.flushing.Release(1)
	err := a.storeSealed(ctx) // left by a flush that failed
	if err == nil {
		a.seal()
		err = a.storeSealed(ctx)
	}
	if err != nil {
		return fmt.Errorf("flushing clicks: %w", err)
	}
	return nil
}

func (a *Aggregator) seal() {
	next := a.spare
	if a.spare = nil; next == nil {
		next = newJournal()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.active.size == 0 {
		return
	}
	a.sealed = &batch{journal: a.active, packer: packer{pages: a.active.pages}}
	a.active = next
	select {
	case <-a.early:
	default:
	}
}

func (a *Aggregator) storeSealed(ctx context.Context) error {
	b := a.sealed
	if b == nil {
		return nil
	}
	b.packer.pace = a.newPacer()
	for !b.stored.site {
		if b.next == nil {
			b.next = a.prepare(b)
		}
		if err := a.commit(ctx, b); err != nil {
			return err
		}
		b.packer.pace.check()
	}
	// A busy server uses the memory again; a quiet one gives it back.
	if b.size >= (len(b.blocks)*blockSize)/4 {
		b.reset()
		a.spare = b.journal
	}
	return nil
}

func (a *Aggregator) prepare(b *batch) *step {
	s := &step{after: b.stored}
	chains := a.chains(b.journal, s.after.rows, nil)
	s.change.Tallies = make([]store.Tally, 0, len(chains)+1)
	s.change.Buckets = make([]store.Bucket, 0, 2*len(chains)+2)
	for size := 0; len(chains) > 0 && size < changeBytes; chains = chains[1:] {
		b.pour(chains[0], &b.packer, b.packer.pace)
		size += b.packer.finish(chains[0].linkRow, &s.change)
		s.after.rows++
	}
	if s.after.rows == len(b.rows) {
		b.pourRange(1, b.size, &b.packer, b.packer.pace)
		b.packer.finish(b.site, &s.change)
		s.after.site = true
	}
	s.guard = guards.Put(store.Row[struct{}]{Key: rand.Text(), Expires: a.now().Add(guardLife)})
	s.change.Records = append([]store.RecordWrite{s.guard}, a.spent...)
	return s
}

// chains returns up to changeLinks of a journal's links, from one row on.
func (a *Aggregator) chains(j *journal, from int, buffer []chain) []chain {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, row := range j.rows[from:min(from+a.limits.changeLinks, len(j.rows))] {
		buffer = append(buffer, j.chain(row))
	}
	return buffer
}

func (a *Aggregator) commit(ctx context.Context, b *batch) error {
	if err := a.view.Acquire(ctx, wholeView); err != nil {
		return err
	}
	defer a.view.Release(wholeView)
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	s := b.next
	// Only the guard has a condition, so a conflict means that it is stored.
	if err := a.store.Commit(ctx, s.change); err != nil && !store.IsConflict(err) {
		b.doubt = s
		return err
	}
	if a.spent = nil; b.doubt == nil {
		// No earlier attempt can still be on its way to the store.
		key := store.Record{RecordKey: s.guard.RecordKey}
		a.spent = []store.RecordWrite{{Record: key, Expect: store.AnyVersion, Delete: true}}
	}
	b.stored, b.next, b.doubt = s.after, nil, nil
	if b.stored.site {
		a.mu.Lock()
		a.sealed = nil
		a.mu.Unlock()
	}
	return nil
}
