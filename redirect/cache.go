package redirect

import (
	"hash/maphash"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"hop/store"
)

// entry is what the cache holds under a key: a link, or the aliases that
// share a folded form. Only its verdict ever changes.
type entry struct {
	id  store.LinkID
	url string
	// expires is in Unix seconds, and math.MaxInt64 for never.
	expires int64
	// verdict is the blocklist's generation times two, plus one if it blocks the link.
	verdict atomic.Uint64
	// link is nil for a plain link, of which the fields above say all that a visit needs.
	link    *store.Link
	aliases []string
	size    int
}

// Rough sizes in memory, of an entry with its place in the LRU and of a store.Link.
const entryBytes, linkBytes = 240, 400

func linkEntry(l *store.Link) *entry {
	e := &entry{id: l.ID, url: strings.Clone(l.URL), expires: math.MaxInt64, size: entryBytes + len(l.URL)}
	if !l.ExpiresAt.IsZero() {
		e.expires = l.ExpiresAt.Unix()
	}
	plain := l.Status() == store.StatusActive && len(l.Codes) == 1 && !l.Guarded() && l.StartsAt.IsZero() &&
		l.FallbackURL == "" && !l.ForwardQuery && !l.ForwardPath && l.RedirectStatus == 0 &&
		l.Rules == nil && l.Variants == nil && l.Preview == store.Preview{}
	if !plain {
		packed, _ := store.AppendLink(nil, l) // it came from the store
		e.link, e.size = l, e.size+linkBytes+2*len(packed)
	}
	return e
}

// asLink returns the entry's link. Of a plain one it has only what a visit needs.
func (e *entry) asLink(key store.Key) *store.Link {
	if e.link != nil {
		return e.link
	}
	l := &store.Link{ID: e.id, Domain: key.Domain, Codes: []store.Code{{Text: strings.Clone(key.Code)}}, URL: e.url}
	if e.expires != math.MaxInt64 {
		l.ExpiresAt = time.Unix(e.expires, 0)
	}
	return l
}

// shards are few enough that, by default, the largest link fits into one.
const shards = 16

// cache is an LRU bounded in bytes, in shards that each have their own lock.
type cache struct {
	seed       maphash.Seed
	shardBytes int
	shards     [shards]shard
}

type shard struct {
	mu  sync.Mutex
	lru *simplelru.LRU[store.Key, *entry]
	// room is the bytes left.
	room int
	// generation counts removals. What was read from the store before one may
	// be the very link that it removed, and so must not be added.
	generation uint64
	gets       uint
}

func newCache(bytes int) *cache {
	c := &cache{seed: maphash.MakeSeed(), shardBytes: bytes / shards}
	for i := range c.shards {
		s := &c.shards[i]
		s.room = c.shardBytes
		s.lru, _ = simplelru.NewLRU(math.MaxInt, func(_ store.Key, e *entry) { s.room += e.size }) // the size is positive
	}
	return c
}

func (c *cache) shard(key store.Key) *shard {
	return &c.shards[maphash.String(c.seed, key.Code)%shards]
}

// get returns the entry, or else nil and the generation to pass to add.
func (c *cache) get(key store.Key) (*entry, uint64) {
	s := c.shard(key)
	s.mu.Lock()
	// Moving an entry to the front touches three others. A popular one still gets there.
	var e *entry
	if s.gets++; s.gets%4 == 0 {
		e, _ = s.lru.Get(key)
	} else {
		e, _ = s.lru.Peek(key)
	}
	generation := s.generation
	s.mu.Unlock()
	return e, generation
}

func (c *cache) add(key store.Key, e *entry, generation uint64) {
	s := c.shard(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.generation != generation || e.size > c.shardBytes || s.lru.Contains(key) {
		return
	}
	s.lru.Add(key, e)
	for s.room -= e.size; s.room < 0; {
		s.lru.RemoveOldest()
	}
}

func (c *cache) remove(key store.Key) {
	s := c.shard(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.generation++
	s.lru.Remove(key)
}

func (c *cache) clear() {
	for i := range c.shards {
		s := &c.shards[i]
		s.mu.Lock()
		s.generation++
		s.lru.Purge()
		s.mu.Unlock()
	}
}
