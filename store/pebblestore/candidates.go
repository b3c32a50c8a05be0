package pebblestore

import (
	"errors"
	"math"
	"slices"

	"hop/store"
	"hop/store/internal/segment"
)

// candidate is a link that the search index and the link's clicks do not rule out.
type candidate struct {
	at store.Cursor
	// sure is set if it matches for certain.
	sure bool
}

// candidateSource yields the candidates of a search, a batch at a time.
type candidateSource struct {
	*search
	spans  []segment.Span
	filter *segment.Filter
	usage  *usageReader
	batch  []candidate
}

// openCandidates also gives the search a new budget. The caller must close the source's usage.
func (s *search) openCandidates(counting bool) (*candidateSource, error) {
	spans, err := s.spans()
	if err != nil {
		return nil, err
	}
	s.readsLeft = s.allow(s.budget.readsPerSegment * len(spans))
	return &candidateSource{search: s, spans: spans, filter: segment.NewFilter(&s.query, counting), usage: s.newUsageReader()}, nil
}

// each calls fn for the candidates that follow an id, in the order Newest or Oldest, until it returns an error.
func (c *candidateSource) each(after store.LinkID, order store.Order, fn func(candidate) error) error {
	newestFirst := order == store.Newest
	emit := func(found []segment.Candidate) error {
		if err := c.addUsage(found); err != nil {
			return err
		}
		if newestFirst {
			slices.Reverse(c.batch)
		}
		for _, next := range c.batch {
			if !order.Follows(next.at, store.Cursor{ID: after}) {
				continue
			}
			if err := fn(next); err != nil {
				return err
			}
		}
		return nil
	}
	for _, span := range segment.Following(c.spans, after, newestFirst) {
		var err error
		if span.Indexed {
			err = c.emitSegment(span, emit)
		} else {
			err = c.emitGap(span, after, newestFirst, emit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *candidateSource) emitSegment(span segment.Span, emit func([]segment.Candidate) error) error {
	if err := c.interrupted(); err != nil {
		return err
	}
	changed, _, err := c.changedIn(span)
	if err != nil {
		return err
	}
	found, err := c.filter.Candidates(span, c.pagesOf(span), changed)
	if err != nil {
		return err
	}
	return emit(found)
}

// emitGap emits the links that have a wanted status in a span without a segment, each batch in order of id.
func (c *candidateSource) emitGap(span segment.Span, after store.LinkID, newestFirst bool, emit func([]segment.Candidate) error) error {
	const batchSize = 1024
	keys := spanRange(spaceID, span)
	keys.reverse = newestFirst
	if after != 0 {
		keys = keys.after(idKey(spaceID, after))
	}
	for {
		var found []segment.Candidate
		c.stepsLeft = math.MaxInt
		err := c.walk(keys, func(id store.LinkID) error {
			found = append(found, segment.Candidate{ID: id})
			if len(found) == batchSize {
				return errStop
			}
			return nil
		})
		if err != nil || len(found) == 0 {
			return err
		}
		keys = keys.after(idKey(spaceID, found[len(found)-1].ID))
		if newestFirst {
			slices.Reverse(found)
		}
		if err := emit(found); err != nil {
			return err
		}
	}
}

// addUsage sets the batch to the candidates that their clicks allow. They must be in order of id.
func (c *candidateSource) addUsage(found []segment.Candidate) error {
	c.batch = c.batch[:0]
	byClicks := c.query.Order == store.MostClicked
	for _, link := range found {
		next := candidate{at: store.Cursor{ID: link.ID}, sure: link.Sure}
		if byClicks || link.MaxClicks > 0 {
			tally, err := c.usage.tally(link.ID)
			if err != nil {
				return err
			}
			if !link.AllowsSpent(&c.query, tally.Spent) {
				continue
			}
			if byClicks {
				next.at.Clicks = tally.Clicks
			}
		}
		if !c.query.NotClickedSince.IsZero() {
			click, err := c.usage.recentClick(link.ID)
			if err != nil {
				return err
			}
			if click >= c.query.FirstRecentQuarter() {
				continue
			}
		}
		c.batch = append(c.batch, next)
	}
	return nil
}

// rankCandidates fills the ranking from the search index.
func (s *search) rankCandidates(top *ranking) error {
	source, err := s.openCandidates(false)
	if err != nil {
		return err
	}
	defer source.usage.close()
	take := func(at store.Cursor) error {
		if !top.wants(at) {
			return nil
		}
		ok, err := s.readMatches(at.ID)
		if ok {
			top.offer(at)
		}
		if top.full() {
			return errStop
		}
		return err
	}
	takeCandidate := func(c candidate) error { return take(c.at) }
	switch {
	case s.query.Order == store.Oldest:
		err = source.each(s.query.After.ID, store.Oldest, takeCandidate)
	case s.inOrderOfDate():
		err = source.each(s.query.After.ID, store.Newest, takeCandidate)
	default:
		err = source.eachByClicks(take)
	}
	if errors.Is(err, errStop) {
		return nil
	}
	return err
}

// eachByClicks calls fn for the candidates after the query's cursor in order of clicks, until it
// returns an error. It holds only the best of them, and goes through all again if fn wants more.
func (c *candidateSource) eachByClicks(fn func(store.Cursor) error) error {
	const growth = 16
	round := store.Query{Order: store.MostClicked, After: c.query.After, Limit: c.allow(c.budget.readsPerSegment * 4)}
	for ; ; round.Limit *= growth {
		best := &ranking{query: &round}
		// Newest first, so that a link never displaces one with as many clicks.
		err := c.each(0, store.Newest, func(next candidate) error {
			best.offer(next.at)
			return nil
		})
		if err != nil {
			return err
		}
		best.trim()
		for _, at := range best.best {
			if err := fn(at); err != nil {
				return err
			}
		}
		if !best.full() {
			return nil
		}
		round.After = best.last
	}
}

// eachCandidateThatMatches calls fn for the links that match, in no useful order.
// It reads no link until it knows that it can read all that it must.
func (s *search) eachCandidateThatMatches(fn func(store.LinkID) error) error {
	source, err := s.openCandidates(true)
	if err != nil {
		return err
	}
	defer source.usage.close()
	var unsure []store.LinkID
	err = source.each(0, store.Oldest, func(c candidate) error {
		if c.sure {
			return fn(c.at.ID)
		}
		if len(unsure) == s.readsLeft {
			return errOverBudget
		}
		unsure = append(unsure, c.at.ID)
		return nil
	})
	for i := 0; i < len(unsure) && err == nil; i++ {
		var ok bool
		if ok, err = s.readMatches(unsure[i]); ok {
			err = fn(unsure[i])
		}
	}
	return err
}
