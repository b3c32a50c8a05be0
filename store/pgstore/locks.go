package pgstore

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"hop/store"
)

// A commit takes advisory locks on all that it touches, in ascending order and
// before it reads, so commits cannot deadlock and what they read stays true.
// Unlike row locks they also cover rows that do not exist yet. They are striped
// because PostgreSQL has room for only a few thousand.
//
// Nodes of different releases must agree on these numbers.
const (
	lockSpace  int64 = 0x686f70 << 32 // "hop"
	schemaLock       = lockSpace
	// indexerLock is held while a segment of the search index is built.
	indexerLock = lockSpace + 1
	// hostsLock keeps a segment from storing the host of a link that is being purged.
	hostsLock = lockSpace + 2
	stripes   = 256
)

type lockClass int64

// Statistics come first: a commit that waits for a flush then holds nothing
// that a create or a Spend needs.
const (
	statsLocks lockClass = iota + 1
	codeLocks
	recordLocks
	linkLocks
)

func (c lockClass) of(name []byte) int64 {
	return c.stripe(int64(crc32.ChecksumIEEE(name) % stripes))
}

func (c lockClass) stripe(n int64) int64 { return lockSpace | int64(c)<<16 | n }

func (c lockClass) ofLink(id store.LinkID) int64 {
	return c.of(binary.BigEndian.AppendUint64(nil, uint64(id)))
}

func locksOf(change *store.Change) []int64 {
	var locks []int64
	for _, l := range linksOf(change) {
		locks = append(locks, linkLocks.ofLink(l.ID))
		for _, c := range l.Codes {
			locks = append(locks, codeLocks.of(store.AppendFold([]byte(l.Domain+"/"), c.Text)))
		}
		if l.State == store.Purged {
			locks = append(locks, hostsLock, statsLocks.ofLink(l.ID))
		}
	}
	for _, id := range countedLinks(change) {
		locks = append(locks, statsLocks.ofLink(id))
	}
	for _, w := range change.Records {
		locks = append(locks, recordLocks.of([]byte(string(w.Kind)+"/"+w.Key)))
	}
	slices.Sort(locks)
	return slices.Compact(locks)
}

// linksOf returns the creates and then the updates.
func linksOf(change *store.Change) []*store.Link {
	links := make([]*store.Link, 0, len(change.Creates)+len(change.Updates))
	for _, list := range [][]store.Link{change.Creates, change.Updates} {
		for i := range list {
			links = append(links, &list[i])
		}
	}
	return links
}

// countedLinks returns the links that get a tally or a bucket, once each.
func countedLinks(change *store.Change) []store.LinkID {
	var ids []store.LinkID
	for _, t := range change.Tallies {
		ids = append(ids, t.Link)
	}
	for _, b := range change.Buckets {
		ids = append(ids, b.Link)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
