// Package conversions keeps what clicks led to: the sign-ups, sales and refunds that a
// destination reports with a click id. It sums them for reports, and decides A/B tests by them.
package conversions

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"hop/analytics"
	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/internal/platform/clickid"
	"hop/internal/ratelimit"
	"hop/store"
)

// DefaultWindow is how long after a click a conversion is accepted, unless Config says otherwise.
const DefaultWindow = 90 * 24 * time.Hour

// Config is what a Service needs.
type Config struct {
	Store   store.Store
	Links   *links.Service
	Clicks  *analytics.Aggregator
	Limiter *ratelimit.Limiter
	// Events may be nil.
	Events *events.Outbox
	Window time.Duration
	Now    func() time.Time
	Log    *slog.Logger
}

// Service stores and reads conversions on behalf of a caller, whose rights it checks.
type Service struct {
	store   store.Store
	links   *links.Service
	clicks  *analytics.Aggregator
	limiter *ratelimit.Limiter
	events  *events.Outbox
	window  time.Duration
	now     func() time.Time
	log     *slog.Logger
	key     *clickid.Key

	// flushing admits one Flush at a time.
	flushing sync.Mutex
	mu       sync.Mutex
	// unflushed holds the visitors of A/B tests that may not be stored yet. Storing one twice does no harm.
	unflushed map[store.LinkID]map[arm]*store.Sketch
	// beingStored is what unflushed held when the running Flush began.
	beingStored map[store.LinkID]map[arm]*store.Sketch
}

// New returns a Service, and makes the link service tell it of edits and purges.
func New(ctx context.Context, c Config) (*Service, error) {
	// Every store and backup has this secret already, so a click id outlasts a restore of any of them.
	secret, err := store.Secret(ctx, c.Store, "visitor")
	if err != nil {
		return nil, fmt.Errorf("reading the key of click ids: %w", err)
	}
	s := &Service{
		store: c.Store, links: c.Links, clicks: c.Clicks, limiter: c.Limiter, events: c.Events,
		window: cmp.Or(c.Window, DefaultWindow), now: c.Now, log: c.Log, key: clickid.NewKey(secret),
		unflushed: map[store.LinkID]map[arm]*store.Sketch{},
	}
	c.Links.Attach(links.Attachment{Editing: restartExperiment, Purging: s.notePurge, Purged: s.finishPurges})
	return s, nil
}

// Run stores the visitors of A/B tests after each interval, and finishes any purge that a crash cut short.
func (s *Service) Run(ctx context.Context, interval time.Duration) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		if err := s.Flush(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("the visitors of A/B tests were not stored", "error", err)
		}
		s.finishPurges(ctx)
	}
}

// Key returns the key of click ids.
func (s *Service) Key() *clickid.Key { return s.key }
