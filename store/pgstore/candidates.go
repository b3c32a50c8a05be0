package pgstore

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"hop/store"
)

// candidate is a link that a search's SQL has found.
type candidate struct {
	link store.Link
	at   store.Cursor
}

// maxCandidates bounds how many links are read at once, unless the page is larger.
const maxCandidates = 4096

// eachMatch calls fn for the links that match, in order, until it wants no more.
// It takes one statement unless confirm turns candidates down.
func (q *search) eachMatch(ctx context.Context, conn *pgx.Conn, fn func(*candidate) (more bool)) error {
	if q.Availability == store.AvailabilityBlocked && q.suspectHosts == nil {
		if err := q.findSuspectHosts(ctx, conn); err != nil {
			return err
		}
	}
	for rest := *q; ; rest.Limit = max(rest.Limit, min(4*rest.Limit, maxCandidates)) {
		candidates, err := rest.candidates(ctx, conn)
		if err != nil || len(candidates) == 0 {
			return err
		}
		isLast := len(candidates) <= rest.Limit
		rest.After = candidates[len(candidates)-1].at
		matches, err := q.confirm(ctx, conn, candidates)
		if err != nil {
			return err
		}
		for i := range matches {
			if !fn(&matches[i]) {
				return nil
			}
		}
		if isLast {
			return nil
		}
	}
}

func (q *search) candidates(ctx context.Context, conn *pgx.Conn) (found []candidate, err error) {
	var args arguments
	sql := pageQuery(q, &args)
	var packed []byte
	var clicks uint64
	err = each(ctx, conn, sql, args, []any{&packed, &clicks}, func() error {
		l, err := store.UnpackLink(packed)
		found = append(found, candidate{l, store.Cursor{ID: l.ID, Clicks: clicks}})
		return err
	})
	return found, err
}

// confirm drops the candidates that do not match.
func (q *search) confirm(ctx context.Context, conn *pgx.Conn, candidates []candidate) ([]candidate, error) {
	if q.unfilled {
		others := q.Query
		others.IDs = nil // SQL has seen to them
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !others.Matches(&c.link) })
	}
	if !q.NeedsUsage() {
		return candidates, nil
	}
	ids := make([]int64, len(candidates))
	for i := range candidates {
		ids[i] = int64(candidates[i].at.ID)
	}
	usage, err := q.readUsage(ctx, conn, ids)
	return slices.DeleteFunc(candidates, func(c candidate) bool { return !q.MatchesUsage(&c.link, usage[c.at.ID]) }), err
}

func (q *search) readUsage(ctx context.Context, conn *pgx.Conn, ids []int64) (map[store.LinkID]store.Usage, error) {
	usage := map[store.LinkID]store.Usage{}
	var b pgx.Batch
	var key bucketKey
	var spent uint64
	queueEach(&b, `select link, spent from hop.tallies where link = any ($1)`, []any{ids}, []any{&key.link, &spent}, func() error {
		usage[store.LinkID(key.link)] = store.Usage{Spent: spent}
		return nil
	})
	if !q.NotClickedSince.IsZero() {
		var packed []byte
		queueEach(&b, `select link, tier, slot, packed from hop.rollups where link = any ($1) and tier = $2 and slot >= $3`,
			[]any{ids, int16(store.Day), int64(store.Day.Slot(q.NotClickedSince))},
			[]any{&key.link, &key.tier, &key.slot, &packed}, func() error {
				last, err := key.lastClick(packed)
				used := usage[store.LinkID(key.link)]
				used.LastClick = max(used.LastClick, store.Slot(last))
				usage[store.LinkID(key.link)] = used
				return err
			})
	}
	return usage, conn.SendBatch(ctx, &b).Close()
}

// findSuspectHosts sets suspectHosts, if the query needs the blocklist and every link has its terms.
func (q *search) findSuspectHosts(ctx context.Context, conn *pgx.Conn) error {
	if !q.needsBlocklist() || q.unfilled {
		return nil
	}
	q.suspectHosts = [][]byte{}
	var term []byte
	args := arguments{bytea(store.HostTerm(""))}
	sql := `select distinct term from (select unnest(terms) term from ` + q.from(&args) + ` where status = 'active') t
		where substr(term, 1, 1) = $1`
	return each(ctx, conn, sql, args, []any{&term}, func() error {
		if host, _ := store.Term(term).Host(); q.Blocklist.MayBlockHost(host) {
			q.suspectHosts = append(q.suspectHosts, bytea(term))
		}
		return nil
	})
}
