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

// needsSearchIndex reports whether a page has a filter for which PostgreSQL has no index.
func (q *search) needsSearchIndex() bool {
	var unused arguments
	return q.mayUseSearchIndex() && len(q.Substrings())+len(q.valueFilters(&unused)) > 0
}

func (q *search) mayUseSearchIndex() bool { return q.IDs == nil && q.URL == "" }

// among returns the search for only some links.
func (q *search) among(ids []store.LinkID) *search {
	narrowed := *q
	narrowed.IDs = append([]store.LinkID{}, ids...) // nil would stand for all links
	return &narrowed
}

// narrowToCandidates sets IDs to the candidates of the search index, if that helps.
func (q *search) narrowToCandidates(ctx context.Context, conn *pgx.Conn) error {
	if !q.needsSearchIndex() {
		return nil
	}
	ids := []store.LinkID{}
	err := inSnapshot(ctx, conn, func() error {
		return q.eachSpan(ctx, conn, segment.NewFilter(&q.Query, false), func(found []segment.Candidate) error {
			for _, c := range found {
				ids = append(ids, c.ID)
			}
			if len(ids) > q.maxIDs {
				return errTooManyCandidates
			}
			return nil
		})
	})
	if errors.Is(err, errTooManyCandidates) {
		return nil
	}
	q.IDs = ids
	return err
}

var errPageFull = errors.New("the page is full")

// eachIndexedMatch is eachMatch with the help of the search index.
func (q *search) eachIndexedMatch(ctx context.Context, conn *pgx.Conn, fn func(*candidate) (more bool)) error {
	rest := *q
	byDate := q.Order != store.MostClicked
	var ids []store.LinkID
	total := 0
	// try passes on the matches among the next ids.
	try := func(count int) error {
		more := true
		err := rest.among(ids[:count]).eachMatch(ctx, conn, func(c *candidate) bool {
			more = fn(c)
			return more
		})
		if err == nil && !more {
			return errPageFull
		}
		rest.After, ids = store.Cursor{ID: ids[count-1]}, ids[count:]
		return err
	}
	err := q.eachSpan(ctx, conn, segment.NewFilter(&q.Query, false), func(found []segment.Candidate) error {
		if q.Order == store.Newest {
			slices.Reverse(found)
		}
		for _, c := range found {
			if after := q.After.ID; !byDate || after == 0 || c.ID != after && c.ID < after == (q.Order == store.Newest) {
				ids = append(ids, c.ID)
			}
		}
		// The more ids have been tried in vain, the more are tried at once.
		for byDate && len(ids) > q.Limit+total {
			count := min(len(ids), 2*q.Limit+total)
			total += count
			if err := try(count); err != nil {
				return err
			}
		}
		if total+len(ids) > q.maxIDs {
			return errTooManyCandidates
		}
		return nil
	})
	switch {
	case errors.Is(err, errTooManyCandidates):
		return rest.eachMatch(ctx, conn, fn)
	case err == nil && len(ids) > 0:
		err = try(len(ids))
	}
	if errors.Is(err, errPageFull) {
		return nil
	}
	return err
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
	ids := make([]int64, len(limited))
	for i, c := range limited {
		ids[i] = int64(c.ID)
	}
	usage, err := q.readUsage(ctx, conn, ids)
	if err != nil {
		return 0, err
	}
	for _, c := range limited {
		if c.AllowsSpent(&q.Query, usage[c.ID].Spent) {
			n++
		}
	}
	others, err := q.among(unsure).count(ctx, conn)
	return n + others, err
}
