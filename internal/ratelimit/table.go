package ratelimit

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"sync"
	"time"
)

// ways is the number of counters in a set. A key's hash decides its set, as in a set-associative cache.
const ways = 8

// set keeps a summary of each counter beside the keys, so that most visits
// need not read the counters.
type set struct {
	keys [ways]uint64
	// held sums a counter's slots, stale ones too, so it is never less than used.
	held [ways]int64
	// until is when the counter's last event leaves the window.
	until    [ways]int64
	counters [ways]counter
}

// table holds a bounded number of counters. When a set is full, the counter
// with the fewest events is evicted, so a flood of one-time callers cannot wipe
// the count of a busy one. Its methods need mu to be held.
type table struct {
	mu   sync.Mutex
	size uint64 // in sets
	// salt is odd and secret, so that callers cannot choose keys that share a set.
	salt uint64
	sets []set // made on first use

	// unsent holds what other nodes have not been told. It is nil unless Run is syncing.
	unsent map[uint64]increment
}

func (t *table) init(counters uint64) { t.size, t.salt = counters/ways, rand.Uint64()|1 }

// locate returns the key's set and its place there, which is -1 if it has none.
func (t *table) locate(key uint64) (*set, int) {
	if t.sets == nil {
		t.sets = make([]set, t.size)
	}
	index, _ := bits.Mul64(key*t.salt, t.size)
	s := &t.sets[index]
	for i := range ways {
		if s.keys[i] == key {
			return s, i
		}
	}
	return s, -1
}

// find returns nil if the key has no counter.
func (t *table) find(key uint64) *counter { return t.findHolding(key, 0) }

// findHolding returns nil also if the counter surely has fewer than n events.
func (t *table) findHolding(key uint64, n int64) *counter {
	if s, i := t.locate(key); i >= 0 && s.held[i] >= n {
		return &s.counters[i]
	}
	return nil
}

// add counts events that happened at or before now, making room if need be.
func (t *table) add(key uint64, now, at, n int64, window time.Duration) {
	s, i := t.locate(key)
	if i < 0 {
		i = s.placeToEvict(key, now)
		s.keys[i], s.held[i], s.until[i], s.counters[i] = key, 0, 0, counter{}
	}
	s.held[i] += s.counters[i].add(at, n, window)
	s.until[i] = max(s.until[i], at+int64(window))
}

// placeToEvict returns the place of an expired counter, or else of the one with the fewest
// events. The search starts at a place that varies, to give equal counters equal chances.
func (s *set) placeToEvict(key uint64, now int64) int {
	place, fewest := 0, int64(math.MaxInt64)
	for n := range ways {
		i := (n + int(key%ways)) % ways
		if s.until[i] <= now {
			return i
		}
		if s.held[i] < fewest {
			place, fewest = i, s.held[i]
		}
	}
	return place
}

// spend counts events of this node's own.
func (t *table) spend(key uint64, now, n int64, window time.Duration) {
	t.add(key, now, now, n, window)
	if t.unsent != nil {
		t.noteUnsent(key, now, n, window)
	}
}
