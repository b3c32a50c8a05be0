package checker

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"hop/internal/links/health"
	"hop/store"
)

const (
	// batch is how many links are read and written at a time.
	batch = 250
	// tick is how often an idle shift looks at the schedule and at the links that have changed.
	tick = 500 * time.Millisecond
	// rewindInterval is how often the schedule is read from its start, for what a failure left behind.
	rewindInterval = time.Minute
	// troublePause follows a failure of the store.
	troublePause = 5 * time.Second
	// maxNoticed bounds the changed links that are remembered. Past it, all links are surveyed.
	maxNoticed = 100_000
)

// shift is one spell of being the node that checks.
//
// It learns of links in three ways. It surveys them all once, since they may
// have changed while nobody watched. It watches the store from then on. And it
// reads the schedule for those that are due.
type shift struct {
	cfg     Config
	log     *slog.Logger
	fetcher *fetcher
	queue   *queue
	pace    *pace
	// desk lets few jobs at a time use the store, whose connections redirects need too.
	desk    lock
	working sync.WaitGroup

	mu      sync.Mutex
	noticed map[store.LinkID]struct{}
	// unsure means that changes were missed, so that another survey is needed.
	unsure bool

	// survey is how far the survey has come, or nil if none is under way.
	survey *store.Cursor
	// passed is the last entry of the schedule that has been seen to.
	passed  string
	rewound time.Time
}

func newShift(c Config) *shift {
	desk, p := make(lock, 2), newPace(c.Clicks)
	return &shift{
		cfg: c, log: c.Log, fetcher: newFetcher(c, desk, p), queue: newQueue(), pace: p, desk: desk,
		noticed: map[store.LinkID]struct{}{}, unsure: true,
	}
}

func (s *shift) now() time.Time { return s.cfg.Now().UTC().Truncate(time.Second) }

func (s *shift) run(ctx context.Context, scheduled bool) {
	defer s.working.Wait()
	steps := []step{s.grantWishes}
	if scheduled {
		defer s.cfg.Store.Watch(s.watch)()
		steps = append(steps, s.reviewNoticed, s.reviewDue, s.reviewAll)
	}
	var rested time.Time
	for failing := false; ; {
		s.pace.measure()
		var err error
		wait := tick
		if began := time.Now(); began.Before(rested) {
			_, err = takeSteps(ctx, steps[:1]) // a person waits for these
		} else {
			var more bool
			if more, err = takeSteps(ctx, steps); more {
				rest := s.pace.stretch(min(idleShare*time.Since(began)+time.Millisecond, tick))
				rested, wait = time.Now().Add(rest), min(rest, tick)
			}
		}
		if err != nil {
			if wait = troublePause; !failing && ctx.Err() == nil {
				s.log.Warn("destinations are not checked until the store works again", "error", err)
			}
		}
		if failing = err != nil; sleep(ctx, wait) != nil {
			return
		}
	}
}

// step does up to a batch of one kind of work, and reports whether more is waiting.
type step func(context.Context) (more bool, err error)

func takeSteps(ctx context.Context, steps []step) (anyMore bool, errs error) {
	for _, step := range steps {
		more, err := step(ctx)
		if store.IsConflict(err) {
			more, err = true, nil // the step has not moved on, and reads again
		}
		anyMore, errs = anyMore || more, errors.Join(errs, err)
	}
	return anyMore, errs
}

func (s *shift) watch(n store.Notice) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsure = s.unsure || n.Reset
	for _, l := range n.Links {
		s.noticeLocked(l.ID)
	}
}

func (s *shift) notice(ids []store.LinkID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		s.noticeLocked(id)
	}
}

func (s *shift) noticeLocked(id store.LinkID) {
	if len(s.noticed) < maxNoticed {
		s.noticed[id] = struct{}{}
	} else {
		s.unsure = true
	}
}

func (s *shift) reviewNoticed(ctx context.Context) (more bool, err error) {
	var ids []store.LinkID
	s.mu.Lock()
	for id := range s.noticed {
		delete(s.noticed, id)
		if ids = append(ids, id); len(ids) == batch {
			break
		}
	}
	s.mu.Unlock()
	slices.Sort(ids)
	subjects, err := readSubjects(ctx, s.cfg.Store, ids)
	if err == nil {
		err = s.review(ctx, subjects, nil)
	}
	if err != nil {
		s.notice(ids)
	}
	return len(ids) == batch, err
}

// reviewAll takes one step of the survey, which starts with the newest links.
func (s *shift) reviewAll(ctx context.Context) (more bool, err error) {
	s.mu.Lock()
	if s.survey == nil && s.unsure {
		s.survey, s.unsure = new(store.Cursor), false
	}
	s.mu.Unlock()
	if s.survey == nil {
		return false, nil
	}
	page, err := s.cfg.Store.Links(ctx, store.Query{Statuses: []store.Status{store.StatusActive, store.StatusQuarantined}, After: *s.survey, Limit: batch})
	if err != nil {
		return false, err
	}
	rows, err := health.CheckupsOf(ctx, s.cfg.Store, page.Links)
	if err != nil {
		return false, err
	}
	var subjects []subject
	for i := range page.Links {
		subjects = append(subjects, subject{page.Links[i], rows[i]})
	}
	if err := s.review(ctx, subjects, nil); err != nil {
		return false, err
	}
	if s.survey = &page.Next; page.Next == (store.Cursor{}) {
		s.survey = nil
	}
	return s.survey != nil, nil
}

