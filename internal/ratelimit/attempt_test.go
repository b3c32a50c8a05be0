package ratelimit

import (
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
	"hop/store"
)

// guesses returns how many wrong passwords are tried before one is refused.
func guesses(t *testing.T, l *Limiter, addr netip.Addr, subject string, most int) (n int) {
	t.Helper()
	for range most {
		if _, err := l.Attempt(t.Context(), addr, subject, func() bool { n++; return false }); err != nil && !fault.Is(err, fault.RateLimited) {
			t.Error(err)
		}
	}
	return n
}

func TestGuessesAreExactAcrossNodesAndRestarts(t *testing.T) {
	var c clock
	s := pebbletest.New(t)
	var tried atomic.Int64
	var wg sync.WaitGroup
	for range 3 {
		node := limiter(t, s, c.now, "")
		for range 30 {
			wg.Go(func() { tried.Add(int64(guesses(t, node, home, "ann", 1))) })
		}
	}
	wg.Wait()
	if tried.Load() != 10 {
		t.Errorf("%d guesses were tried", tried.Load())
	}

	restarted := limiter(t, s, c.now, "")
	c.advance(15*time.Minute - time.Second)
	if ok, err := restarted.Attempt(t.Context(), home, " ANN", func() bool { return true }); ok || fault.From(err).RetryAfter != time.Second {
		t.Errorf("a second early: %v, %v", ok, err)
	}
	if guesses(t, restarted, home.Next(), "ann", 1)+guesses(t, restarted, home, "bob", 1) != 2 {
		t.Error("another address or account is refused")
	}
	c.advance(time.Second)
	if guesses(t, restarted, home, "ann", 20) != 10 {
		t.Error("the window did not pass")
	}
}

func TestOnlyFailuresCount(t *testing.T) {
	l := limiter(t, pebbletest.New(t), new(clock).now, "")
	guesses(t, l, home, "link:1", 9)
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() {
			if ok, err := l.Attempt(t.Context(), home, "link:1", func() bool { return true }); !ok || err != nil {
				t.Errorf("the right password gave %v, %v", ok, err)
			}
		})
	}
	wg.Wait()
	if n := guesses(t, l, home, "link:1", 20); n != 1 || l.addressLocks.Len()+l.subjectLocks.Len() > 0 {
		t.Errorf("%d guesses were left, and %d locks", n, l.addressLocks.Len()+l.subjectLocks.Len())
	}
}

func TestGuessesPerUser(t *testing.T) {
	l := limiter(t, pebbletest.New(t), new(clock).now, `{name="spread", on="login", per="user", limit=15, window="1h"}`)
	if first, second := guesses(t, l, home, "ann", 20), guesses(t, l, home.Next(), "ann", 20); first != 10 || second != 5 {
		t.Errorf("two addresses had %d and %d guesses", first, second)
	}
}

func TestGuessesWhileTheStoreFails(t *testing.T) {
	s := &flaky{Store: pebbletest.New(t)}
	l := limiter(t, s, new(clock).now, "")
	tried := guesses(t, l, home, "ann", 3)
	s.full.Store(true)
	tried += guesses(t, l, home, "ann", 3)
	if ok, err := l.Attempt(t.Context(), home, "ann", func() bool { return true }); !ok {
		t.Errorf("the right password on a full disk: %v", err)
	}
	s.down.Store(true)
	tried += guesses(t, l, home, "ann", 20)
	s.full.Store(false)
	s.down.Store(false)
	tried += guesses(t, l, home, "ann", 20)
	if tried != 10 {
		t.Errorf("%d guesses were tried", tried)
	}
}

func TestStoredAttempt(t *testing.T) {
	var c clock
	s := pebbletest.New(t)
	secret := store.Table[[]byte]{Kind: "secret"}.Put(store.Row[[]byte]{Key: "limits", Value: make([]byte, 32)})
	if err := s.Commit(t.Context(), store.Change{Records: []store.RecordWrite{secret}}); err != nil {
		t.Fatal(err)
	}
	guesses(t, limiter(t, s, c.now, ""), home, "ann", 1)
	record, err := s.Record(t.Context(), "attempt", "62feb2d220d892e5d286770915d22510")
	if err != nil || string(record.Value) != `{"failures":[1800000000000]}` || !record.Expires.Equal(c.now().Add(15*time.Minute)) {
		t.Errorf("stored %s until %v: %v", record.Value, record.Expires, err)
	}
}

func TestSignInsWithEverNewNames(t *testing.T) {
	var c clock
	l := limiter(t, pebbletest.New(t), c.now, "")
	var tried, refused, running atomic.Int64
	var wg sync.WaitGroup
	started, release := make(chan struct{}, 200), make(chan struct{})
	for i := range 200 {
		wg.Go(func() {
			_, err := l.AttemptSignIn(t.Context(), home, "name"+strconv.Itoa(i), func() bool {
				if running.Add(1) > 1 {
					t.Error("an address has two checks under way")
				}
				defer running.Add(-1)
				started <- struct{}{}
				<-release
				tried.Add(1)
				return false
			})
			if fault.Is(err, fault.RateLimited) {
				refused.Add(1)
			}
		})
	}
	right := func() bool { return true }
	othersPass := func(when string) {
		signedIn, _ := l.AttemptSignIn(t.Context(), home.Next(), "ann", right)
		unlocked, _ := l.Attempt(t.Context(), home, "link:1", right)
		if !signedIn || !unlocked {
			t.Errorf("%s the flood, another address's sign-in gave %v and a link's password %v", when, signedIn, unlocked)
		}
	}
	<-started
	othersPass("during")
	close(release)
	wg.Wait()
	othersPass("after")
	if tried.Load() != 30 || refused.Load() != 170 {
		t.Errorf("%d were tried and %d refused", tried.Load(), refused.Load())
	}
	c.advance(time.Minute)
	if ok, err := l.AttemptSignIn(t.Context(), home, "ann", right); !ok {
		t.Errorf("after the window: %v", err)
	}
}
