package transfer

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/text/unicode/norm"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/links/destination"
	"hop/internal/platform/fault"
	"hop/internal/transfer/spill"
	"hop/store"
)

// dryRun remembers the links that a dry run's earlier batches would have
// stored, so that it finds the clashes inside a file.
type dryRun struct {
	links   *links.Service
	schemes destination.Schemes
	// codes maps each code to its destination. For the rows without a code, it
	// also holds each destination.
	codes *spill.Map
}

func newDryRun(s *Service, rows int) *dryRun {
	return &dryRun{links: s.cfg.Links, schemes: s.cfg.Schemes, codes: spill.NewMap(s.cfg.TempDir, 2*rows)}
}

func codeKey(domain, code string) string { return domain + "\x00" + norm.NFC.String(code) }
func urlKey(domain, url string) string   { return domain + "\x01" + url }

// importBatch returns what links.Service.Import would, had the earlier batches been stored.
func (d *dryRun) importBatch(ctx context.Context, caller access.Caller, rows []links.Imported) ([]links.ImportResult, error) {
	results := make([]links.ImportResult, len(rows))
	var undecided []links.Imported
	var positions []int
	for i, row := range rows {
		decided, err := d.checkEarlier(&row.Link, &results[i])
		if err != nil {
			return nil, fmt.Errorf("looking for a code in the earlier rows: %w", err)
		}
		if !decided {
			undecided = append(undecided, row)
			positions = append(positions, i)
		}
	}
	checked, err := d.links.Import(ctx, caller, undecided, true)
	if err != nil {
		return nil, err
	}
	for i, result := range checked {
		if result.Outcome == links.Created {
			if err := d.add(&result.Link); err != nil {
				return nil, err
			}
		}
		earlier := results[positions[i]]
		if result.Outcome == links.Refused && earlier.Outcome == links.Present {
			result.Outcome = links.Present
		}
		result.Err = cmp.Or(result.Err, earlier.Err)
		results[positions[i]] = result
	}
	return results, nil
}

// checkEarlier removes from a link the codes that earlier batches have, and records in result
// whether they lead to the same destination. It reports whether nothing is left to import.
func (d *dryRun) checkEarlier(l *store.Link, result *links.ImportResult) (decided bool, err error) {
	if len(l.Codes) == 0 {
		_, known, err := d.codes.Get(urlKey(l.Domain, d.normalize(l.URL)))
		if known {
			result.Outcome = links.Present
		}
		return known, err
	}
	var free []store.Code
	for _, code := range l.Codes {
		url, taken, err := d.codes.Get(codeKey(l.Domain, code.Text))
		switch {
		case err != nil:
			return false, err
		case !taken:
			free = append(free, code)
		case string(url) == d.normalize(l.URL):
			result.Outcome = links.Present
		default:
			result.Err = fault.New(fault.AliasTaken, "the code %s is taken by a link to %s", fault.Quote(code.Text), fault.Quote(string(url)))
		}
	}
	l.Codes = free
	return len(free) == 0, nil
}

func (d *dryRun) normalize(url string) string {
	normal, _ := d.schemes.Normalize(url) // an invalid destination matches no earlier link
	return normal
}

// add remembers a link that would have been created.
func (d *dryRun) add(l *store.Link) error {
	for _, code := range l.Codes {
		if err := d.codes.Add(codeKey(l.Domain, code.Text), []byte(l.URL)); err != nil {
			return err
		}
	}
	// Thousands of links may share a destination. One entry is enough, and keeps lookups quick.
	if _, known, err := d.codes.Get(urlKey(l.Domain, l.URL)); known || err != nil {
		return err
	}
	return d.codes.Add(urlKey(l.Domain, l.URL), nil)
}
