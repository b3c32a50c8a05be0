package accounts

import (
	"context"
	"maps"
	"sync"
	"time"

	"hop/store"
)

const (
	saveInterval = time.Minute
	saveTimeout  = 5 * time.Second
)

// uses holds the last use of each credential until it is saved, so that a
// request never waits for a write.
type uses struct {
	mu   sync.Mutex
	last map[store.RecordKey]time.Time
}

func (u *uses) note(key store.RecordKey, at time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.last == nil {
		u.last = map[store.RecordKey]time.Time{}
	}
	u.last[key] = at
}

// latest returns a credential's last use, saved or not, or nil if there was none.
func (u *uses) latest(kind store.Kind, row store.Row[credential]) *time.Time {
	u.mu.Lock()
	defer u.mu.Unlock()
	at := u.last[store.RecordKey{Kind: kind, Key: row.Key}]
	if at.Before(row.Value.LastUsedAt) {
		at = row.Value.LastUsedAt
	}
	if at.IsZero() {
		return nil
	}
	return &at
}

// Run saves the last use of tokens and sessions and the counts of failed sign-ins
// each minute, and once more when ctx ends. The store must stay open until it returns.
func (s *Service) Run(ctx context.Context) {
	ticker := time.NewTicker(saveInterval)
	defer ticker.Stop()
	for running := true; running; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			running = false
		}
		saveCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
		if err := s.saveUses(saveCtx); err != nil {
			s.log.Warn("cannot record when tokens and sessions were last used", "error", err)
		}
		cancel()
		begunBy := s.now()
		if running {
			begunBy = begunBy.Add(-failurePeriod)
		}
		s.summarizeFailures(ctx, begunBy)
	}
}

func (s *Service) saveUses(ctx context.Context) error {
	s.uses.mu.Lock()
	pending := maps.Clone(s.uses.last)
	s.uses.mu.Unlock()

	err := s.commit(ctx, func() (writes []store.RecordWrite, _ error) {
		for key, at := range pending {
			table := store.Table[credential]{Kind: key.Kind}
			row, err := table.Get(ctx, s.store, key.Key)
			if err != nil {
				return nil, err
			}
			if row.Version != store.Absent && at.After(row.Value.LastUsedAt) {
				row.Value.LastUsedAt = at
				writes = append(writes, table.Put(row))
			}
		}
		return writes, nil
	})
	if err != nil {
		return err
	}
	s.uses.mu.Lock()
	defer s.uses.mu.Unlock()
	maps.DeleteFunc(s.uses.last, func(key store.RecordKey, at time.Time) bool { return at.Equal(pending[key]) })
	return nil
}
