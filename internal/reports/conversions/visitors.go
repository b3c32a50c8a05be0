package conversions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"hop/store"
)

// The visitors of A/B tests are counted in memory, and stored with each flush.

// arm is one variant at one version of its link.
type arm struct {
	version uint64
	name    string
}

// CountVisitor adds a visitor to a variant of a link's test. It never waits for the store.
func (s *Service) CountVisitor(l *store.Link, variant string, visitor uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sketchOf(l.ID, arm{l.Version, variant}).Add(store.NewMark(visitor))
}

// sketchOf needs s.mu.
func (s *Service) sketchOf(id store.LinkID, a arm) *store.Sketch {
	arms := s.unflushed[id]
	if arms == nil {
		arms = map[arm]*store.Sketch{}
		s.unflushed[id] = arms
	}
	if arms[a] == nil {
		arms[a] = new(store.Sketch)
	}
	return arms[a]
}

// merge adds the visitors of those arms that belong to the test.
func (e *experiment) merge(arms map[arm]*store.Sketch) {
	for a, visitors := range arms {
		if a.version < e.FromVersion {
			continue
		}
		if e.Visitors == nil {
			e.Visitors = map[string]*store.Sketch{}
		}
		if e.Visitors[a.name] == nil {
			e.Visitors[a.name] = new(store.Sketch)
		}
		e.Visitors[a.name].Include(visitors)
	}
}

// Flush stores the visitors of A/B tests. It keeps those that it cannot store for the next time.
func (s *Service) Flush(ctx context.Context) error {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	s.mu.Lock()
	taken := s.unflushed
	s.beingStored, s.unflushed = taken, map[store.LinkID]map[arm]*store.Sketch{}
	s.mu.Unlock()

	var err error
	ids := slices.Sorted(maps.Keys(taken))
	for len(ids) > 0 && err == nil {
		part := ids[:min(len(ids), flushBatch)]
		err = store.Retry(ctx, func() error { return s.storeVisitors(ctx, part, taken) })
		if err == nil {
			ids = ids[len(part):]
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.beingStored = nil
	for _, id := range ids {
		for a, visitors := range taken[id] {
			s.sketchOf(id, a).Include(visitors)
		}
	}
	return err
}

// flushBatch is how many links' tests one commit stores.
const flushBatch = 100

func (s *Service) storeVisitors(ctx context.Context, ids []store.LinkID, visitors map[store.LinkID]map[arm]*store.Sketch) error {
	var change store.Change
	for _, id := range ids {
		// The record is read before the link, so that an edit of the link after that makes the commit conflict.
		row, err := experiments.Get(ctx, s.store, id.String())
		if err != nil {
			return fmt.Errorf("reading the A/B test of link %s: %w", id, err)
		}
		l, err := s.store.LinkByID(ctx, id)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("reading link %s: %w", id, err)
		}
		if hasExperiment(&l) {
			row.Value.merge(visitors[id])
			change.Records = append(change.Records, experiments.Put(row))
		}
	}
	if len(change.Records) == 0 {
		return nil
	}
	return s.store.Commit(ctx, change)
}

// visitorsOf returns a link's test, with the visitors that this node has not stored yet.
func (s *Service) visitorsOf(ctx context.Context, id store.LinkID) (experiment, error) {
	// They are copied first, since a flush may move them into the record at any moment.
	own := map[arm]*store.Sketch{}
	s.mu.Lock()
	for _, arms := range []map[arm]*store.Sketch{s.unflushed[id], s.beingStored[id]} {
		for a, visitors := range arms {
			own[a] = cmp.Or(own[a], new(store.Sketch))
			own[a].Include(visitors)
		}
	}
	s.mu.Unlock()
	row, err := experiments.Get(ctx, s.store, id.String())
	if err != nil {
		return experiment{}, fmt.Errorf("reading the A/B test of link %s: %w", id, err)
	}
	row.Value.merge(own)
	return row.Value, nil
}
