package analytics

import "time"

// pacer makes long work give way to redirects when both share a core. A nil
// pacer never pauses.
//
// It sleeps, because runtime.Gosched would not do: the scheduler resumes a
// goroutine that yielded before it polls the network.
type pacer struct {
	a      *Aggregator
	steps  int
	since  time.Time
	turn   time.Duration
	visits uint64
}

const (
	// A pause can cost a millisecond, so a turn is long while nobody visits.
	busyTurn, idleTurn = 400 * time.Microsecond, 10 * time.Millisecond
	// A step is about one journal entry's worth of work.
	stepsPerCheck = 1024
)

func (a *Aggregator) newPacer() *pacer {
	return &pacer{a: a, since: time.Now(), turn: idleTurn / 4}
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
	time.Sleep(50 * time.Microsecond)
	p.a.mu.Lock()
	visits := p.a.visits
	p.a.mu.Unlock()
	if p.turn = idleTurn; visits != p.visits {
		p.turn = busyTurn
	}
	p.since, p.visits = time.Now(), visits
}
