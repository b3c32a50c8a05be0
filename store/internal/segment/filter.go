package segment

import (
	"math"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"hop/store"
)

// Candidate is a link that may match a query.
type Candidate struct {
	ID store.LinkID
	// Sure is set if the link matches for certain, as long as it passes AllowsSpent
	// and the query's NotClickedSince. A segment knows nothing of clicks.
	Sure bool
	// MaxClicks is the link's, if it is known and the query's Availability depends on it. Otherwise it is 0.
	MaxClicks uint64
}

// AllowsSpent is false if the Spent of the link's tally rules it out.
func (c Candidate) AllowsSpent(q *store.Query, spent uint64) bool {
	return c.MaxClicks == 0 || (spent >= c.MaxClicks) == (q.Availability == store.AvailabilityUsedUp)
}

// Filter finds the candidates of one query in segments. It is not safe for concurrent use.
type Filter struct {
	query *store.Query
	// facts are the clauses that are the same in every segment.
	facts   []clause
	redated clause
	grams   []gram
	// exact is set if the lists and times leave only links that match, blocked ones aside.
	exact bool
	// suspects picks the hosts that may be blocked. It is nil if the search need not know.
	suspects *clause
	// needsTimes and needsAvailability say whether the query depends on a link's rowTimes.
	needsTimes, needsAvailability bool

	// These are used again for each segment.
	rows  []row
	ids   []store.LinkID
	times []rowTimes
	link  store.Link
	found []Candidate
}

// clause stands for the rows of some lists together.
type clause struct {
	pages []Page
	wants func(name []byte) bool
}

// maxGrams bounds the pages that a search reads for its text in each segment.
const maxGrams = 24

// NewFilter prepares a query, of which it ignores IDs, NotClickedSince and the order.
// If counting is set, it does more work so that more candidates are Sure.
func NewFilter(q *store.Query, counting bool) *Filter {
	f := &Filter{query: q, redated: anyOf([]store.Term{factRedated})}
	for _, facts := range factsSought(q) {
		f.facts = append(f.facts, anyOf(facts))
	}
	texts := q.Substrings()
	if q.URL != "" {
		texts = append(texts, store.Fold(q.URL))
	}
	f.grams = gramsSought(texts)
	f.exact = len(texts) == 0

	f.needsAvailability = q.Availability != "" && slices.Contains(q.WantedStatuses(), store.StatusActive)
	f.needsTimes = f.needsAvailability ||
		!q.CreatedAfter.IsZero() || !q.CreatedBefore.IsZero() || !q.UpdatedBefore.IsZero() || !q.ExpiresBefore.IsZero()
	switch {
	case q.Availability == store.AvailabilityBlocked && q.Blocklist == nil:
		f.facts = append(f.facts, anyOf(nil))
	case q.Availability == store.AvailabilityBlocked:
		f.facts = append(f.facts, suspectHosts(q.Blocklist))
		f.exact, f.needsAvailability = false, false
	case f.needsAvailability && q.Blocklist != nil && counting:
		f.suspects = new(suspectHosts(q.Blocklist))
	case f.needsAvailability && q.Blocklist != nil:
		f.exact = false
	}
	return f
}

func anyOf(facts []store.Term) clause {
	var pages []Page
	names := map[string]bool{}
	for _, fact := range facts {
		page, name := listOf(fact)
		pages = append(pages, page)
		names[name] = true
	}
	slices.Sort(pages)
	return clause{slices.Compact(pages), func(name []byte) bool { return names[string(name)] }}
}

func suspectHosts(blocklist store.Blocklist) clause {
	const maxRemembered = 200_000
	verdicts := map[string]bool{}
	return clause{[]Page{HostsPage}, func(host []byte) bool {
		suspect, known := verdicts[string(host)]
		if !known {
			suspect = blocklist.MayBlockHost(string(host))
			if len(verdicts) < maxRemembered {
				verdicts[string(host)] = suspect
			}
		}
		return suspect
	}}
}

// gramsSought returns up to maxGrams of the texts' grams, spread over all of them.
// Neighbours overlap and so say much the same, which is why every third comes first.
func gramsSought(texts []string) []gram {
	var all, sought []gram
	for _, text := range texts {
		all = appendGrams(all, text)
	}
	stride := max(3, len(all)/maxGrams+1)
	for offset := range stride {
		// The end of a URL is rarer than its start.
		for i := len(all) - 1 - offset; i >= 0 && len(sought) < maxGrams; i -= stride {
			if !slices.Contains(sought, all[i]) {
				sought = append(sought, all[i])
			}
		}
	}
	return sought
}

// clauses returns what a row of a segment must be in, the likely narrowest first.
func (f *Filter) clauses(span Span) []clause {
	clauses := make([]clause, 0, len(f.grams)+len(f.facts))
	if f.isOutsideCreation(span) {
		clauses = append(clauses, f.redated)
	}
	for _, g := range f.grams {
		page, wanted := bucketList(g.bucket(span.First))
		clauses = append(clauses, clause{[]Page{page}, func(name []byte) bool { return len(name) == 1 && name[0] == wanted }})
	}
	return append(clauses, f.facts...)
}

