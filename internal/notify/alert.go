package notify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"hop/internal/events"
	"hop/store"
)

// lowDisk is the free space below which a disk is low, if that is also less than a quarter of it.
const lowDisk = 1 << 30

// alerts are the troubles of the installation itself, on their way to admins'
// channels. They wait in memory, as the trouble may be that nothing can be stored.
type alerts struct {
	mu      sync.Mutex
	waiting map[events.Type]*alert
	// sent has the last day on which a lane was told without the store.
	sent map[lane]string
}

type alert struct {
	detail string
	at     time.Time
	// serial keeps its deliveries' ids the same from one try to the next.
	serial string
	retry  time.Time
}

// BackupFailed tells admins that a backup failed, at most once a day. It does not wait.
func (s *Service) BackupFailed(cause error) {
	s.raise(events.BackupFailed, clip(cause.Error(), 500))
}

func (s *Service) watchDisk(ctx context.Context) error {
	if !s.events.Wants(ctx, events.DiskLow) {
		return nil
	}
	if err := s.store.Ready(ctx); errors.Is(err, store.ErrDiskFull) {
		s.raise(events.DiskLow, fmt.Sprintf("Nothing can be stored, though redirects go on: %s.", clip(err.Error(), 500)))
		return nil
	}
	if s.config.Disk == nil {
		return nil
	}
	free, total, err := s.config.Disk()
	if err == nil && free < min(total/4, lowDisk) {
		s.raise(events.DiskLow, fmt.Sprintf("%s of %s is free. When the disk is full, redirects go on but nothing can be stored.",
			humanize.IBytes(free), humanize.IBytes(total)))
	}
	return err
}

func (s *Service) raise(t events.Type, detail string) {
	a, now := &s.alerts, s.now()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.waiting == nil {
		a.waiting, a.sent = map[events.Type]*alert{}, map[lane]string{}
	}
	if old := a.waiting[t]; old == nil || day(old.at) != day(now) {
		a.waiting[t] = &alert{detail: detail, at: now, serial: serialOf(newDelivery("", t, now).Key)}
	}
}

func day(t time.Time) string { return t.Format(time.DateOnly) }

// sendAlerts tries each waiting alert, and again a minute later until every channel has it.
func (s *Service) sendAlerts(ctx context.Context) error {
	s.alerts.mu.Lock()
	waiting := maps.Clone(s.alerts.waiting)
	s.alerts.mu.Unlock()
	var errs []error
	for t, a := range waiting {
		if s.now().Before(a.retry) {
			continue
		}
		a.retry = s.now().Add(time.Minute)
		listeners, err := s.subscribers(ctx, t)
		var telling errgroup.Group
		for _, l := range listeners {
			telling.Go(func() error { return s.tell(ctx, &l, t, a) })
		}
		if err = errors.Join(err, telling.Wait()); err != nil {
			errs = append(errs, err)
			continue
		}
		s.alerts.mu.Lock()
		if s.alerts.waiting[t] == a {
			delete(s.alerts.waiting, t)
		}
		s.alerts.mu.Unlock()
	}
	return errors.Join(errs...)
}

// tell queues an alert for a channel, unless it had one of the type that day.
// If the store takes no writes, it sends the alert itself.
func (s *Service) tell(ctx context.Context, l *listener, t events.Type, a *alert) error {
	to, key := lane{l.id, t}, fmt.Sprintf("%s/%s/%s", t, l.id, day(a.at))
	s.alerts.mu.Lock()
	sent := s.alerts.sent[to] == day(a.at)
	s.alerts.mu.Unlock()
	if told, err := onceTable.Get(ctx, s.store, key); err != nil || sent || told.Version != store.Absent {
		return err
	}
	now := s.now()
	row := store.Row[delivery]{Key: l.id + "-" + a.serial, Value: delivery{Type: t, CreatedAt: a.at, Due: now, Detail: a.detail, Sealed: true}}
	saving, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	err := s.commit(saving, once(key, now.Add(48*time.Hour)), queueTable.Put(row))
	switch {
	case err == nil || store.IsConflict(err):
		return nil
	case l.Kind == Inbox || l.awake(now).After(now):
		return err
	}
	m, err := s.compose(ctx, l, row, 0)
	if err == nil {
		err = s.send(ctx, l, m)
	}
	if err != nil {
		return fmt.Errorf("the channel %s: %w", l.id, err)
	}
	s.alerts.mu.Lock()
	defer s.alerts.mu.Unlock()
	s.alerts.sent[to] = day(a.at)
	return nil
}
