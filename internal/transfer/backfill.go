package transfer

import (
	"context"
	"fmt"
	"net/netip"

	"hop/analytics"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/internal/reports/conversions"
	"hop/internal/transfer/source"
	"hop/store"
)

// A link's history can be too large for the commit that creates the link, so
// it follows in commits of bounded size. A backlog record makes each piece
// count once: it is created with the link, moves forward in the same commit as
// the pieces, and is removed with the last. A link without one takes no history.
type backlog struct {
	// Done is the position of the last piece that is stored.
	Done position `json:"done"`
}

// backlogs is keyed by a link's id, or for the site by the export.
var backlogs = store.Table[backlog]{Kind: "import-backlog"}

func newBacklog(key string) store.RecordWrite { return backlogs.Put(store.Row[backlog]{Key: key}) }

// position orders the pieces of one link's history. The numbers are stored.
type position uint64

// A revision's position is its version. A rollup's is its slot, added to one of
// these. A logged visit's is visitPieces, less the number of visits before it.
// A conversion's is its number among those of its link, added to conversionPieces.
const (
	dayPieces        position = 1 << 40
	quarterPieces    position = 2 << 40
	conversionPieces position = 5 << 40
	visitPieces      position = 4 << 40
)

// piece is a part of a link's history. One of its pointers is set.
type piece struct {
	position   position
	revision   *links.Revision
	bucket     *store.Bucket
	visit      *source.Visit
	totals     *totals
	conversion *conversions.Imported
}

// backfill gathers the history of one link after another into commits.
type backfill struct {
	store     store.Store
	maxPieces int
	// wholeSite means that the file gives the site's statistics, whose backlog
	// is under siteKey. Otherwise they are summed from the links'.
	wholeSite bool
	siteKey   string

	change store.Change
	visits *analytics.History
	pieces int
	// conversionKeys holds the keys of conversions that the change writes.
	conversionKeys map[string]bool
	// ended holds the links whose backlog the change removes.
	ended map[store.LinkID]bool

	// open is the backlog of the link id, or nil between links.
	open *store.Row[backlog]
	id   store.LinkID
}

func (s *Service) newBackfill() backfill {
	return backfill{
		store: s.cfg.Store, maxPieces: s.maxPieces, visits: s.cfg.Clicks.NewHistory(),
		ended: map[store.LinkID]bool{}, conversionKeys: map[string]bool{},
	}
}

// begin selects the link that add and end apply to, and reports whether it still lacks history.
func (b *backfill) begin(ctx context.Context, id store.LinkID) (bool, error) {
	if b.open != nil && b.id == id {
		return true, nil
	}
	key := id.String()
	if id == store.Site {
		key = b.siteKey
	}
	row, err := backlogs.Get(ctx, b.store, key)
	if err != nil {
		return false, fmt.Errorf("reading how much history is imported: %w", err)
	}
	if row.Version == store.Absent || b.ended[id] {
		return false, nil
	}
	b.open, b.id = &row, id
	return true, nil
}

func (b *backfill) add(ctx context.Context, p piece) error {
	if p.position <= b.open.Value.Done {
		return nil
	}
	b.open.Value.Done = p.position
	switch {
	case p.revision != nil:
		row := store.Row[links.Revision]{Key: links.RevisionKey(b.id, p.revision.Version), Value: *p.revision, Version: store.AnyVersion}
		b.change.Records = append(b.change.Records, links.Revisions.Put(row))
	case p.bucket != nil:
		p.bucket.Link = b.id
		b.change.Buckets = append(b.change.Buckets, *p.bucket)
	case p.conversion != nil:
		writes, err := p.conversion.Writes(ctx, b.store, b.id, b.conversionKeys)
		if err != nil {
			return err
		}
		b.change.Records = append(b.change.Records, writes...)
	case p.totals != nil:
		if *p.totals != (totals{}) {
			b.change.Tallies = append(b.change.Tallies, p.totals.tally(b.id))
		}
	default:
		addr, _ := netip.ParseAddr(p.visit.Address) // often masked or hashed, and then unknown
		b.visits.Add(&analytics.Visit{
			Link: b.id, At: p.visit.Time, Addr: addr,
			UserAgent: []byte(p.visit.UserAgent), Referrer: []byte(p.visit.Referrer), Country: []byte(p.visit.Country),
		})
	}
	b.pieces++
	if b.pieces < b.maxPieces {
		return nil
	}
	return b.commit(ctx)
}

// end says that the link's history is complete.
func (b *backfill) end() {
	write := backlogs.Delete(*b.open)
	if b.id == store.Site {
		// The site's record stays, to say that this export's clicks are counted.
		write = backlogs.Put(*b.open)
	}
	b.change.Records = append(b.change.Records, write)
	b.ended[b.id] = true
	b.open = nil
}

func (b *backfill) commit(ctx context.Context) error {
	if b.pieces == 0 && len(b.ended) == 0 {
		return nil
	}
	change := b.change
	if !b.wholeSite {
		site, err := analytics.SiteBuckets(change.Buckets)
		if err != nil {
			return fmt.Errorf("summing the site's statistics: %w", err)
		}
		change.Buckets = append(change.Buckets, site...)
	}
	if b.visits.Len() > 0 {
		tallies, buckets := b.visits.Take()
		for _, t := range tallies {
			// The link was created with its total of clicks.
			if t.Bots > 0 {
				change.Tallies = append(change.Tallies, store.Tally{Link: t.Link, Bots: t.Bots})
			}
		}
		change.Buckets = append(change.Buckets, buckets...)
	}
	if b.open != nil {
		write := backlogs.Put(*b.open)
		change.Records = append(change.Records, write)
		b.open.Version = write.Version
	}
	b.change, b.pieces = store.Change{}, 0
	clear(b.ended)
	clear(b.conversionKeys)
	return commitHistory(ctx, b.store, change)
}

// commitHistory commits a change that writes backlogs.
func commitHistory(ctx context.Context, s store.Store, change store.Change) error {
	return historyError(s.Commit(ctx, change))
}

// historyError explains why a commit that writes backlogs failed, if it did.
func historyError(err error) error {
	if store.IsConflict(err) {
		return fault.New(fault.Conflict, "another import is adding the history of the same links; wait for it to end, and run this one again")
	}
	if err != nil {
		return fmt.Errorf("storing imported history: %w", err)
	}
	return nil
}

// addToSite adds a link's totals to the site's.
func addToSite(change *store.Change, t store.Tally) {
	// The site's tally is kept first, so that a batch has only one.
	if change.Tallies[0].Link != store.Site {
		change.Tallies = append([]store.Tally{{Link: store.Site}}, change.Tallies...)
	}
	change.Tallies[0].Clicks += t.Clicks
	change.Tallies[0].Bots += t.Bots
}
