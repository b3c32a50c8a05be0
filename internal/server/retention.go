package server

import (
	"context"
	"time"

	"hop/internal/links/retention"
)

func (a *App) retentionPolicy() retention.Policy {
	s := a.Settings
	return retention.Policy{Expired: s.PurgeExpired.Duration(), Deleted: s.PurgeDeleted.Duration(), Stats: s.KeepStats.Duration()}
}

// applyRetention runs at once, and then at the policy's interval.
func (a *App) applyRetention(ctx context.Context) {
	policy := a.retentionPolicy()
	job := retention.New(retention.Config{
		Policy: policy, Store: a.Store, Links: a.Links, StoreClicks: a.awaitFlushes, Now: a.Now, Log: a.Log,
	})
	run := func() {
		if _, err := job.Run(ctx); err != nil && ctx.Err() == nil {
			a.Log.Warn("the retention settings were not fully applied, and will be tried again", "error", err)
		}
	}
	run()
	every(ctx, policy.Interval(), run)
}

// awaitFlushes stores this node's clicks, and gives any other nodes the time to store theirs.
func (a *App) awaitFlushes(ctx context.Context) error {
	if a.Store.Shared() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(2 * time.Duration(a.Settings.FlushInterval)):
		}
	}
	return a.Clicks.Flush(ctx)
}
