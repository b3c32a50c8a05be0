package pgstore

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"hop/store"
	"hop/store/internal/segment"
)

// A search with few candidates in the search index gives their ids to SQL. With more than
// maxIDs of them, matches are so common that SQL soon fills a page by itself.
const defaultMaxIDs = 40_000

// needsSearchIndex reports whether no index of PostgreSQL's is sure to fill a page soon.
func (q *search) needsSearchIndex() bool {
	var unused arguments
	unindexed := len(q.Substrings())+len(q.valueFilters(&unused)) > 0
	// The ranking of all links may have to be walked far to meet both a scope and another filter.
	combined := q.Order == store.MostClicked && q.Scope != nil && (q.Owner != "" || q.Domain != nil || len(q.Statuses) > 0)
	return q.mayUseSearchIndex() && (unindexed || combined)
}

func (q *search) mayUseSearchIndex() bool { return q.IDs == nil && q.URL == "" }

// among returns the search for only some links.
func (q *search) among(ids []store.LinkID) *search {
	narrowed := *q
	narrowed.IDs = append([]store.LinkID{}, ids...) // nil would stand for all links
	return &narrowed
}

// allCandidates returns the candidates that follow the query's cursor, or errTooManyCandidates.
func (q *search) allCandidates(ctx context.Context, conn *pgx.Conn) (all []segment.Candidate, err error) {
	err = q.eachSpan(ctx, conn, segment.NewFilter(&q.Query, false), func(found []segment.Candidate) error {
		all = append(all, found...)
		if len(all) > q.maxIDs {
			return errTooManyCandidates
		}
		return nil
	})
	return all, err
}

// narrowToCandidates sets IDs to the candidates of the search index, if that helps.
func (q *search) narrowToCandidates(ctx context.Context, conn *pgx.Conn) error {
	if !q.needsSearchIndex() {
		return nil
	}
	err := inSnapshot(ctx, conn, func() error {
		all, err := q.allCandidates(ctx, conn)
		if err == nil {
			q.IDs = idsOf(all)
		}
		return err
	})
	if errors.Is(err, errTooManyCandidates) {
		return nil
	}
	return err
}

func idsOf(candidates []segment.Candidate) []store.LinkID {
	ids := make([]store.LinkID, len(candidates))
	for i, c := range candidates {
		ids[i] = c.ID
	}
	return ids
}

// talliesOf returns the clicks and the spent clicks of the candidates that have any.
func talliesOf(ctx context.Context, conn *pgx.Conn, candidates []segment.Candidate) (map[store.LinkID]store.Tally, error) {
	tallies := map[store.LinkID]store.Tally{}
	if len(candidates) == 0 {
		return tallies, nil
	}
	var link int64
	var clicks, spent uint64
	err := each(ctx, conn, `select link, clicks, spent from hop.tallies where link = any ($1)`,
		[]any{bigints(idsOf(candidates))}, []any{&link, &clicks, &spent}, func() error {
			tallies[store.LinkID(link)] = store.Tally{Clicks: clicks, Spent: spent}
			return nil
		})
	return tallies, err
}

var errPageFull = errors.New("the page is full")

// trial gives SQL the candidates of a page in order, a few at a time.
type trial struct {
	// rest is the search for the links after those that were tried.
	rest    search
	fn      func(*candidate) (more bool)
	waiting []store.Cursor
	tried   int
}

// try passes on the matches among the waiting candidates, for as long as there are more than keep.
// The more have been tried in vain, the more it tries at once.
func (t *trial) try(ctx context.Context, conn *pgx.Conn, keep int) error {
	for len(t.waiting) > keep {
		next := t.waiting[:min(len(t.waiting), 2*t.rest.Limit+t.tried)]
		ids := make([]store.LinkID, len(next))
		for i, at := range next {
			ids[i] = at.ID
		}
		more := true
		err := t.rest.among(ids).eachMatch(ctx, conn, func(c *candidate) bool {
			more = t.fn(c)
			return more
		})
		if err != nil {
			return err
		}
		if !more {
			return errPageFull
		}
		t.rest.After, t.waiting = next[len(next)-1], t.waiting[len(next):]
		t.tried += len(next)
	}
	return nil
}

// eachIndexedMatch is eachMatch with the help of the search index.
func (q *search) eachIndexedMatch(ctx context.Context, conn *pgx.Conn, fn func(*candidate) (more bool)) (err error) {
	t := &trial{rest: *q, fn: fn}
	if q.Order == store.MostClicked {
		t.waiting, err = q.rankByClicks(ctx, conn)
	} else {
		err = q.tryByDate(ctx, conn, t)
	}
	if err == nil {
		err = t.try(ctx, conn, 0)
	}
	switch {
	case errors.Is(err, errTooManyCandidates):
		return t.rest.eachMatch(ctx, conn, fn)
	case errors.Is(err, errPageFull):
		return nil
	}
	return err
}

// tryByDate tries the candidates as their segments are read, and may leave the last few waiting.
func (q *search) tryByDate(ctx context.Context, conn *pgx.Conn, t *trial) error {
	return q.eachSpan(ctx, conn, segment.NewFilter(&q.Query, false), func(found []segment.Candidate) error {
		if q.Order == store.Newest {
			slices.Reverse(found)
		}
		for _, c := range found {
			if at := (store.Cursor{ID: c.ID}); q.Order.Follows(at, q.After) {
				t.waiting = append(t.waiting, at)
			}
		}
		if err := t.try(ctx, conn, q.Limit+t.tried); err != nil {
			return err
		}
		if t.tried > q.maxIDs {
			return errTooManyCandidates
		}
		return nil
	})
}

// rankByClicks returns the candidates that follow the query's cursor, in order.
func (q *search) rankByClicks(ctx context.Context, conn *pgx.Conn) ([]store.Cursor, error) {
	all, err := q.allCandidates(ctx, conn)
	if err != nil {
		return nil, err
	}
	tallies, err := talliesOf(ctx, conn, all)
	var ranked []store.Cursor
	for _, c := range all {
		tally := tallies[c.ID]
		if at := (store.Cursor{ID: c.ID, Clicks: tally.Clicks}); c.AllowsSpent(&q.Query, tally.Spent) && q.Order.Follows(at, q.After) {
			ranked = append(ranked, at)
		}
	}
	slices.SortFunc(ranked, q.Order.Compare)
	return ranked, err
}

// countIndexed counts with the search index, or fails with errTooManyCandidates.
func (q *search) countIndexed(ctx context.Context, conn *pgx.Conn) (n uint64, err error) {
	var unsure []store.LinkID
	var limited []segment.Candidate
	err = q.eachSpan(ctx, conn, segment.NewFilter(&q.Query, true), func(found []segment.Candidate) error {
		for _, c := range found {
			switch {
			case !c.Sure || !q.NotClickedSince.IsZero():
				unsure = append(unsure, c.ID)
			case c.MaxClicks > 0:
				limited = append(limited, c)
			default:
				n++
			}
		}
		if len(unsure) > 2*q.maxIDs || len(limited) > 4*q.maxIDs {
			return errTooManyCandidates
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	tallies, err := talliesOf(ctx, conn, limited)
	if err != nil {
		return 0, err
	}
	for _, c := range limited {
		if c.AllowsSpent(&q.Query, tallies[c.ID].Spent) {
			n++
		}
	}
	others, err := q.among(unsure).count(ctx, conn)
	return n + others, err
}
