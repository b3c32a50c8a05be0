package transfer

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/text/unicode/norm"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/links/destination"
	"hop/internal/platform/fault"
	"hop/internal/transfer/spill"
	"hop/store"
)

// rehearsal stands in for the links that a dry run's earlier batches would have
// stored, so that it sees the clashes inside a file.
type rehearsal struct {
	links   *links.Service
	schemes destination.Schemes
	// codes maps each code to its destination. For the rows without a code, it
	// also holds each destination.
	codes *spill.Map
}

func newRehearsal(s *Service, rows int) *rehearsal {
	return &rehearsal{links: s.cfg.Links, schemes: s.cfg.Schemes, codes: spill.NewMap(s.cfg.TempDir, 2*rows)}
}

func codeKey(domain, code string) string { return domain + "\x00" + norm.NFC.String(code) }
func urlKey(domain, url string) string   { return domain + "\x01" + url }

// run is links.Service.Import for a dry run.
func (r *rehearsal) run(ctx context.Context, caller access.Caller, rows []links.Imported) ([]links.ImportResult, error) {
	earlier := make([]links.ImportResult, len(rows))
	var open []links.Imported
	var at []int
	for i, row := range rows {
		decided, err := r.recall(&row.Link, &earlier[i])
		if err != nil {
			return nil, err
		}
		if !decided {
			open, at = append(open, row), append(at, i)
		}
	}
	results, err := r.links.Import(ctx, caller, open, true)
	if err != nil {
		return nil, err
	}
	for i, result := range results {
		if result.Outcome == links.Created {
			if err := r.remember(&result.Link); err != nil {
				return nil, err
			}
		}
		before := &earlier[at[i]]
		if result.Outcome == links.Refused && before.Outcome == links.Present {
			result.Outcome = links.Present
		}
		result.Err = cmp.Or(result.Err, before.Err)
		*before = result
	}
	return earlier, nil
}

// recall takes from a link the codes that earlier batches have, notes in result
// what they show, and reports whether that decides the outcome.
func (r *rehearsal) recall(l *store.Link, result *links.ImportResult) (decided bool, err error) {
	if len(l.Codes) == 0 {
		url, _ := r.schemes.Normalize(l.URL) // an invalid one is in no batch
		if _, decided, err = r.codes.Get(urlKey(l.Domain, url)); decided {
			result.Outcome = links.Present
		}
		return decided, err
	}
	l.Codes = slices.DeleteFunc(slices.Clone(l.Codes), func(code store.Code) bool {
		holder, taken, getErr := r.codes.Get(codeKey(l.Domain, code.Text))
		if err = cmp.Or(err, getErr); !taken {
			return false
		}
		if url, _ := r.schemes.Normalize(l.URL); url == string(holder) {
			result.Outcome = links.Present
		} else {
			result.Err = fault.New(fault.AliasTaken, "the code %s is taken by a link to %s", fault.Quote(code.Text), fault.Quote(string(holder)))
		}
		return true
	})
	return len(l.Codes) == 0, err
}

func (r *rehearsal) remember(l *store.Link) error {
	for _, code := range l.Codes {
		if err := r.codes.Add(codeKey(l.Domain, code.Text), []byte(l.URL)); err != nil {
			return err
		}
	}
	// Thousands of links may share a destination, and its chain must stay short.
	if _, known, err := r.codes.Get(urlKey(l.Domain, l.URL)); known || err != nil {
		return err
	}
	return r.codes.Add(urlKey(l.Domain, l.URL), nil)
}
