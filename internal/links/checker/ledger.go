package checker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hop/internal/links/health"
	"hop/internal/notify/events"
	"hop/store"
)

// schedule has an entry for each checkup, in the order in which they are due.
var schedule = store.Table[store.LinkID]{Kind: "checkup-due"}

// scheduleFrom sorts just before the entries of one second.
func scheduleFrom(t time.Time) string { return fmt.Sprintf("%010x", max(t.Unix(), 0)) }

func scheduleEntry(due time.Time, id store.LinkID) store.Row[store.LinkID] {
	return store.Row[store.LinkID]{Key: scheduleFrom(due) + "/" + id.String(), Value: id, Version: store.AnyVersion}
}

// subject is a link with its checkup.
type subject struct {
	link store.Link
	row  store.Row[health.Checkup]
}

// current returns the checkup, which starts afresh if it is about a URL that the link no longer has.
func (s *subject) current() health.Checkup {
	if s.row.Value.Of != health.URLDigest(s.link.URL) {
		return health.Checkup{Checks: s.row.Value.Checks}
	}
	return s.row.Value
}

// readSubjects reads each checkup before its link. A purge erases the checkup,
// so one that this read missed makes any write of a stored checkup conflict.
func readSubjects(ctx context.Context, s store.Store, ids []store.LinkID) ([]subject, error) {
	var subjects []subject
	seen := map[store.LinkID]bool{}
	for _, id := range ids {
		if seen[id] {
			continue
		}
		seen[id] = true
		row, err := health.Checkups.Get(ctx, s, id.String())
		if err != nil {
			return nil, err
		}
		link, err := s.LinkByID(ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			link = store.Link{ID: id, State: store.Purged} // a failover has undone its creation
		} else if err != nil {
			return nil, err
		}
		subjects = append(subjects, subject{link, row})
	}
	return subjects, nil
}

// ledger collects one commit of checkups, with all that follows from them.
type ledger struct {
	cfg    Config
	change store.Change
	news   map[events.Type][]*store.Link
}

// put stores a link's checkup, or removes it if next is nil.
func (l *ledger) put(s *subject, next *health.Checkup) {
	if next != nil {
		next.Of = health.URLDigest(s.link.URL)
	}
	l.change.Records = append(l.change.Records, health.ReplaceCheckup(s.row, next)...)
	stored := s.row.Version != store.Absent
	if stored && next != nil && next.Due.Unix() == s.row.Value.Due.Unix() {
		return
	}
	if stored {
		l.change.Records = append(l.change.Records, schedule.Delete(scheduleEntry(s.row.Value.Due, s.link.ID)))
	}
	if next != nil {
		l.change.Records = append(l.change.Records, schedule.Put(scheduleEntry(next.Due, s.link.ID)))
	}
}

// record stores the result of a check, with its effects on the link and its events.
func (l *ledger) record(s *subject, next health.Checkup, clicks uint64) {
	last := s.current()
	next.Checks, next.Clicks = s.row.Value.Checks+1, clicks
	hasten(&next, &last, &s.link)
	l.put(s, &next)

	// Only a new host quarantines, so that an admin who lifts it is not overruled.
	quarantine := next.Blocked != "" && next.Blocked != last.Blocked && !s.link.Quarantined
	l.cfg.Links.Amend(&l.change, &s.link, next.Health, quarantine)
	if quarantine {
		l.announce(events.LinkChanged, s)
	}
	if next.Alerted && !last.Alerted {
		l.announce(events.DestinationBroken, s)
	}
	if last.Alerted && !next.Alerted {
		l.announce(events.DestinationRecovered, s)
	}
}

func (l *ledger) announce(t events.Type, s *subject) {
	if l.news == nil {
		l.news = map[events.Type][]*store.Link{}
	}
	l.news[t] = append(l.news[t], &s.link)
}

func (l *ledger) commit(ctx context.Context) error {
	for t, about := range l.news {
		l.cfg.Events.Add(ctx, &l.change, t, about...)
	}
	if len(l.change.Records) == 0 {
		return nil
	}
	return l.cfg.Store.Commit(ctx, l.change)
}
