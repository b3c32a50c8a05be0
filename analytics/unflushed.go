package analytics

import (
	"context"
	"errors"
	"slices"

	"hop/internal/platform/pace"
	"hop/store"
)

// unflushed is the clicks that are not in the store, for the length of one read.
type unflushed struct {
	a     *Aggregator
	parts []part
	pacer *pace.Pacer
}

// part is a journal, less what is stored of it.
type part struct {
	*journal
	stored progress
}

// read calls fn while no click moves to the store. It calls it again if a
// commit that had failed turns out to have been stored meanwhile.
func (a *Aggregator) read(ctx context.Context, fn func(unflushed) error) error {
	if err := a.view.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.view.Release(1)
	a.mu.Lock()
	active, sealed := a.active, a.sealed
	a.mu.Unlock()
	u := unflushed{a: a, parts: []part{{journal: active}}, pacer: pace.NewPacer(a.Visits)}
	if sealed == nil {
		return fn(u)
	}
	u.parts = append(u.parts, part{sealed.journal, sealed.stored})
	if sealed.unconfirmedCommit == nil {
		return fn(u)
	}
	if err := fn(u); err != nil {
		return err
	}
	// If the guard is absent now, the change was absent all the while.
	_, err := a.store.Record(ctx, guards.Kind, sealed.unconfirmedCommit.guard.Key)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	u.parts[1].stored = sealed.unconfirmedCommit.after
	return fn(u)
}

// row returns a link's unflushed row, which is empty if it has none. The
// caller holds the lock.
func (p part) row(id store.LinkID) linkRow {
	if id == store.Site && !p.stored.site {
		return p.site
	}
	if index, ok := p.rowOf[id]; ok && id > p.stored.link {
		return p.rows[index]
	}
	return linkRow{}
}

func (u unflushed) tallies(ctx context.Context, ids []store.LinkID) ([]store.Tally, error) {
	tallies, err := u.a.store.Tallies(ctx, ids)
	if err != nil {
		return nil, err
	}
	for i, id := range ids {
		u.a.mu.Lock()
		for _, p := range u.parts {
			row := p.row(id)
			tallies[i].Clicks += row.clicks
			tallies[i].Bots += row.bots
		}
		u.a.mu.Unlock()
	}
	return tallies, nil
}

// replayInto passes the visits of a link, or of the site, to a scan.
func (u unflushed) replayInto(id store.LinkID, to *scan) {
	for i, p := range u.parts {
		if id == store.Site {
			u.replaySite(p, to, i)
			continue
		}
		u.a.mu.Lock()
		pages, chain := p.pages, p.chain(p.row(id))
		u.a.mu.Unlock()
		if chain.last != 0 {
			pages.replayInto(chain, to.sink(i, pages.sources), u.pacer)
		}
	}
}

func (u unflushed) replaySite(p part, to *scan, index int) {
	if p.stored.site {
		return
	}
	u.a.mu.Lock()
	pages, size, plain := p.pages, p.size, p.size
	if p.folded != 0 {
		plain = int(p.folded) - 1
	}
	u.a.mu.Unlock()
	sink := to.sink(index, pages.sources)
	pages.replayRange(1, plain, sink, u.pacer)
	for first := plain + 1; first <= size; first += pace.StepsPerCheck {
		u.a.mu.Lock()
		pages.replayRange(first, min(first+pace.StepsPerCheck-1, size), sink, nil)
		u.a.mu.Unlock()
		u.pacer.Step(pace.StepsPerCheck)
	}
}

// topLinks returns the links with the most clicks in each journal.
func (u unflushed) topLinks() []store.LinkClicks {
	var all []store.LinkClicks
	for _, p := range u.parts {
		if p.stored.site {
			continue
		}
		var top topLinks
		for from, more := 0, true; more; from += pace.StepsPerCheck {
			u.a.mu.Lock()
			for _, row := range p.rows[from:min(from+pace.StepsPerCheck, len(p.rows))] {
				top.offer(store.LinkClicks{Link: row.link, Clicks: row.clicks})
			}
			more = from+pace.StepsPerCheck < len(p.rows)
			u.a.mu.Unlock()
			u.pacer.Step(pace.StepsPerCheck)
		}
		all = slices.Concat(all, top.links)
	}
	return all
}