// isOutsideCreation reports whether the ids of a span all stand for times that the query rules out.
func (f *Filter) isOutsideCreation(span Span) bool {
	after, before := f.query.CreatedAfter, f.query.CreatedBefore
	return !after.IsZero() && span.Last < store.NewLinkID(after, 0) ||
		!before.IsZero() && span.First > store.NewLinkID(before, math.MaxUint64)
}

// ListPages returns the pages of lists that Candidates may read of a segment, once each.
func (f *Filter) ListPages(span Span) []Page {
	var pages []Page
	for _, c := range f.clauses(span) {
		pages = append(pages, c.pages...)
	}
	slices.Sort(pages)
	return slices.Compact(pages)
}

// RowPages returns the other pages that Candidates reads. They are larger, and most segments
// of most searches need none of them. It reads the ListPages to find out.
func (f *Filter) RowPages(span Span, read Reader) []Page {
	if matching, _, err := f.intersect(span, read); err != nil || matching.None() {
		return nil // Candidates returns the error
	}
	pages := []Page{idsPage}
	if f.needsTimes {
		pages = append(pages, timesPage)
	}
	if f.suspects != nil {
		pages = append(pages, HostsPage)
	}
	return pages
}

// Candidates returns the links of a segment that may match, in order of id. The changed
// links, whose ids must be in order, are all among them. The result is valid until the next call.
func (f *Filter) Candidates(span Span, read Reader, changed []store.LinkID) ([]Candidate, error) {
	matching, exact, err := f.intersect(span, read)
	if err != nil {
		return nil, err
	}
	f.found = f.found[:0]
	suspect := &bitset.BitSet{}
	if matching.Any() {
		if err := f.readColumns(read, matching); err != nil {
			return nil, err
		}
		if f.suspects != nil {
			if suspect, err = f.union(*f.suspects, read); err != nil {
				return nil, err
			}
		}
	}
	for r := range matching.EachSet() {
		c := Candidate{ID: f.ids[r], Sure: exact && suspect != nil && !suspect.Test(r)}
		for len(changed) > 0 && changed[0] < c.ID {
			f.found = append(f.found, Candidate{ID: changed[0]})
			changed = changed[1:]
		}
		isChanged := len(changed) > 0 && changed[0] == c.ID
		if !isChanged && (!f.needsTimes || f.passesTimes(&f.times[r], &c)) {
			f.found = append(f.found, c)
		}
	}
	for _, id := range changed {
		f.found = append(f.found, Candidate{ID: id})
	}
	return f.found, nil
}

// intersect returns the rows that are in every clause, and whether that makes them Sure.
func (f *Filter) intersect(span Span, read Reader) (matching *bitset.BitSet, exact bool, err error) {
	exact = f.exact
	for _, c := range f.clauses(span) {
		rows, err := f.union(c, read)
		switch {
		case err != nil:
			return nil, false, err
		case rows == nil:
			exact = false
			continue
		case matching == nil:
			matching = rows
		default:
			matching.InPlaceIntersection(rows)
		}
		if matching.None() {
			break
		}
	}
	return matching, exact, nil // the clause of statuses has given it a value
}

// union returns the rows of a clause, or nil if it needs the page of hosts and a purge has deleted that.
func (f *Filter) union(c clause, read Reader) (*bitset.BitSet, error) {
	rows := bitset.New(Size)
	for _, page := range c.pages {
		readPage := read.required
		if page == HostsPage {
			readPage = read
		}
		data, err := readPage(page)
		if data == nil || err != nil {
			return nil, err
		}
		f.rows = f.rows[:0]
		err = eachList(data, func(name, packed []byte) {
			if c.wants(name) {
				f.rows = unpackRows(f.rows, packed)
			}
		})
		if err != nil {
			return nil, err
		}
		for _, r := range f.rows {
			rows.Set(uint(r))
		}
	}
	return rows, nil
}

// readColumns sets ids and, if they are needed, times. Both then have all of the rows.
func (f *Filter) readColumns(read Reader, rows *bitset.BitSet) (err error) {
	if f.ids, err = readIDs(f.ids[:0], read); err != nil {
		return err
	}
	if _, beyond := rows.NextSet(uint(len(f.ids))); beyond {
		return errDamaged
	}
	if !f.needsTimes {
		return nil
	}
	f.times, err = readTimes(f.times[:0], read)
	if err == nil && len(f.times) != len(f.ids) {
		return errDamaged
	}
	return err
}

// passesTimes reports whether a link can match, whatever it has spent, and sets the candidate's MaxClicks.
func (f *Filter) passesTimes(times *rowTimes, c *Candidate) bool {
	q, l := f.query, &f.link
	times.copyTo(l)
	switch {
	case !q.MatchesTimes(l):
		return false
	case !f.needsAvailability:
		return true
	}
	c.MaxClicks = l.MaxClicks
	if q.Availability == store.AvailabilityUsedUp {
		return l.MaxClicks > 0
	}
	return l.Availability(q.Now, 0, nil) == q.Availability
}
