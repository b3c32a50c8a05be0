package checker

import (
	"context"
	"errors"
	"time"

	"hop/internal/links/health"
	"hop/store"
)

const (
	// maxElders is how many of the oldest links to a destination are asked for a recent result.
	maxElders = 8
	// trustTrouble is how long one link's bad result also stands for a new link.
	trustTrouble = time.Minute
)

// work does a job. If it fails, its links stay due.
func (s *shift) work(ctx context.Context, j *job) {
	err := s.check(ctx, j)
	var paused *pausedError
	if errors.As(err, &paused) {
		err = s.update(ctx, j, s.queue.waiting(j), func(l *ledger, sub *subject, _ uint64) {
			checkup := sub.current()
			checkup.Due = paused.until.Truncate(time.Second).Add(time.Second)
			l.put(sub, &checkup)
		})
	}
	if err == nil && j.wish != 0 {
		// A wish that was made again meanwhile stays, for another check.
		if err = s.cfg.Store.Commit(ctx, store.Change{Records: []store.RecordWrite{wishes.Delete(j.wished)}}); store.IsConflict(err) {
			err = nil
		}
	}
	if err != nil && ctx.Err() == nil {
		s.log.Debug("a check was not stored", "error", err)
		_ = sleep(ctx, troublePause) // the job keeps its place, so that it is not begun again at once
	}
	s.queue.remove(j)
	if err == nil {
		s.notice(j.links) // for those that joined too late to be seen to
	}
}

// check fetches a destination once for all the links that have it.
func (s *shift) check(ctx context.Context, j *job) error {
	latest, err := s.latest(ctx, j)
	if err != nil {
		return err
	}
	if j.wish == 0 && latest.Health != nil {
		if needed, err := s.share(ctx, j, latest); !needed || err != nil {
			return err
		}
	}
	found, err := s.fetcher.check(ctx, j.to, &latest, j.wish != 0)
	if err != nil {
		return err
	}
	now := s.now()
	for q := sharing(j, batch); ; {
		page, err := s.cfg.Store.Links(ctx, q)
		if err != nil {
			return err
		}
		err = s.update(ctx, j, idsOf(page.Links), func(l *ledger, sub *subject, clicks uint64) {
			l.record(sub, found.after(sub.current(), now), clicks)
		})
		if q.After = page.Next; err != nil || page.Next == (store.Cursor{}) {
			return err
		}
	}
}

// sharing asks for the links that have a job's destination, oldest first.
func sharing(j *job, limit int) store.Query {
	return store.Query{URL: j.url, Statuses: []store.Status{store.StatusActive, store.StatusQuarantined}, Order: store.Oldest, Limit: limit}
}

func idsOf(stored []store.Link) []store.LinkID {
	ids := make([]store.LinkID, len(stored))
	for i := range stored {
		ids[i] = stored[i].ID
	}
	return ids
}

// latest returns the most recent check of a job's destination, or an empty one.
func (s *shift) latest(ctx context.Context, j *job) (latest health.Checkup, err error) {
	if err := s.desk.take(ctx); err != nil {
		return latest, err
	}
	defer s.desk.release()
	elders, err := s.cfg.Store.Links(ctx, sharing(j, maxElders))
	if err != nil {
		return latest, err
	}
	subjects, err := readSubjects(ctx, s.cfg.Store, append(idsOf(elders.Links), s.queue.waiting(j)[0]))
	for i := range subjects {
		c := subjects[i].current()
		if c.Health != nil && subjects[i].link.URL == j.url && (latest.Health == nil || c.Health.CheckedAt.After(latest.Health.CheckedAt)) {
			latest = c
		}
	}
	return latest, err
}

// share gives a job's links another link's result, if that is news to them and
// still holds. It reports whether any of them needs a fetch all the same.
func (s *shift) share(ctx context.Context, j *job, latest health.Checkup) (needed bool, err error) {
	now, verdict := s.now(), latest.Health
	good := verdict.Status == health.OK || verdict.Status == health.Moved
	if !latest.Due.After(now) || !good && now.Sub(verdict.CheckedAt) > trustTrouble {
		return true, nil
	}
	err = s.update(ctx, j, s.queue.waiting(j), func(l *ledger, sub *subject, clicks uint64) {
		own := sub.current()
		if own.Health == nil || own.Health.CheckedAt.Before(verdict.CheckedAt) {
			next := latest
			next.Alerted = latest.Alerted && (own.Alerted || verdict.Status == health.Broken)
			l.record(sub, next, clicks)
		} else if !own.Due.After(now) {
			needed = true
		}
	})
	return needed, err
}

// update commits what edit does for those of some links that still have the
// job's destination, starting again if one of them changes meanwhile. It passes
// over a link without a checkup, which a review will come to.
func (s *shift) update(ctx context.Context, j *job, ids []store.LinkID, edit func(l *ledger, sub *subject, clicks uint64)) error {
	if err := s.desk.take(ctx); err != nil {
		return err
	}
	defer s.desk.release()
	tallies, err := s.cfg.Clicks.Tallies(ctx, ids)
	if err != nil {
		return err
	}
	clicks := map[store.LinkID]uint64{}
	for i, id := range ids {
		clicks[id] = tallies[i].Clicks
	}
	for {
		subjects, err := readSubjects(ctx, s.cfg.Store, ids)
		if err != nil {
			return err
		}
		l := ledger{cfg: s.cfg}
		for i := range subjects {
			if sub := &subjects[i]; sub.row.Version != store.Absent && sub.link.URL == j.url && s.cfg.exemption(&sub.link) == "" {
				edit(&l, sub, clicks[sub.link.ID])
			}
		}
		if err := l.commit(ctx); !store.IsConflict(err) {
			return err
		}
	}
}
