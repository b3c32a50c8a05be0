package checker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hop/internal/links/health"
	"hop/store"
)

const (
	// maxOldest is how many of the oldest links to a destination are asked for a recent result.
	maxOldest = 8
	// badResultLifetime is how long one link's bad result also stands for a new link.
	badResultLifetime = time.Minute
)

// work does a job. If it fails, its links stay due.
func (s *scheduler) work(ctx context.Context, j *job) {
	err := s.check(ctx, j)
	var paused *pausedError
	if errors.As(err, &paused) {
		err = s.update(ctx, j, s.queue.waiting(j), func(results *resultBatch, lc *linkCheckup, _ uint64) {
			checkup := lc.current()
			checkup.Due = paused.until.Truncate(time.Second).Add(time.Second)
			results.put(lc, &checkup)
		})
	}
	if err == nil && j.requested != 0 {
		err = s.cfg.Store.Commit(ctx, store.Change{Records: []store.RecordWrite{checkRequests.Delete(j.request)}})
		if store.IsConflict(err) {
			err = nil // the check was requested again meanwhile, and that request stays
		}
	}
	if err != nil && ctx.Err() == nil {
		s.log.Debug("a check was not stored", "error", err)
		_ = sleep(ctx, pauseAfterError) // the job keeps its place, so that it is not begun again at once
	}
	s.queue.remove(j)
	if err == nil {
		s.markChanged(j.links) // some may have joined the job too late to get its result
	}
}

// check fetches a destination once for all the links that have it.
func (s *scheduler) check(ctx context.Context, j *job) error {
	latest, err := s.latest(ctx, j)
	if err != nil {
		return err
	}
	if j.requested == 0 && latest.Health != nil {
		if needed, err := s.reuseResult(ctx, j, latest); !needed || err != nil {
			return err
		}
	}
	found, err := s.fetcher.check(ctx, j.to, &latest, j.requested != 0)
	if err != nil {
		return err
	}
	now := s.now()
	for links, err := range store.Pages(ctx, s.cfg.Store, sameDestination(j, batchSize)) {
		if err != nil {
			return fmt.Errorf("listing the links to a destination: %w", err)
		}
		err = s.update(ctx, j, store.IDs(links), func(results *resultBatch, lc *linkCheckup, clicks uint64) {
			results.record(lc, found.after(lc.current(), now), clicks)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// sameDestination asks for the links that have a job's destination, oldest first.
func sameDestination(j *job, limit int) store.Query {
	return store.Query{URL: j.url, Statuses: []store.Status{store.StatusActive, store.StatusQuarantined}, Order: store.Oldest, Limit: limit}
}

// latest returns the most recent check of a job's destination, or an empty one.
func (s *scheduler) latest(ctx context.Context, j *job) (latest health.Checkup, err error) {
	if err := s.storeSlots.acquire(ctx); err != nil {
		return latest, err
	}
	defer s.storeSlots.release()
	oldest, err := s.cfg.Store.Links(ctx, sameDestination(j, maxOldest))
	if err != nil {
		return latest, fmt.Errorf("listing the oldest links to a destination: %w", err)
	}
	checkups, err := readLinkCheckups(ctx, s.cfg.Store, append(store.IDs(oldest.Links), s.queue.waiting(j)[0]))
	for i := range checkups {
		c := checkups[i].current()
		if c.Health != nil && checkups[i].link.URL == j.url && (latest.Health == nil || c.Health.CheckedAt.After(latest.Health.CheckedAt)) {
			latest = c
		}
	}
	return latest, err
}

// reuseResult gives a job's links another link's result, if that is newer than their
// own and still valid. It reports whether any of them needs a fetch all the same.
func (s *scheduler) reuseResult(ctx context.Context, j *job, latest health.Checkup) (needed bool, err error) {
	now, verdict := s.now(), latest.Health
	good := verdict.Status == health.OK || verdict.Status == health.Moved
	if !latest.Due.After(now) || !good && now.Sub(verdict.CheckedAt) > badResultLifetime {
		return true, nil
	}
	err = s.update(ctx, j, s.queue.waiting(j), func(results *resultBatch, lc *linkCheckup, clicks uint64) {
		own := lc.current()
		if own.Health == nil || own.Health.CheckedAt.Before(verdict.CheckedAt) {
			next := latest
			next.Alerted = latest.Alerted && (own.Alerted || verdict.Status == health.Broken)
			results.record(lc, next, clicks)
		} else if !own.Due.After(now) {
			needed = true
		}
	})
	return needed, err
}

// update calls edit for each of the links that still has the job's destination,
// and commits the result. It starts again if a link changes meanwhile. It skips a
// link without a checkup, which a review will give one.
func (s *scheduler) update(ctx context.Context, j *job, ids []store.LinkID, edit func(results *resultBatch, lc *linkCheckup, clicks uint64)) error {
	if err := s.storeSlots.acquire(ctx); err != nil {
		return err
	}
	defer s.storeSlots.release()
	tallies, err := s.cfg.Clicks.Tallies(ctx, ids)
	if err != nil {
		return fmt.Errorf("reading click totals: %w", err)
	}
	clicks := map[store.LinkID]uint64{}
	for i, id := range ids {
		clicks[id] = tallies[i].Clicks
	}
	return store.Retry(ctx, func() error {
		checkups, err := readLinkCheckups(ctx, s.cfg.Store, ids)
		if err != nil {
			return err
		}
		results := resultBatch{cfg: s.cfg}
		for i := range checkups {
			lc := &checkups[i]
			if lc.row.Version != store.Absent && lc.link.URL == j.url && s.cfg.exemption(&lc.link) == "" {
				edit(&results, lc, clicks[lc.link.ID])
			}
		}
		return results.commit(ctx)
	})
}
