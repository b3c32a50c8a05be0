// Package notify tells users about events, through the channels they choose.
//
// An event is stored with its cause (package events). dispatch.go moves it into
// the queue of each channel that wants it, where a burst gathers into one
// delivery. worker.go sends deliveries, and message.go words them.
package notify

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"hop/internal/accounts"
	"hop/internal/domains"
	"hop/internal/notify/events"
	"hop/internal/platform/lease"
	"hop/internal/platform/outbound"
	"hop/internal/reports"
	"hop/internal/reports/conversions"
	"hop/internal/visits"
	"hop/store"
)

// Config is what a Service needs.
type Config struct {
	Store       store.Store
	Accounts    *accounts.Service
	Domains     *domains.Service
	Reports     *reports.Service
	Conversions *conversions.Service
	// Visits is nil unless single visits are kept.
	Visits *visits.Service
	Events *events.Outbox
	Now    func() time.Time
	Mail   Mail
	// Network is replaced only by tests.
	Network outbound.Network
	// Disk, if set, returns the free and the total bytes of the store's disk.
	Disk func() (free, total uint64, err error)
	Log  *slog.Logger
}

// Service keeps channels and their deliveries. Each method that takes a Caller
// decides for itself what that caller may do.
type Service struct {
	config Config
	store  store.Store
	events *events.Outbox
	log    *slog.Logger
	// The clients share no connections, so a member's channel cannot use one that an admin's opened.
	public, anywhere *http.Client

	channelCache channelCache
	alerts       alerts
}

// New returns a Service. It touches neither the store nor the network.
func New(c Config) *Service {
	s := &Service{
		config: c, store: c.Store, events: c.Events, log: c.Log,
		public:   newClient(outbound.Guard{Network: c.Network}),
		anywhere: newClient(outbound.Guard{Network: c.Network, Allow: outbound.Anywhere()}),
	}
	c.Accounts.AddRemovalCheck(s.channelIn)
	c.Accounts.EraseWith(s.erase)
	return s
}

func (s *Service) now() time.Time { return s.config.Now().UTC() }

// Run finds and delivers events until ctx ends. Every node runs it.
func (s *Service) Run(ctx context.Context) {
	defer s.public.CloseIdleConnections()
	defer s.anywhere.CloseIdleConnections()
	var jobs sync.WaitGroup
	defer jobs.Wait()
	// Every node runs these two, because no node can hold the lease while the store takes no writes.
	jobs.Go(func() { s.repeat(ctx, time.Second, "store an alert", s.retryAlerts) })
	jobs.Go(func() { s.repeat(ctx, 10*time.Second, "watch the disk", s.watchDisk) })
	lease.Run(ctx, s.store, "notify", s.runWithLease)
}

// runWithLease does the work that only the node with the lease may do.
func (s *Service) runWithLease(ctx context.Context) {
	worker := newDeliveryWorker(s)
	defer worker.close()
	var jobs sync.WaitGroup
	defer jobs.Wait()
	jobs.Go(func() { s.repeat(ctx, 250*time.Millisecond, "deliver notifications", worker.step) })
	jobs.Go(func() { s.repeat(ctx, time.Second, "find expired links", s.findExpired) })
	jobs.Go(func() { s.repeat(ctx, time.Second, "find milestones", s.findMilestones) })
	jobs.Go(func() { s.repeat(ctx, time.Minute, "write summaries", s.summarize) })
	jobs.Go(func() { s.repeat(ctx, time.Minute, "remove the channels of removed accounts", s.removeOrphans) })
	jobs.Go(func() { s.repeat(ctx, time.Second, "queue visits for webhooks", s.queueVisits) })
}

// repeat calls step now and after each pause. It logs the first of a run of failures.
func (s *Service) repeat(ctx context.Context, pause time.Duration, job string, step func(context.Context) error) {
	failing := false
	for {
		err := step(ctx)
		if ctx.Err() != nil {
			return
		}
		wait := pause
		if err != nil {
			wait = min(max(pause, time.Second), time.Minute)
		}
		// A conflict means that another writer came between, and the next step will see its work.
		failed := err != nil && !store.IsConflict(err)
		if failed && !failing {
			s.log.Warn("cannot "+job+"; hop keeps trying", "error", err)
		}
		failing = failed
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

func (s *Service) commit(ctx context.Context, writes ...store.RecordWrite) error {
	if len(writes) == 0 {
		return nil
	}
	return s.store.Commit(ctx, store.Change{Records: writes})
}