func (s *shift) reviewDue(ctx context.Context) (more bool, err error) {
	limit := min(s.queue.room(), batch)
	if limit <= 0 {
		return false, nil
	}
	entries, err := schedule.List(ctx, s.cfg.Store, store.RecordRange{After: s.passed, Limit: limit})
	if err != nil {
		return false, err
	}
	end := scheduleFrom(s.now().Add(time.Second))
	entries = slices.DeleteFunc(entries, func(e store.Row[store.LinkID]) bool { return e.Key >= end })
	if len(entries) == 0 {
		if now := s.now(); now.Sub(s.rewound).Abs() >= rewindInterval {
			s.passed, s.rewound = "", now
		}
		return false, nil
	}
	ids := make([]store.LinkID, len(entries))
	for i, e := range entries {
		ids[i] = e.Value
	}
	subjects, err := readSubjects(ctx, s.cfg.Store, ids)
	if err != nil {
		return false, err
	}
	// A purge leaves its link's entry behind, which holds only the id.
	live := map[string]bool{}
	for _, sub := range subjects {
		live[scheduleEntry(sub.row.Value.Due, sub.link.ID).Key] = true
	}
	var strays []store.RecordWrite
	for _, e := range entries {
		if !live[e.Key] {
			e.Version = store.AnyVersion
			strays = append(strays, schedule.Delete(e))
		}
	}
	if err := s.review(ctx, subjects, strays); err != nil {
		return false, err
	}
	s.passed = entries[len(entries)-1].Key
	return len(entries) == limit, nil
}

// review brings links and their checkups in line with each other, and starts
// the checks that are due. It commits some other writes along with that.
func (s *shift) review(ctx context.Context, subjects []subject, also []store.RecordWrite) error {
	l := ledger{cfg: s.cfg, change: store.Change{Records: also}}
	now := s.now()
	var jobs []*job
	for i := range subjects {
		sub := &subjects[i]
		checkup, stored := sub.current(), sub.row.Version != store.Absent
		if s.cfg.exemption(&sub.link) != "" {
			if stored {
				l.put(sub, nil)
			}
			continue
		}
		if checkup.Health != nil {
			s.cfg.Links.Amend(&l.change, &sub.link, checkup.Health, false)
		}
		if checkup.Due.After(now) {
			continue
		}
		j, later := s.queue.admit(&sub.link, now)
		if j != nil {
			jobs = append(jobs, j)
		}
		if later.Equal(now) {
			s.passed = min(s.passed, scheduleFrom(now))
		}
		if later.After(now) {
			checkup.Due = later
			l.put(sub, &checkup)
		} else if checkup.Due.IsZero() {
			checkup.Due = now
			l.put(sub, &checkup)
		}
	}
	return s.start(ctx, &l, jobs)
}

// grantWishes starts the checks that were asked for.
func (s *shift) grantWishes(ctx context.Context) (more bool, err error) {
	rows, err := wishes.List(ctx, s.cfg.Store, store.RecordRange{Limit: batch})
	if err != nil {
		return false, err
	}
	ids := make([]store.LinkID, len(rows))
	for i, row := range rows {
		if err := ids[i].UnmarshalText([]byte(row.Key)); err != nil {
			return false, err
		}
	}
	subjects, err := readSubjects(ctx, s.cfg.Store, ids)
	if err != nil {
		return false, err
	}
	l := ledger{cfg: s.cfg}
	var jobs []*job
	for i := range subjects {
		sub := &subjects[i]
		if s.cfg.exemption(&sub.link) != "" {
			l.change.Records = append(l.change.Records, wishes.Delete(rows[i]))
		} else if j := s.queue.admitWish(&sub.link); j != nil {
			j.wished, jobs = rows[i], append(jobs, j)
			if sub.row.Version == store.Absent {
				// Not due, or the schedule would fetch it as well.
				l.put(sub, &health.Checkup{Due: s.now().Add(rewindInterval)})
			}
		}
	}
	return false, s.start(ctx, &l, jobs)
}

// start runs jobs once the checkups into which they will write are stored.
func (s *shift) start(ctx context.Context, l *ledger, jobs []*job) error {
	err := l.commit(ctx)
	if err == nil && len(jobs) > 0 {
		err = s.cfg.Store.Ready(ctx) // or else sites would be asked again and again for nothing
	}
	for _, j := range jobs {
		if err != nil {
			s.queue.remove(j)
		} else {
			s.working.Go(func() { s.work(ctx, j) })
		}
	}
	return err
}
