package pace

import (
	"runtime"
	"testing"
	"time"
)

// fakeServer has a clock that moves only when it is told to.
type fakeServer struct {
	now    time.Time
	visits uint64
}

func (s *fakeServer) meter() *Meter {
	return newMeter(func() uint64 { return s.visits }, func() time.Time { return s.now })
}

func TestMeter(t *testing.T) {
	s := &fakeServer{now: time.Unix(1e9, 0), visits: 1e9}
	m := s.meter()
	cores := uint64(runtime.GOMAXPROCS(0))
	for _, step := range []struct {
		name         string
		after        time.Duration
		visits       uint64
		active, busy bool
	}{
		{"earlier visits do not count", 0, 0, false, false},
		{"one visit", time.Second, 1, true, false},
		{"just under the rate", time.Second, 1000*cores - 1, true, false},
		{"at the rate", time.Second, 1000 * cores, true, true},
		{"a short gap", rateWindow / 2, 0, true, true},
		{"a whole window without visits", rateWindow / 2, 0, true, false},
		{"a second without visits", rateWindow, 0, false, false},
	} {
		s.now = s.now.Add(step.after)
		s.visits += step.visits
		if active, busy := m.Active(), m.Busy(); active != step.active || busy != step.busy {
			t.Errorf("%s: active %v and busy %v, want %v and %v", step.name, active, busy, step.active, step.busy)
		}
	}
}

func TestPacer(t *testing.T) {
	const work, chunk = time.Second, 100 * time.Microsecond
	for _, c := range []struct {
		name           string
		visitsPerSleep uint64
		sleepTakes     time.Duration
		least, most    time.Duration // paused in all
	}{
		{"no visits", 0, time.Millisecond, work / 11, work / 9},
		{"visits", 1, time.Millisecond, 2 * work, 3 * work},
		{"visits, and the core is taken", 1, 10 * time.Millisecond, 15 * work, 17 * work},
	} {
		s := &fakeServer{now: time.Unix(1e9, 0)}
		var paused time.Duration
		p := newPacer(s.meter(), func(time.Duration) {
			s.now = s.now.Add(c.sleepTakes)
			s.visits += c.visitsPerSleep
			paused += c.sleepTakes
		})
		for range work / chunk {
			s.now = s.now.Add(chunk)
			p.Step(StepsPerCheck)
		}
		if paused < c.least || paused > c.most {
			t.Errorf("%s: %v of work paused for %v, want %v to %v", c.name, work, paused, c.least, c.most)
		}
	}
}
