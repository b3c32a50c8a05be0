package links

import (
	"context"
	"errors"
	"slices"

	"hop/internal/links/destination"
	"hop/internal/platform/fault"
	"hop/store"
)

const (
	// maxHops is how many of hop's own links a visitor may pass through.
	maxHops = 3
	// maxChainReads bounds a walk through links that each lead to many others,
	// or that many others lead to.
	maxChainReads = 1000
)

// guards are records without content. Two commits that must not both rest on
// what they read beforehand write the same guard, so that one of them starts again.
var guards = store.Table[struct{}]{Kind: "guard"}

// chainGuard keeps two links that are written at once from forming a loop.
const chainGuard = "chain"

// leadsBack reports whether any of the link's destinations is at hop itself.
func (s *Service) leadsBack(l *store.Link) bool {
	return slices.ContainsFunc(l.Destinations(), func(url string) bool {
		_, _, own := s.domains.Own(url)
		return own
	})
}

// checkChain refuses the last of the batch's creates if it would close a loop
// or make a chain too long, and otherwise adds its mentions to the change.
func (b *batch) checkChain(ctx context.Context, creates []store.Link) error {
	link := &creates[len(creates)-1]
	if b.leadsBack(link) {
		if err := b.guard(ctx, chainGuard); err != nil {
			return err
		}
	} else if !link.Codes[0].Alias {
		return nil // no link can have been waiting for a generated code
	}
	return b.chains.admit(ctx, b.Service, creates, &b.change)
}

// checkChangedChain checks the chains of an update that alters where the link
// leads or what leads to it, and brings the link's mentions up to date.
func (s *Service) checkChangedChain(ctx context.Context, before *store.Link, change *store.Change) error {
	after := &change.Updates[0]
	sameVisitors := len(before.Codes) == len(after.Codes) && before.ForwardPath == after.ForwardPath &&
		(before.State == store.Deleted) == (after.State == store.Deleted)
	if sameVisitors && slices.Equal(before.Destinations(), after.Destinations()) {
		return nil
	}
	s.dropMentions(before, after, change)
	switch {
	case after.State == store.Deleted:
		return nil // it is checked when it comes back
	case s.leadsBack(after):
		guard, err := guards.Get(ctx, s.store, chainGuard)
		if err != nil {
			return err
		}
		change.Records = append(change.Records, guards.Put(guard))
	case sameVisitors && !after.ForwardPath:
		return nil // the chains that end here stay as long as they are
	}
	return new(chains).admit(ctx, s, change.Updates, change)
}

// chains checks the chains through the links of one commit. The zero value is ready.
type chains struct {
	// mentioned holds the mentions that the commit will store, by word.
	mentioned map[string][]store.LinkID
}

// admit refuses the last of the pending links if it would close a loop or make
// a chain too long, and otherwise adds its mentions to the change.
func (c *chains) admit(ctx context.Context, s *Service, pending []store.Link, change *store.Change) error {
	link := &pending[len(pending)-1]
	words := s.mentionedWords(link)
	if len(words) > maxChainReads {
		return errWideChain()
	}
	walk := chainWalk{Service: s, source: s.source(ctx, pending)}
	if err := walk.ahead(link, "", nil); err != nil {
		return err
	}
	leadsBack := len(words) > 0
	starts, err := c.behind(ctx, s, pending, leadsBack)
	if err != nil {
		return err
	}
	for _, start := range starts {
		err := walk.ahead(start, "", nil)
		if walk.reads > maxChainReads && !leadsBack {
			break
		}
		if err != nil {
			return err
		}
	}
	c.mention(link.ID, words, change)
	return nil
}

// maxWaiting is how many links are walked behind one that leads elsewhere. Such
// a link only ends their chains, so it is never refused for their number.
const maxWaiting = 100

// behind returns the links from which a chain may lead to the last of the
// pending ones. Only a walk from each can tell whether one does.
func (c *chains) behind(ctx context.Context, s *Service, pending []store.Link, leadsBack bool) ([]*store.Link, error) {
	limit := maxWaiting
	if leadsBack {
		limit = maxChainReads
	}
	found := []*store.Link{&pending[len(pending)-1]}
	seen := map[store.LinkID]bool{found[0].ID: true}
	for hop, next := 0, 0; hop < maxHops; hop++ {
		for end := len(found); next < end; next++ {
			ids, err := c.mentioning(ctx, s, found[next], leadsBack, limit+1)
			if err != nil {
				return nil, err
			}
			for _, id := range ids {
				switch {
				case seen[id]:
					continue
				case len(found) > limit && leadsBack:
					return nil, errWideChain()
				case len(found) > limit:
					return found[1:], nil
				}
				seen[id] = true
				if l, err := s.living(ctx, pending, id); err != nil {
					return nil, err
				} else if l != nil {
					found = append(found, l)
				}
			}
		}
	}
	return found[1:], nil
}

// living returns a link as it will be once the pending ones are committed, or
// nil if it is deleted or not yet durable.
func (s *Service) living(ctx context.Context, pending []store.Link, id store.LinkID) (*store.Link, error) {
	if i := slices.IndexFunc(pending, func(l store.Link) bool { return l.ID == id }); i >= 0 {
		return &pending[i], nil
	}
	l, err := s.store.LinkByID(ctx, id)
	if errors.Is(err, store.ErrNotFound) || l.State >= store.Deleted {
		return nil, nil
	}
	return &l, err
}

type chainWalk struct {
	*Service
	source Source
	reads  int
}

// ahead follows every chain from l, for a visitor who has passed the links
// before and brings a rest of path to be forwarded. A deleted link ends a chain.
func (w *chainWalk) ahead(l *store.Link, rest string, before []store.LinkID) error {
	if slices.Contains(before, l.ID) {
		return loop("the destination leads back to %s, so visitors would go round in a loop", w.domains.ShortURL(l.Key()))
	}
	if len(before) == maxHops {
		return loop("visitors would pass through more than %d short links in a row; link to the final destination instead", maxHops)
	}
	for _, url := range slices.Compact(slices.Sorted(slices.Values(l.Destinations()))) {
		next, err := w.nextLink(string(destination.AppendForwarded(nil, url, rest, "")))
		if err != nil {
			return err
		}
		if next.Link == nil || next.Preview || next.Link.State >= store.Deleted {
			continue
		}
		if err := w.ahead(next.Link, next.Rest, append(before, l.ID)); err != nil {
			return err
		}
	}
	return nil
}

// nextLink returns the link that a visitor of url reaches first, if any. The way
// there may lead through the domains' root and not-found URLs.
func (w *chainWalk) nextLink(url string) (Match, error) {
	for range maxHops {
		domain, path, own := w.domains.Own(url)
		if !own || path != "" && OwnPath(path) {
			break
		}
		if path != "" {
			w.reads++
			if w.reads > maxChainReads {
				return Match{}, errWideChain()
			}
			match, err := Lookup(w.source, domain, path)
			if match.Link != nil || err != nil {
				return match, err
			}
		}
		url = domain.RedirectFor(path)
	}
	return Match{}, nil
}

func errWideChain() error {
	return loop("the link is chained to over %d other short links; link to the final destinations instead", maxChainReads)
}

func loop(format string, args ...any) error { return fault.New(fault.Loop, format, args...).In("url") }
