package transfer

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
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

// ExportOptions say what to export.
type ExportOptions struct {
	Format Format
	// Workspace, if set, limits the export to that workspace.
	Workspace store.Workspace
}

// Export writes every link, oldest first. It blocks no other work, so it is not
// a snapshot: each link is as it was when it was read. If the request is
// refused, nothing has been written.
func (s *Service) Export(ctx context.Context, caller access.Caller, w io.Writer, opts ExportOptions) error {
	format := opts.Format
	if err := caller.Check(access.ExportLinks); err != nil {
		return err
	}
	if format != JSONLines && format != CSV {
		return fault.New(fault.Invalid, "the format is jsonl or csv, not %.40q", format).In("format")
	}
	// A full disk is a good reason to leave, so it must not stop an export.
	if err := s.cfg.Clicks.Flush(ctx); err != nil && !fault.Is(err, fault.DiskFull) {
		return fmt.Errorf("storing the latest clicks: %w", err)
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
	for page, err := range store.Pages(ctx, s.cfg.Store, q) {
		if err != nil {
			return fmt.Errorf("listing links: %w", err)
		}
		tallies, err := s.cfg.Store.Tallies(ctx, store.IDs(page))
		if err != nil {
			return fmt.Errorf("reading click totals: %w", err)
		}
		for i := range page {
			if err := fn(&page[i], tallies[i]); err != nil {
				return err
			}
		}
	}
	return nil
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
	if err != nil {
		return fmt.Errorf("listing domains: %w", err)
	}
	for _, row := range rows {
		d := row.Value
		if err := w.Encode(domainEntry{domainType, d.Host, d.RootURL, d.NotFoundURL, d.Fallback, d.CreatedAt, d.Removed}); err != nil {
			return err
		}
	}
	return nil
}

func (w lineWriter) link(ctx context.Context, l *store.Link, tally store.Tally) error {
	if err := w.Encode(linkEntryOf(l, tally)); err != nil {
		return err
	}
	if l.Version > 1 {
		if err := w.revisions(ctx, l); err != nil {
			return err
		}
	}
	if tally.Clicks+tally.Bots == 0 {
		return nil
	}
	return w.rollups(ctx, l.ID)
}

func (w lineWriter) revisions(ctx context.Context, l *store.Link) error {
	page := store.RecordRange{Prefix: links.RevisionPrefix(l.ID), Limit: pageSize}
	for {
		rows, err := links.Revisions.List(ctx, w.store, page)
		if err != nil {
			return fmt.Errorf("reading the history of link %v: %w", l.ID, err)
		}
		for i := range rows {
			if rows[i].Value.Version >= l.Version {
				continue // the link was edited after it was read
			}
			if err := w.Encode(revisionEntryOf(l.ID, &rows[i].Value)); err != nil {
				return err
			}
		}
		if len(rows) < pageSize {
			return nil
		}
		page.After = rows[len(rows)-1].Key
	}
}

func (w lineWriter) site(ctx context.Context) error {
	tallies, err := w.store.Tallies(ctx, []store.LinkID{store.Site})
	if err != nil {
		return fmt.Errorf("reading the site's click totals: %w", err)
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
			return fmt.Errorf("exporting statistics: %w", err)
		}
	}
	return nil
}
