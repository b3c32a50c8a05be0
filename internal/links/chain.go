package links

import (
	"context"
	"slices"

	"hop/internal/destination"
	"hop/internal/fault"
	"hop/store"
)

// maxHops is how many of hop's own links a visitor may pass through.
const maxHops = 3

// guards are records without content. Two commits that must not both rest on
// what they read beforehand write the same guard, so that one of them starts again.
var guards = store.Table[struct{}]{Kind: "guard"}

// chainGuard keeps two links that are written at once from forming a loop.
const chainGuard = "chain"

// leadsBack reports whether any of the link's destinations is at hop itself.
func (s *Service) leadsBack(l *store.Link) bool {
	return slices.ContainsFunc(l.Destinations(), func(url string) bool {
		_, _, own := s.Site.Own(url)
		return own
	})
}

// checkChain refuses the last of the pending links if it would close a loop or
// make a chain too long.
func (s *Service) checkChain(ctx context.Context, pending []store.Link) error {
	link := &pending[len(pending)-1]
	walk := chainWalk{Service: s, source: s.source(ctx, pending)}
	ahead, err := walk.ahead(link, "", nil)
	if err != nil {
		return err
	}
	return s.checkBehind(ctx, link, maxHops-ahead)
}

// chains checks the chains through the links of one commit.
type chains struct{}

// checkChain refuses the last of the batch's creates if it would close a loop
// or make a chain too long.
func (b *batch) checkChain(ctx context.Context, creates []store.Link) error {
	link := &creates[len(creates)-1]
	if b.leadsBack(link) {
		if err := b.guard(ctx, chainGuard); err != nil {
			return err
		}
		return b.Service.checkChain(ctx, creates)
	}
	if link.Codes[0].Alias {
		// Other links may have been waiting for this alias.
		return b.checkBehind(ctx, link, maxHops-1)
	}
	return nil
}

// maxChainReads bounds a walk through links that each lead to many others.
const maxChainReads = 1000

type chainWalk struct {
	*Service
	source Source
	reads  int
}

// ahead returns the length of the longest chain that starts at l, for a visitor
// who has passed the links before and brings a rest of path to be forwarded.
func (w *chainWalk) ahead(l *store.Link, rest string, before []store.LinkID) (int, error) {
	if slices.Contains(before, l.ID) {
		return 0, fault.New(fault.Loop, "the destination leads back to %s, so visitors would go round in a loop", w.Site.ShortURL(l.Key())).In("url")
	}
	if len(before) == maxHops {
		return 0, errLongChain()
	}
	hops := 1
	for _, url := range slices.Compact(slices.Sorted(slices.Values(l.Destinations()))) {
		domain, path, own := w.Site.Own(string(destination.AppendForwarded(nil, url, rest, "")))
		if !own || OwnPath(path) {
			continue
		}
		if w.reads++; w.reads > maxChainReads {
			return 0, fault.New(fault.Loop, "the link leads to over %d other short links; link to the final destinations instead", maxChainReads).In("url")
		}
		next, err := Lookup(w.source, domain, path)
		if err != nil {
			return 0, err
		}
		if next.Link == nil || next.Preview {
			continue
		}
		further, err := w.ahead(next.Link, next.Rest, append(before, l.ID))
		if err != nil {
			return 0, err
		}
		hops = max(hops, 1+further)
	}
	return hops, nil
}

// checkBehind refuses l if a chain of more than room links leads to it. It
// finds the links whose url is exactly one of l's short URLs.
func (s *Service) checkBehind(ctx context.Context, l *store.Link, room int) error {
	for _, code := range l.Codes {
		url := s.Site.ShortURL(store.Key{Domain: l.Domain, Code: code.Text})
		page, err := s.Store.Links(ctx, store.Query{URL: url, Limit: 100})
		if err != nil {
			return err
		}
		for i := range page.Links {
			if room == 0 {
				return errLongChain()
			}
			if err := s.checkBehind(ctx, &page.Links[i], room-1); err != nil {
				return err
			}
		}
	}
	return nil
}

func errLongChain() error {
	return fault.New(fault.Loop, "visitors would pass through more than %d short links in a row; link to the final destination instead", maxHops).In("url")
}
