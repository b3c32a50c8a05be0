package store

import "slices"

// Change is a set of writes that are stored together or not at all.
// A link or a record may appear in it only once.
type Change struct {
	// Creates are stored as given, if their ids and all their codes are free.
	Creates []Link
	// Updates each replace the link with the same id, if its stored version is
	// one less. An update keeps the domain and may add codes, but never drops
	// one. An update to Purged also erases the link's tally and rollups.
	Updates []Link
	// Verbatim lets new codes differ from existing aliases by case alone, as
	// codes that were issued elsewhere may.
	Verbatim bool

	// Tallies are added to the stored ones, and Buckets are merged into the
	// stored ones. Those of a purged link are dropped.
	Tallies []Tally
	Buckets []Bucket

	// Records are written if each one's condition holds. A record that must be
	// absent makes the whole change idempotent: a repeat gives a conflict.
	Records []RecordWrite
}

// Notice returns what watchers are told once the change is committed, and
// false if it holds nothing that they need to know.
func (c Change) Notice() (Notice, bool) {
	var n Notice
	for _, links := range [][]Link{c.Creates, c.Updates} {
		for i := range links {
			n.Links = append(n.Links, LinkNotice{ID: links[i].ID, Domain: links[i].Domain, Codes: links[i].Codes})
		}
	}
	for _, w := range c.Records {
		if !slices.Contains(n.Kinds, w.Kind) {
			n.Kinds = append(n.Kinds, w.Kind)
		}
	}
	return n, len(n.Links)+len(n.Kinds) > 0
}
