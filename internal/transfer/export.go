package transfer

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"math"

	"hop/internal/access"
	"hop/internal/domains"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

// Format is a format of Export.
type Format string

// The formats. JSONLines holds everything; CSV leaves out domains, history and rollups.
const (
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
)

// ContentType returns the format's media type.
func (f Format) ContentType() string {
	if f == CSV {
		return "text/csv; charset=utf-8"
	}
	return "application/jsonl"
}

// Export writes every link, oldest first. It holds up no other work, and so is
// no snapshot: each link is as it was when its turn came. A refusal comes
// before the first byte.
func (s *Service) Export(ctx context.Context, caller access.Caller, w io.Writer, format Format) error {
	if err := caller.Check(access.ExportLinks); err != nil {
		return err
	}
	if format != JSONLines && format != CSV {
		return fault.New(fault.Invalid, "the format is jsonl or csv, not %.40q", format).In("format")
	}
	// A full disk is a good reason to leave, so it must not stop an export.
	if err := s.cfg.Clicks.Flush(ctx); err != nil && !fault.Is(err, fault.DiskFull) {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	write := s.writeLines
	if format == CSV {
		write = s.writeCSV
	}
	if err := write(ctx, out); err != nil {
		return err
	}
	return out.Flush()
}

// pageSize is how many links or revisions are read at a time.
const pageSize = 500

func (s *Service) eachLink(ctx context.Context, fn func(*store.Link, store.Tally) error) error {
	q := store.Query{Statuses: store.AllStatuses(), Order: store.Oldest, Limit: pageSize}
	for {
		page, err := s.cfg.Store.Links(ctx, q)
		if err != nil {
			return err
		}
		ids := make([]store.LinkID, len(page.Links))
		for i := range page.Links {
			ids[i] = page.Links[i].ID
		}
		tallies, err := s.cfg.Store.Tallies(ctx, ids)
		for i := 0; i < len(ids) && err == nil; i++ {
			err = fn(&page.Links[i], tallies[i])
		}
		if q.After = page.Next; err != nil || q.After == (store.Cursor{}) {
			return err
		}
	}
}

// lineWriter writes the entries of JSON Lines.
type lineWriter struct {
	*json.Encoder
	store store.Store
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

func (s *Service) writeLines(ctx context.Context, out io.Writer) error {
	w := lineWriter{newEncoder(out), s.cfg.Store}
	if err := w.Encode(exportEntry{exportType, "hop", formatVersion, s.cfg.Now().UTC(), s.cfg.Domains.Base.String()}); err != nil {
		return err
	}
	if err := w.domains(ctx); err != nil {
		return err
	}
	end := endEntry{Type: endType}
	err := s.eachLink(ctx, func(l *store.Link, tally store.Tally) error {
		end.Links++
		return w.link(ctx, l, tally)
	})
	if err != nil {
		return err
	}
	if err := w.site(ctx); err != nil {
		return err
	}
	return w.Encode(end)
}

func (w lineWriter) domains(ctx context.Context) error {
	rows, err := domains.Table.List(ctx, w.store, store.RecordRange{})
	for i := 0; i < len(rows) && err == nil; i++ {
		d := rows[i].Value
		err = w.Encode(domainEntry{domainType, d.Host, d.RootURL, d.NotFoundURL, d.Fallback, d.CreatedAt, d.Removed})
	}
	return err
}

func (w lineWriter) link(ctx context.Context, l *store.Link, tally store.Tally) error {
	if err := w.Encode(linkEntryOf(l, tally)); err != nil {
		return err
	}
	for after, more := "", l.Version > 1; more; {
		rows, err := links.Revisions.List(ctx, w.store, store.RecordRange{Prefix: links.RevisionPrefix(l.ID), After: after, Limit: pageSize})
		for i := 0; i < len(rows) && err == nil; i++ {
			// An edit since the link was read has made a revision of this very version.
			if after = rows[i].Key; rows[i].Value.Version < l.Version {
				err = w.Encode(revisionEntryOf(l.ID, &rows[i].Value))
			}
		}
		if err != nil {
			return err
		}
		more = len(rows) == pageSize
	}
	if tally.Clicks+tally.Bots == 0 {
		return nil
	}
	return w.rollups(ctx, l.ID)
}

func (w lineWriter) site(ctx context.Context) error {
	tallies, err := w.store.Tallies(ctx, []store.LinkID{store.Site})
	if err != nil {
		return err
	}
	if err := w.Encode(siteEntry{siteType, totalsOf(tallies[0])}); err != nil {
		return err
	}
	return w.rollups(ctx, store.Site)
}

func (w lineWriter) rollups(ctx context.Context, id store.LinkID) error {
	for _, tier := range []store.Tier{store.Day, store.Quarter} {
		err := w.store.Rollups(ctx, store.RollupRange{Link: id, Tier: tier, To: math.MaxInt32}, func(b store.Bucket) error {
			rollup, err := b.Rollup.Unpack()
			if err != nil {
				return err
			}
			return w.Encode(rollupEntry{rollupType, id, tiers[tier], tier.Start(b.Slot), rollup})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
