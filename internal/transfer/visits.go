package transfer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hop/internal/platform/visitlog"
	"hop/internal/transfer/source"
	"hop/store"
)

// Single visits are stored in order of time and not by link, so an export has them after all its links.

// visits writes the stored visits of some links, up to a position.
func (w lineWriter) visits(ctx context.Context, ids []store.LinkID, end visitlog.Position) error {
	if len(ids) == 0 {
		return nil
	}
	for block, err := range w.cfg.VisitLog.Scan(ctx, visitlog.Range{To: end, Links: ids}) {
		if err != nil {
			return fmt.Errorf("exporting single visits: %w", err)
		}
		if err := w.recheck(ctx); err != nil {
			return err
		}
		for _, v := range block {
			if err := w.Encode(visitEntry{visitType, v.Link, v.Time(), store.CombinationOf(v.Labels, v.Traits)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// Two tables make each visit count once, also when an import is interrupted or repeated.
var (
	// visitTargets has a record for each clicked link that an import of the file created, from the
	// commit that created it. The key ends in the link's id in the file, and the value is its id here.
	visitTargets = store.Table[store.LinkID]{Kind: "import-visit-target"}
	// visitBacklogs has a record for each file, with the number of its visit lines that are done.
	visitBacklogs = store.Table[backlog]{Kind: "import-visit-backlog"}
)

// visitRecordLifetime is how long an interrupted import can still be given its visits.
const visitRecordLifetime = 7 * 24 * time.Hour

// visitImport is the part of an import that stores single visits.
type visitImport struct {
	// key names the file and the workspace that it goes to. It is empty if no visits are to be stored.
	key string
	// targets gives a link's id here from its id in the file. It is nil before the first visit line.
	targets map[store.LinkID]store.LinkID
	backlog store.Row[backlog]
	// lines counts the visit lines that were read.
	lines   position
	waiting []visitlog.Visit
}

// planVisits decides, from the export's first line, whether its visits are stored.
func (im *importer) planVisits() {
	if im.header.Visits && im.cfg.VisitLog.Keep() > 0 && !im.opts.DryRun {
		im.visits.key = fmt.Sprintf("%d/%s/", im.header.ExportedAt.UnixNano(), im.workspace)
	}
}

// visitTarget returns the write that lets a new link take the visits that the file has under another id.
func (im *importer) visitTarget(inFile, here store.LinkID) store.RecordWrite {
	return visitTargets.Put(store.Row[store.LinkID]{
		Key: im.visits.key + inFile.String(), Value: here, Version: store.AnyVersion, Expires: im.cfg.Now().Add(visitRecordLifetime),
	})
}

func (im *importer) addVisit(ctx context.Context, row *source.Row) error {
	in := &im.visits
	in.lines++
	v, err := readVisit(row.Entry, im.header.ExportedAt)
	if err != nil {
		return im.refuse(ctx, row, err)
	}
	if in.key == "" {
		return nil
	}
	if in.targets == nil {
		if err := im.beginVisits(ctx); err != nil {
			return err
		}
	}
	id, wanted := in.targets[v.Link]
	age := im.cfg.Now().Sub(v.Time())
	// A visit from the future would move the log's positions there.
	if !wanted || in.lines <= in.backlog.Value.Done || age > im.cfg.VisitLog.Keep() || age < -maxClockError {
		return nil
	}
	v.Link = id
	in.waiting = append(in.waiting, v)
	if len(in.waiting) < im.maxPieces {
		return nil
	}
	return im.storeVisits(ctx)
}

// maxClockError is how far ahead the clock of the installation that wrote an export may be.
const maxClockError = time.Minute

func readVisit(line []byte, exportedAt time.Time) (visitlog.Visit, error) {
	e, err := decode[visitEntry](line)
	if err != nil {
		return visitlog.Visit{}, err
	}
	if e.Time.After(exportedAt.Add(maxClockError)) {
		return visitlog.Visit{}, errors.New("the visit is later than the export")
	}
	labels, traits, err := e.Visit.Split()
	return visitlog.Visit{UnixMilli: e.Time.UnixMilli(), Link: e.Link, Labels: labels, Traits: traits}, err
}

// beginVisits commits the last links, and reads which links take visits.
func (im *importer) beginVisits(ctx context.Context) error {
	im.current = nil
	if err := im.flush(ctx); err != nil {
		return err
	}
	in := &im.visits
	var err error
	if in.backlog, err = visitBacklogs.Get(ctx, im.cfg.Store, in.key); err != nil {
		return fmt.Errorf("reading how many visits are imported: %w", err)
	}
	in.targets = map[store.LinkID]store.LinkID{}
	for rows, err := range visitTargets.Pages(ctx, im.cfg.Store, store.RecordRange{Prefix: in.key, Limit: batchRows}) {
		if err != nil {
			return fmt.Errorf("reading which links take visits: %w", err)
		}
		for _, row := range rows {
			var inFile store.LinkID
			if inFile.UnmarshalText([]byte(row.Key[len(in.key):])) == nil && row.Live(im.cfg.Now()) {
				in.targets[inFile] = row.Value
			}
		}
	}
	return nil
}

// storeVisits commits the waiting visits together with the number of lines that are done.
func (im *importer) storeVisits(ctx context.Context) error {
	in := &im.visits
	if len(in.waiting) == 0 {
		return nil
	}
	if err := im.recheck(ctx); err != nil {
		return err
	}
	// It outlasts every target, so that no link takes a visit twice.
	in.backlog.Expires = im.cfg.Now().Add(2 * visitRecordLifetime)
	in.backlog.Value.Done = in.lines
	write := visitBacklogs.Put(in.backlog)
	if err := im.cfg.VisitLog.Append(ctx, in.waiting, write); err != nil {
		return historyError(err)
	}
	in.backlog.Version = write.Version
	in.waiting = in.waiting[:0]
	return nil
}
