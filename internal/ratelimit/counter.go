package ratelimit

import (
	"hash/maphash"
	"math"
	"sync"
	"time"
)

// slots is the number of groups into which a counter gathers its events.
const slots = 16

// counter is a sliding window in fixed space. Events that fall in the same
// fifteenth of the window leave it together, when the last of them does. So no
// window ever holds more than its limit, a burst is released on time, and
// nothing is held for more than a fifteenth of a window too long.
type counter struct {
	window time.Duration
	last   [slots]int64 // Unix nanoseconds
	count  [slots]uint32
}

// live ignores what lies a window or more ahead, so that a clock that is set
// back cannot lock callers out until it catches up.
func (c *counter) live(slot int, now int64, window time.Duration) bool {
	age := time.Duration(now - c.last[slot])
	return age < window && age > -window
}

func (c *counter) add(at, n int64, window time.Duration) {
	slot := int(uint64(at) / uint64(window/(slots-1)+1) % slots)
	if !c.live(slot, at, window) {
		c.count[slot], c.last[slot] = 0, at
	}
	c.count[slot] = uint32(min(int64(c.count[slot])+n, math.MaxUint32))
	c.last[slot] = max(c.last[slot], at)
	c.window = window
}

// used returns the events in the window. A nil counter has none.
func (c *counter) used(now int64, window time.Duration) (n int64) {
	if c == nil {
		return 0
	}
	for slot := range slots {
		if c.live(slot, now, window) {
			n += int64(c.count[slot])
		}
	}
	return n
}

// wait returns how long it takes until n events have left the window.
func (c *counter) wait(now, n int64, window time.Duration) time.Duration {
	if c == nil {
		return 0
	}
	var wait time.Duration
	for n > 0 {
		next, leaving := time.Duration(math.MaxInt64), int64(0)
		for slot := range slots {
			switch left := time.Duration(c.last[slot]-now) + window; {
			case left <= wait || left > next || !c.live(slot, now, window):
			case left == next:
				leaving += int64(c.count[slot])
			default:
				next, leaving = left, int64(c.count[slot])
			}
		}
		if leaving == 0 {
			break
		}
		wait, n = next, n-leaving
	}
	return wait
}

// ways is the number of counters that compete for one place in a table.
const ways = 8

type set struct {
	keys     [ways]uint64
	counters [ways]counter
}

// table holds a bounded number of counters. When a set is full the counter
// with the fewest events goes, so a flood of one-time callers cannot wipe the
// count of a heavy one. Its methods need mu to be held.
type table struct {
	mu   sync.Mutex
	size uint64 // in sets, a power of two
	seed maphash.Seed
	sets []set // made on first use

	// unsent holds what other nodes have not been told. It is nil unless Run is syncing.
	unsent map[uint64]spending
}

func (t *table) init(counters uint64) { t.size, t.seed = counters/ways, maphash.MakeSeed() }

func (t *table) set(key uint64) *set { return &t.sets[maphash.Comparable(t.seed, key)&(t.size-1)] }

// find returns nil if the key has no counter.
func (t *table) find(key uint64) *counter {
	if t.sets == nil {
		return nil
	}
	s := t.set(key)
	for i := range ways {
		if s.keys[i] == key {
			return &s.counters[i]
		}
	}
	return nil
}

// open returns the key's counter, making room for it if need be.
func (t *table) open(key uint64, now int64) *counter {
	if c := t.find(key); c != nil {
		return c
	}
	if t.sets == nil {
		t.sets = make([]set, t.size)
	}
	s := t.set(key)
	// Starting anywhere gives equal counters equal chances.
	victim, fewest := 0, int64(math.MaxInt64)
	for n := range ways {
		i := (n + int(key%ways)) % ways
		if used := s.counters[i].used(now, s.counters[i].window); used < fewest {
			if victim, fewest = i, used; used == 0 {
				break
			}
		}
	}
	s.keys[victim], s.counters[victim] = key, counter{}
	return &s.counters[victim]
}

// spend counts events of this node's own.
func (t *table) spend(key uint64, now, n int64, window time.Duration) {
	t.open(key, now).add(now, n, window)
	if t.unsent != nil {
		t.noteUnsent(key, now, n, window)
	}
}
