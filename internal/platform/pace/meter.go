// Package pace makes background work slow down while redirects need the
// processor. A Meter says how busy the server is, and a Pacer pauses a long loop.
package pace

import (
	"runtime"
	"sync"
	"time"
)

const (
	// activeFor is how long after a visit the server counts as active.
	activeFor = time.Second
	// rateWindow is the shortest time over which a rate of visits is measured.
	rateWindow = 500 * time.Millisecond
	// busyRate is the visits a second, for each core, from which the server is busy.
	busyRate = 1000
)

// Meter works out the server's load from its count of visits. It starts no
// goroutine: each call reads the count. It is safe for concurrent use.
type Meter struct {
	visits func() uint64
	now    func() time.Time

	mu sync.Mutex
	// lastVisit is the first sample that had the present count. Its time is zero
	// until the count has grown.
	lastVisit   sample
	windowStart sample
	// rate is the visits a second in the last complete window.
	rate float64
}

type sample struct {
	visits uint64
	at     time.Time
}

// NewMeter returns a Meter for a count of visits that never falls.
func NewMeter(visits func() uint64) *Meter { return newMeter(visits, time.Now) }

func newMeter(visits func() uint64, now func() time.Time) *Meter {
	count := visits()
	return &Meter{visits: visits, now: now, lastVisit: sample{visits: count}, windowStart: sample{count, now()}}
}

// Active reports whether the meter has seen a new visit in the last second.
func (m *Meter) Active() bool {
	sinceVisit, _ := m.measure()
	return sinceVisit < activeFor
}

// Busy reports whether there are at least 1,000 visits a second for each core.
// The rate is averaged between calls that are at least half a second apart.
func (m *Meter) Busy() bool {
	_, rate := m.measure()
	return rate >= float64(busyRate*runtime.GOMAXPROCS(0))
}

func (m *Meter) measure() (sinceVisit time.Duration, rate float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	latest := sample{m.visits(), m.now()}
	if latest.visits != m.lastVisit.visits {
		m.lastVisit = latest
	}
	if elapsed := latest.at.Sub(m.windowStart.at); elapsed >= rateWindow {
		m.rate = float64(latest.visits-m.windowStart.visits) / elapsed.Seconds()
		m.windowStart = latest
	}
	return latest.at.Sub(m.lastVisit.at), m.rate
}
