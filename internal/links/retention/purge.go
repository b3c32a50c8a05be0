package retention

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/store"
)

const (
	// batchSize bounds how long a visit of a link with a click limit can wait behind a commit.
	batchSize = 100
	// maxUsedUp bounds the ids that a run keeps in memory. The next run takes the rest.
	maxUsedUp = 1_000_000
)

// purge is the purges of one run. They share their entries in the audit log, and one notification.
type purge struct {
	*Config
	now      time.Time
	trail    links.Trail
	gathered events.Gathered
	count    uint64
}

func (j *Job) purgeLinks(ctx context.Context) (uint64, error) {
	p := &purge{Config: &j.cfg, now: j.cfg.Now(), trail: links.Trail{Cause: "by the retention settings"}, gathered: events.Gathered{}}
	var errs []error
	if age := p.Policy.Deleted; age > 0 {
		errs = append(errs, p.purgeAll(ctx, p.unchangedFor(age, store.AvailabilityDeleted)))
	}
	if age := p.Policy.Expired; age > 0 {
		// This query also finds the links that were used up before they expired.
		expired := p.unchangedFor(age, "")
		expired.Statuses, expired.ExpiresBefore = []store.Status{store.StatusActive}, p.now.Add(-age)
		errs = append(errs, p.purgeAll(ctx, expired), p.purgeUsedUp(ctx))
	}
	if err := errors.Join(append(errs, p.announce(ctx))...); err != nil {
		return p.count, fmt.Errorf("purging old links: %w", err)
	}
	return p.count, nil
}

// unchangedFor returns a query for links that nobody has edited for some time. So
// whoever sets an expiry in the past, by mistake, has the whole time to notice.
func (p *purge) unchangedFor(age time.Duration, availability store.Availability) store.Query {
	before := p.now.Add(-age)
	return store.Query{
		CreatedBefore: before, UpdatedBefore: before, Availability: availability, Now: p.now, Order: store.Oldest, Limit: batchSize,
	}
}

// purgeUsedUp counts a link's time from its last click. A click is spent at once, but reaches the
// statistics later, so a link that was used up a moment ago looks long unused. Such links are
// therefore only noted at first, and are looked at again once their clicks are stored.
func (p *purge) purgeUsedUp(ctx context.Context) error {
	q := p.unchangedFor(p.Policy.Expired, store.AvailabilityUsedUp)
	q.NotClickedSince = q.UpdatedBefore
	var ids []store.LinkID
	for page, err := range store.Pages(ctx, p.Store, q) {
		if err != nil {
			return err
		}
		ids = append(ids, store.IDs(slices.DeleteFunc(page, mustStay))...)
		if len(ids) >= maxUsedUp {
			break
		}
	}
	if len(ids) == 0 {
		return nil
	}
	if err := p.StoreClicks(ctx); err != nil {
		return fmt.Errorf("storing the latest clicks: %w", err)
	}
	for part := range slices.Chunk(ids, batchSize) {
		var err error
		if q.IDs, err = p.withoutRecentBots(ctx, part, q.NotClickedSince); err != nil {
			return fmt.Errorf("looking for recent visits: %w", err)
		}
		if err := p.purgeAll(ctx, q); err != nil {
			return err
		}
	}
	return nil
}

// withoutRecentBots leaves out the links that a bot has visited since a time. A visitor who
// presses a link's button spends a click, even if hop takes them for a bot.
func (p *purge) withoutRecentBots(ctx context.Context, ids []store.LinkID, since time.Time) ([]store.LinkID, error) {
	tallies, err := p.Store.Tallies(ctx, ids)
	if err != nil {
		return nil, err
	}
	quiet := []store.LinkID{} // nil would stand for every link
	for i, id := range ids {
		visited := false
		if tallies[i].Bots > 0 {
			recent := store.RollupRange{Link: id, Tier: store.Quarter, From: store.Quarter.Slot(since), To: math.MaxInt32}
			err := p.Store.Rollups(ctx, recent, func(store.Bucket) error {
				visited = true
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
		if !visited {
			quiet = append(quiet, id)
		}
	}
	return quiet, nil
}

// mustStay reports whether a link is evidence of abuse, or still leads somewhere.
func mustStay(l store.Link) bool {
	return l.Quarantined || l.FallbackURL != "" && l.State != store.Deleted
}

func (p *purge) purgeAll(ctx context.Context, q store.Query) error {
	for page, err := range store.Pages(ctx, p.Store, q) {
		if err != nil {
			return err
		}
		began := time.Now()
		// After a conflict, which means that someone has just edited a link, the next run takes the batch.
		if err := p.purgeBatch(ctx, slices.DeleteFunc(page, mustStay)); err != nil && !store.IsConflict(err) {
			return err
		}
		// Resting for as long as the batch took leaves the store to visitors for half of the time.
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Since(began)):
		}
	}
	return nil
}

func (p *purge) purgeBatch(ctx context.Context, due []store.Link) error {
	batch := p.Links.NewBatch(access.Local(), p.trail)
	var count uint64
	for i := range due {
		_, err := p.Store.Record(ctx, links.ReportKind, due[i].ID.String())
		if err == nil {
			continue // a visitor's report awaits review
		}
		if !errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("looking for reports of link %s: %w", due[i].ID, err)
		}
		if err := batch.Purge(ctx, &due[i]); err != nil {
			return err
		}
		count++
	}
	if count == 0 {
		return nil
	}
	happened := batch.TakeEvents()
	if err := batch.Commit(ctx); err != nil {
		return err
	}
	p.trail = batch.Trail()
	p.gathered.Merge(happened)
	p.count += count
	return nil
}

// announceTimeout is short, because a job must end soon after its node loses the lease.
const announceTimeout = 3 * time.Second

// announce stores the run's one event, even if the run was interrupted.
func (p *purge) announce(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), announceTimeout)
	defer cancel()
	batch := p.Links.NewBatch(access.Local(), links.Trail{})
	batch.Announce(p.gathered)
	return batch.Commit(ctx)
}
