// Package retention purges links some time after they end, and drops old statistics.
package retention

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"hop/internal/links"
	"hop/internal/platform/duration"
	"hop/store"
)

// Policy says how long things are kept. 0 is for ever.
type Policy struct {
	// Expired is for links that have expired or are used up, and Deleted for deleted ones.
	Expired, Deleted time.Duration
	// Stats is for statistics by time. All-time totals stay.
	Stats time.Duration
}

// Interval returns the time between runs.
func (p Policy) Interval() time.Duration {
	interval := 10 * time.Minute
	for _, age := range []time.Duration{p.Expired, p.Deleted} {
		if age > 0 {
			interval = min(interval, max(age/4, time.Second))
		}
	}
	return interval
}

// PurgesAfter returns how long a link is kept in the state that it has now, or 0 if it is not due to be purged.
func (p Policy) PurgesAfter(l *links.Link) time.Duration {
	switch l.Availability {
	case store.AvailabilityDeleted:
		return p.Deleted
	case store.AvailabilityExpired, store.AvailabilityUsedUp:
		if l.FallbackURL == nil {
			return p.Expired
		}
	default:
	}
	return 0
}

// Config is what a Job needs.
type Config struct {
	Policy Policy
	Store  store.Store
	Links  *links.Service
	// StoreClicks returns once the clicks that any node has counted so far are in the store.
	StoreClicks func(context.Context) error
	Now         func() time.Time
	Log         *slog.Logger
}

// Job applies a policy. It is not safe for concurrent use, and one node of a shared store should run it.
type Job struct {
	cfg Config
	// droppedBefore is the day before which statistics are known to be gone.
	droppedBefore store.Slot
	// garbage counts the links and buckets that were removed since compactedAt.
	garbage     uint64
	compactedAt time.Time
}

// New returns a Job.
func New(c Config) *Job { return &Job{cfg: c} }

// Result counts what a run removed.
type Result struct {
	Links   uint64
	Buckets uint64
}

// Run removes all that is due. What an error or the end of ctx leaves behind is found by the next run.
func (j *Job) Run(ctx context.Context) (Result, error) {
	purged, purgeErr := j.purgeLinks(ctx)
	dropped, dropErr := j.dropStatistics(ctx)
	if purged+dropped > 0 {
		j.cfg.Log.Info("applied the retention settings", "purged_links", purged, "dropped_buckets", dropped)
	}
	j.garbage += purged + dropped
	return Result{Links: purged, Buckets: dropped}, errors.Join(purgeErr, dropErr, j.compact(ctx))
}

func (j *Job) dropStatistics(ctx context.Context) (uint64, error) {
	before := j.cfg.Now().Add(-j.cfg.Policy.Stats)
	if j.cfg.Policy.Stats == 0 || store.Day.Slot(before) <= j.droppedBefore {
		return 0, nil
	}
	dropped, err := store.DropRollups(ctx, j.cfg.Store, before)
	if err != nil {
		return dropped, fmt.Errorf("dropping old statistics: %w", err)
	}
	j.droppedBefore = store.Day.Slot(before)
	return dropped, nil
}

// A compaction rewrites much of the store, so it waits for enough garbage, and is done once a day at most.
const (
	minGarbage      = 1000
	compactInterval = duration.Day
)

func (j *Job) compact(ctx context.Context) error {
	now := j.cfg.Now()
	if j.garbage < minGarbage || now.Sub(j.compactedAt) < compactInterval {
		return nil
	}
	j.garbage, j.compactedAt = 0, now
	return store.Compact(ctx, j.cfg.Store)
}
