package analytics

import "time"

// pacer makes long work give way to redirects when both share a core. A nil
// pacer never pauses.
//
// It sleeps, because runtime.Gosched would not do: the scheduler resumes a
// goroutine that yielded before it polls the network.
type pacer struct {
	a     *Aggregator
	steps int
	since time.Time
	turn  time.Duration
	// visits is the aggregator's count at the last pause, and visited when it last grew.
	visits  uint64
	visited time.Time
}

const (
	// A pause can cost a millisecond, so a turn is long while nobody visits.
	busyTurn, idleTurn = 400 * time.Microsecond, 10 * time.Millisecond
	// A nap that ends after lateNap found the core taken, as by a compaction
	// that the flush itself caused. More work then would starve the redirects.
	nap, lateNap, longestPause = 50 * time.Microsecond, 3 * time.Millisecond, 200 * time.Millisecond
	// A step is about one journal entry's worth of work.
	stepsPerCheck = 1024
)

func (a *Aggregator) newPacer() *pacer {
	a.mu.Lock()
	defer a.mu.Unlock()
	return &pacer{a: a, since: time.Now(), turn: idleTurn / 4, visits: a.visits}
}

func (p *pacer) step(n int) {
	if p == nil {
		return
	}
	if p.steps += n; p.steps >= stepsPerCheck {
		p.check()
	}
}

func (p *pacer) check() {
	if p.steps = 0; time.Since(p.since) < p.turn {
		return
	}
	start, busy := time.Now(), false
	for {
		before := time.Now()
		time.Sleep(nap)
		p.since = time.Now()
		p.a.mu.Lock()
		if p.visits != p.a.visits {
			p.visits, p.visited = p.a.visits, p.since
		}
		p.a.mu.Unlock()
		busy = p.since.Sub(p.visited) < time.Second
		if !busy || p.since.Sub(before) < lateNap || p.since.Sub(start) > longestPause {
			break
		}
	}
	// However busy the core, the work gets a share of it.
	if p.turn = idleTurn; busy {
		p.turn = max(busyTurn, p.since.Sub(start)/16)
	}
}
