// Package bulk changes many links at once, in jobs that can be followed, cancelled and undone.
//
// A job lists its links when it starts, and then changes them a batch at a time by
// the rules of package links. Each batch is one commit, which also stores the job's progress.
package bulk

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"hop/internal/accounts"
	"hop/internal/links"
	"hop/store"
)

// Config is what a Service needs.
type Config struct {
	Store    store.Store
	Links    *links.Service
	Accounts *accounts.Service
	Now      func() time.Time
	Log      *slog.Logger
}

// Service starts and runs jobs on behalf of a caller, whose rights it checks.
type Service struct {
	store    store.Store
	links    *links.Service
	accounts *accounts.Service
	now      func() time.Time
	log      *slog.Logger

	// turn is held during a batch. Jobs take turns, so together they use at most one core, and a small one ends soon.
	turn chan struct{}
	// lifetime ends the workers.
	lifetime context.Context //nolint:containedctx // a job outlasts the request that starts it
	stop     context.CancelFunc

	mu sync.Mutex
	// workers has a channel for each job that this process works on, which is closed when it stops.
	workers map[JobID]chan struct{}
	working sync.WaitGroup
}

// New returns a Service. It does not touch the store.
func New(c Config) *Service {
	s := &Service{
		store: c.Store, links: c.Links, accounts: c.Accounts, now: c.Now, log: c.Log,
		turn: make(chan struct{}, 1), workers: map[JobID]chan struct{}{},
	}
	s.lifetime, s.stop = context.WithCancel(context.Background())
	return s
}

// Close stops the work on jobs. They stay running in the store, and Run resumes them.
func (s *Service) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.working.Wait()
}
