package segment

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hop/store"
)

// Index is a back end's segments, as their upkeep needs them.
type Index interface {
	// Backlogs returns the backlog of every span, in order.
	Backlogs(ctx context.Context) ([]Backlog, error)
	// Build stores a segment for what Cut gives of a span, and returns that part.
	// It is false if it built nothing.
	Build(ctx context.Context, span Span) (Span, bool, error)
}

// spansPerRound bounds how long the tail waits while other segments are built again.
const spansPerRound = 16

// Update builds what is due. Between two segments it calls rest, with the time that
// the first one took. It reports whether more may be due at once.
func Update(ctx context.Context, index Index, size int, rest func(worked time.Duration)) (more bool, err error) {
	backlogs, err := index.Backlogs(ctx)
	if err != nil {
		return false, fmt.Errorf("finding the changed links: %w", err)
	}
	due := Due(backlogs, size)
	for _, span := range due[:min(len(due), spansPerRound)] {
		// One damaged link must not hold up the other spans.
		err = errors.Join(err, buildSpan(ctx, index, span, rest))
	}
	return len(due) > spansPerRound && err == nil, err
}

func buildSpan(ctx context.Context, index Index, span Span, rest func(time.Duration)) error {
	for {
		start := time.Now()
		built, ok, err := index.Build(ctx, span)
		if err != nil {
			return fmt.Errorf("indexing the links from %s: %w", span.First, err)
		}
		if !ok {
			return nil
		}
		rest(time.Since(start))
		if built.Last == span.Last {
			return nil
		}
		span = Span{First: built.Last + 1, Last: span.Last}
	}
}

const (
	// gatherTime lets changes gather between two rounds.
	gatherTime = time.Second
	retryTime  = 30 * time.Second
)

// Maintain keeps an index up to date until ctx ends. It starts a round when watch, which is
// the store's Watch, reports links. It rests for as long as it works, and passes its errors to failed.
func Maintain(ctx context.Context, index Index, size int, watch func(func(store.Notice)) (stop func()), failed func(error)) {
	changed := make(chan struct{}, 1)
	stop := watch(func(n store.Notice) {
		if len(n.Links) > 0 || n.Reset {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	})
	defer stop()
	sleep := func(d time.Duration) {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	// The first wait keeps the work away from the start of a server, and from short commands.
	sleep(gatherTime)
	for ctx.Err() == nil {
		more, err := Update(ctx, index, size, sleep)
		switch {
		case more || ctx.Err() != nil:
		case err != nil:
			failed(err)
			sleep(retryTime)
		default:
			select {
			case <-ctx.Done():
			case <-changed:
				sleep(gatherTime)
			}
		}
	}
}
