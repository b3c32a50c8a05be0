package segment

import (
	"crypto/sha256"
	"unicode/utf8"

	"hop/store"
)

// The kinds of facts, besides the campaigns and metadata among a link's Terms.
const (
	factStatus    store.Term = "S"
	factTag       store.Term = "T"
	factOwner     store.Term = "O"
	factPersonal  store.Term = "P" // the owner of a link in no workspace
	factWorkspace store.Term = "W"
	factDomain    store.Term = "D"
	factSymbol    store.Term = "C" // a character of the SearchText
)

// These facts spare a search the times of most rows.
const (
	factStarts  store.Term = "Fs"
	factExpires store.Term = "Fe"
	factLimited store.Term = "Fl"
	// factRedated is for a link whose id does not tell when it was created.
	factRedated store.Term = "Fr"
)

// factsOf appends the facts of a link, symbols aside, and its hosts.
func factsOf(facts []store.Term, l *store.Link) []store.Term {
	facts = append(facts,
		factStatus+store.Term(l.Status()), factOwner+store.Term(l.Owner), factDomain+store.Term(l.Domain))
	if l.Workspace != "" {
		facts = append(facts, factWorkspace+store.Term(l.Workspace))
	} else {
		facts = append(facts, factPersonal+store.Term(l.Owner))
	}
	for _, tag := range l.Tags {
		facts = append(facts, factTag+store.Term(tag))
	}
	addIf := func(holds bool, fact store.Term) {
		if holds {
			facts = append(facts, fact)
		}
	}
	addIf(!l.StartsAt.IsZero(), factStarts)
	addIf(!l.ExpiresAt.IsZero(), factExpires)
	addIf(l.MaxClicks > 0, factLimited)
	addIf(store.NewLinkID(l.CreatedAt, uint64(l.ID)) != l.ID, factRedated)
	return append(facts, l.Terms()...)
}

// factsSought returns sets of facts, and hosts. A link that matches has one of each set.
func factsSought(q *store.Query) (sets [][]store.Term) {
	one := func(fact store.Term) { sets = append(sets, []store.Term{fact}) }
	for _, term := range q.Terms() {
		one(term)
	}
	for _, text := range q.Substrings() {
		// A longer text has enough grams.
		if utf8.RuneCountInString(text) <= 3 {
			for _, r := range text {
				if isSymbol(r) {
					one(symbolFact(r))
				}
			}
		}
	}
	if q.Availability == store.AvailabilityScheduled {
		one(factStarts)
	}
	if q.Availability == store.AvailabilityExpired || !q.ExpiresBefore.IsZero() {
		one(factExpires)
	}
	if q.Availability == store.AvailabilityUsedUp {
		one(factLimited)
	}
	if q.Tag != "" {
		one(factTag + store.Term(q.Tag))
	}
	if q.Owner != "" {
		one(factOwner + store.Term(q.Owner))
	}
	if q.Domain != nil {
		one(factDomain + store.Term(*q.Domain))
	}
	if q.Scope != nil {
		var holders []store.Term
		if q.Scope.Owner != "" {
			holders = append(holders, factPersonal+store.Term(q.Scope.Owner))
		}
		for _, workspace := range q.Scope.Workspaces {
			holders = append(holders, factWorkspace+store.Term(workspace))
		}
		sets = append(sets, holders)
	}
	var statuses []store.Term
	for _, status := range q.WantedStatuses() {
		statuses = append(statuses, factStatus+store.Term(status))
	}
	return append(sets, statuses)
}

// listOf returns where the rows that have a fact or a host are listed. A fact's page and
// name are 69 bits of its SHA-256, so a count can rely on them without reading links.
func listOf(fact store.Term) (page Page, name string) {
	if host, ok := fact.Host(); ok {
		return HostsPage, host
	}
	sum := sha256.Sum256([]byte(fact))
	return firstFactPage + Page(sum[8]%factPages), string(sum[:8])
}

// isSymbol is true of all but the ASCII letters and digits of a folded text. Each symbol is a
// fact, so that a search for "é" or "%" needs no trigram. Any one or two letters or
// digits are common enough in generated codes to fill a page soon.
func isSymbol(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }

func symbolFact(r rune) store.Term { return factSymbol + store.Term(r) }

// A gram is three characters that follow each other in a folded text.
type gram uint64

func appendGrams(grams []gram, folded string) []gram {
	const runeBits = 21
	var window gram
	seen := 0
	for _, r := range folded {
		window = (window<<runeBits | gram(r)) & (1<<(3*runeBits) - 1)
		seen++
		if seen >= 3 {
			grams = append(grams, window)
		}
	}
	return grams
}

// Grams share textBuckets lists. More lists would spare reads, and take more disk.
const (
	textBucketBits = 12
	textBuckets    = 1 << textBucketBits
)

// bucket returns the gram's list in the segment that starts at an id. It differs
// between segments, so a rare gram shares its list with a common one in few of them.
func (g gram) bucket(first store.LinkID) int {
	mixed := (uint64(g) + uint64(first)*0xd6e8feb86659fd93) * 0x9e3779b97f4a7c15
	return int((mixed ^ mixed>>32) * 0xbf58476d1ce4e5b9 >> (64 - textBucketBits))
}

func bucketList(bucket int) (page Page, name byte) {
	return firstTextPage + Page(bucket/bucketsPerPage), byte(bucket % bucketsPerPage)
}
