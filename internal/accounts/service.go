// Package accounts knows who is asking: users, service accounts, their tokens
// and their sessions.
package accounts

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"hop/store"
)

// Config is what a Service needs. Now and Log have defaults.
type Config struct {
	Store store.Store
	Now   func() time.Time
	Log   *slog.Logger
}

// Service keeps accounts and their credentials. Each method that takes a
// Caller decides for itself what that caller may do.
type Service struct {
	store     store.Store
	now       func() time.Time
	log       *slog.Logger
	stopWatch func()

	cache atomic.Pointer[cache]
	uses  uses
}

// New returns a Service. It neither reads nor writes the store.
func New(cfg Config) *Service {
	s := &Service{store: cfg.Store, now: cfg.Now, log: cfg.Log}
	if s.now == nil {
		s.now = time.Now
	}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	s.cache.Store(new(cache))
	s.stopWatch = s.store.Watch(func(n store.Notice) {
		if n.Reset || slices.ContainsFunc(n.Kinds, isCached) {
			s.cache.Store(new(cache))
		}
	})
	return s
}

// Close stops watching the store. It is needed only if the store outlives the
// Service, which must not be used afterwards.
func (s *Service) Close() { s.stopWatch() }

// stamp returns the time as it is stored and shown.
func (s *Service) stamp() time.Time { return s.now().UTC().Truncate(time.Second) }

// commit stores the writes that plan returns, and plans again whenever another
// writer came between.
func (s *Service) commit(ctx context.Context, plan func() ([]store.RecordWrite, error)) error {
	for {
		writes, err := plan()
		if err != nil || len(writes) == 0 {
			return err
		}
		if err := s.store.Commit(ctx, store.Change{Records: writes}); !store.IsConflict(err) {
			return err
		}
	}
}
