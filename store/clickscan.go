package store

import "context"

// RollupScan selects the buckets of many links, from the slot From up to, but without, To.
type RollupScan struct {
	// Links is in ascending order, and names each link once.
	Links    []LinkID
	Tier     Tier
	From, To Slot
}

// RollupScanner is a Store, or a snapshot of one, that reads the rollups of many links in one pass.
type RollupScanner interface {
	// ScanRollups is Store.Rollups for each link in turn. Outside a snapshot, it may
	// see a commit for some of the links and not for others.
	ScanRollups(ctx context.Context, scan RollupScan, fn func(Bucket) error) error
}

// ScanRollups uses r as a RollupScanner, or else reads link by link.
func ScanRollups(ctx context.Context, r StatsReader, scan RollupScan, fn func(Bucket) error) error {
	scanner, ok := r.(RollupScanner)
	if s, isStore := r.(Store); isStore {
		scanner, ok = As[RollupScanner](s)
	}
	if ok && len(scan.Links) > 1 {
		return scanner.ScanRollups(ctx, scan, fn)
	}
	for _, id := range scan.Links {
		if err := r.Rollups(ctx, RollupRange{Link: id, Tier: scan.Tier, From: scan.From, To: scan.To}, fn); err != nil {
			return err
		}
	}
	return nil
}

// ClickedFinder is a Store that finds the links of a query that can have statistics.
type ClickedFinder interface {
	// ClickedLinks returns, in ascending order, the ids of the links that match the
	// query and either have a tally or are among unstored. The query's order, cursor
	// and limit are ignored. unstored is in ascending order.
	ClickedLinks(ctx context.Context, q Query, unstored []LinkID) ([]LinkID, error)
}
