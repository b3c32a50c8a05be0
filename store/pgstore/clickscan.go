package pgstore

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"hop/store"
)

var (
	_ store.RollupScanner = (*Store)(nil)
	_ store.RollupScanner = snapshot{}
	_ store.ClickedFinder = (*Store)(nil)
)

// rollupsPerStatement bounds the rows of one statement of a scan. Between two
// statements the connection is free, so other requests do not wait for a long report.
const rollupsPerStatement = 100_000

// ScanRollups implements store.RollupScanner.
func (s *Store) ScanRollups(ctx context.Context, scan store.RollupScan, fn func(store.Bucket) error) error {
	return scanRollups(ctx, s.primary, scan, fn)
}

func (s snapshot) ScanRollups(ctx context.Context, scan store.RollupScan, fn func(store.Bucket) error) error {
	return scanRollups(ctx, s, scan, fn)
}

// rollupsOfLinks reads the primary key once for each link, in the order of the array.
const rollupsOfLinks = `select w.link, r.slot, r.packed from unnest($1::bigint[]) w (link),
	lateral (select slot, packed from hop.rollups where link = w.link and tier = $2 and slot >= $3 and slot < $4 order by slot offset 0) r`

func scanRollups(ctx context.Context, from connSource, scan store.RollupScan, fn func(store.Bucket) error) error {
	if scan.From >= scan.To {
		return nil
	}
	var link, slot int64
	var packed pgtype.DriverBytes
	pass := func() error {
		bucket := store.Bucket{Link: store.LinkID(link), Tier: scan.Tier, Slot: store.Slot(slot), Rollup: store.PackedRollup(packed)}
		return fromCaller(fn(bucket))
	}
	const fewestLinks = 100
	for links := range slices.Chunk(scan.Links, max(int(rollupsPerStatement/(scan.To-scan.From)), fewestLinks)) {
		err := from.call(ctx, scans, scanTimeout, func(ctx context.Context, conn *pgx.Conn) error {
			args := []any{bigints(links), int16(scan.Tier), int64(scan.From), int64(scan.To)}
			return each(ctx, conn, rollupsOfLinks, args, []any{&link, &slot, &packed}, pass)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// ClickedLinks implements store.ClickedFinder.
func (s *Store) ClickedLinks(ctx context.Context, query store.Query, unstored []store.LinkID) (ids []store.LinkID, err error) {
	q := s.newSearch(query)
	q.Order, q.After, q.Limit = store.Oldest, store.Cursor{}, maxCandidates
	err = s.primary.call(ctx, scans, scanTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		if err := q.narrowToCandidates(ctx, conn); err != nil {
			return err
		}
		if err := q.findSuspectHosts(ctx, conn); err != nil {
			return err
		}
		var args arguments
		sql := `select l.id, ` + q.undecided(&args) + ` from ` + q.from(&args) + ` where ` + q.filter(&args) +
			` and l.id in (select link from hop.tallies union all select unnest(` + args.add(bigints(unstored)) + `::bigint[]))`
		var id int64
		var isUndecided bool
		var undecided []store.LinkID
		err := each(ctx, conn, sql, args, []any{&id, &isUndecided}, func() error {
			if isUndecided {
				undecided = append(undecided, store.LinkID(id))
			} else {
				ids = append(ids, store.LinkID(id))
			}
			return nil
		})
		if err != nil {
			return err
		}
		for q.IDs = range slices.Chunk(undecided, maxCandidates) {
			err := q.eachMatch(ctx, conn, func(found *candidate) (more bool) {
				ids = append(ids, found.at.ID)
				return true
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	slices.Sort(ids)
	return ids, err
}
