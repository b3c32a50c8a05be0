package checker

import (
	"runtime"
	"sync/atomic"
	"time"

	"hop/analytics"
)

const (
	// idleShare is how many times as long as it has read and written a shift rests.
	idleShare = 19
	// requestGap passes between the starts of any two requests.
	requestGap = time.Second / 25
	// From rushVisits a second for each core, both waits are rushFactor times as long.
	// At full pace the checker would take about a seventh of a core from the redirects.
	rushVisits, rushFactor = 1000, 10
)

// pace makes the checker give way while redirects need the processor.
type pace struct {
	clicks *analytics.Aggregator
	rush   atomic.Bool
	// visits is the count at the time counted. Only measure uses them.
	visits  uint64
	counted time.Time
}

func newPace(clicks *analytics.Aggregator) *pace {
	visits, _ := clicks.Backlog()
	return &pace{clicks: clicks, visits: visits, counted: time.Now()}
}

// measure takes the rate of visits, if a tick has passed since it last did.
func (p *pace) measure() {
	if elapsed := time.Since(p.counted); elapsed >= tick {
		visits, _ := p.clicks.Backlog()
		p.rush.Store(float64(visits-p.visits)/elapsed.Seconds() >= float64(rushVisits*runtime.GOMAXPROCS(0)))
		p.visits, p.counted = visits, time.Now()
	}
}

func (p *pace) stretch(wait time.Duration) time.Duration {
	if p.rush.Load() {
		return rushFactor * wait
	}
	return wait
}
