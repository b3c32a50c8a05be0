package pace

import "time"

// StepsPerCheck is how many steps a Pacer counts before it reads the clock. A
// step is some tens of nanoseconds of work.
const StepsPerCheck = 1024

const (
	// The loop works this long between pauses. A pause can cost a millisecond,
	// so there are few of them while nobody visits.
	activeWorkTime = 400 * time.Microsecond
	idleWorkTime   = 10 * time.Millisecond

	sleepTime = 50 * time.Microsecond
	// A sleep that takes slowSleep shows that something else has the core, such as
	// a compaction. The pause then goes on, up to maxPause, or redirects would starve.
	slowSleep = 3 * time.Millisecond
	maxPause  = 200 * time.Millisecond
	// maxPausePerWork makes sure that the loop gets a share of even the busiest core.
	maxPausePerWork = 16
)

// Pacer pauses one long loop now and then, so that redirects on the same core
// get to run. A nil Pacer never pauses.
//
// It sleeps, because runtime.Gosched would not do: the scheduler resumes a
// goroutine that yielded before it polls the network.
type Pacer struct {
	meter *Meter
	sleep func(time.Duration)

	steps     int
	nextPause time.Time
}

// NewPacer returns a Pacer for a count of visits that never falls.
func NewPacer(visits func() uint64) *Pacer { return newPacer(NewMeter(visits), time.Sleep) }

func newPacer(meter *Meter, sleep func(time.Duration)) *Pacer {
	return &Pacer{meter: meter, sleep: sleep, nextPause: meter.now().Add(idleWorkTime / 4)}
}

// Step counts n steps of work, and pauses if a pause is due.
func (p *Pacer) Step(n int) {
	if p == nil {
		return
	}
	p.steps += n
	if p.steps >= StepsPerCheck {
		p.pauseIfDue()
	}
}

func (p *Pacer) pauseIfDue() {
	p.steps = 0
	start := p.meter.now()
	if start.Before(p.nextPause) {
		return
	}
	for now := start; ; {
		before := now
		p.sleep(sleepTime)
		now = p.meter.now()
		if !p.meter.Active() {
			p.nextPause = now.Add(idleWorkTime)
			return
		}
		if paused := now.Sub(start); now.Sub(before) < slowSleep || paused > maxPause {
			p.nextPause = now.Add(max(activeWorkTime, paused/maxPausePerWork))
			return
		}
	}
}
