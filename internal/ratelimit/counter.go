package ratelimit

import (
	"math"
	"time"
)

// slots is the number of groups into which a counter gathers its events.
const slots = 16

// counter is a sliding window in fixed space. Events that fall in the same
// fifteenth of the window leave it together, when the last of them does. So no
// window ever holds more than its limit, a burst is released on time, and
// nothing is held for more than a fifteenth of a window too long.
type counter struct {
	last  [slots]int64 // Unix nanoseconds
	count [slots]uint32
}

// live ignores what lies a window or more ahead, so that a clock that is set
// back cannot lock callers out until it catches up.
func (c *counter) live(slot int, now int64, window time.Duration) bool {
	age := time.Duration(now - c.last[slot])
	return age < window && age > -window
}

// add returns by how much the sum of all slots has changed.
func (c *counter) add(at, n int64, window time.Duration) int64 {
	slot := int(uint64(at) / uint64(window/(slots-1)+1) % slots)
	before := int64(c.count[slot])
	if !c.live(slot, at, window) {
		c.count[slot], c.last[slot] = 0, at
	}
	c.count[slot] = uint32(min(int64(c.count[slot])+n, math.MaxUint32))
	c.last[slot] = max(c.last[slot], at)
	return int64(c.count[slot]) - before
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
