package redirect

import (
	"hash/maphash"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"hop/store"
)

// shards is small, so that the largest link fits into one shard of a cache of the default size.
const shards = 8

// cache is an LRU bounded in bytes, in shards that each have their own lock.
// An entry is filed under its key's hash, and so must be compared with the key.
type cache struct {
	seed       maphash.Seed
	shardBytes int
	shards     [shards]shard
}

type shard struct {
	mu         sync.Mutex
	lru        *simplelru.LRU[uint64, entry]
	freeBytes  int
	generation generation
	gets       uint
	// refused is nil until the shard has filled. Then it holds 16 bits of the
	// hash of each key that admit lately refused.
	refused []uint16
}

// generation counts a shard's removals. A link that was read from the store before
// a removal may be the outdated link that was removed, so put does not add it.
type generation uint64

func newCache(bytes int) *cache {
	c := &cache{seed: maphash.MakeSeed(), shardBytes: bytes / shards}
	for i := range c.shards {
		s := &c.shards[i]
		s.freeBytes = c.shardBytes
		s.lru, _ = simplelru.NewLRU(math.MaxInt, func(_ uint64, e entry) { s.freeBytes += e.size() }) // the size is positive
	}
	return c
}

func (c *cache) shardOf(key store.Key) (*shard, uint64) {
	hash := maphash.String(c.seed, key.Code)
	if key.Domain != "" {
		hash += mix64(maphash.String(c.seed, key.Domain))
	}
	return &c.shards[hash%shards], hash
}

// get returns the key's entry, which may not be found, and the generation to pass to put.
func (c *cache) get(key store.Key) (e entry, g generation) {
	s, hash := c.shardOf(key)
	s.mu.Lock()
	// Get moves the entry to the front, which touches three others. Until the shard
	// is full the order matters little, so most lookups only Peek.
	s.gets++
	if s.refused != nil || s.gets%8 == 0 {
		e, _ = s.lru.Get(hash)
	} else {
		e, _ = s.lru.Peek(hash)
	}
	g = s.generation
	s.mu.Unlock()
	if e.key() != key {
		return entry{}, g
	}
	return e, g
}

func (c *cache) put(e entry, g generation) {
	s, hash := c.shardOf(e.key())
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.generation != g || e.size() > c.shardBytes {
		return
	}
	replaces := s.lru.Remove(hash)
	if !replaces && e.size() > s.freeBytes && !s.admit(hash) {
		return
	}
	s.lru.Add(hash, e)
	s.freeBytes -= e.size()
	for s.freeBytes < 0 {
		s.lru.RemoveOldest()
	}
}

// admit lets a key push others out only on its second visit, so that links
// which are visited once, as by a crawler, do not displace the popular ones.
func (s *shard) admit(hash uint64) bool {
	if s.refused == nil {
		s.refused = make([]uint16, s.lru.Len()+1)
	}
	slot, tag := &s.refused[hash/shards%uint64(len(s.refused))], uint16(hash>>48)
	seen := *slot == tag
	*slot = tag
	return seen
}

func (c *cache) remove(key store.Key) {
	s, hash := c.shardOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.generation++
	s.lru.Remove(hash)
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
