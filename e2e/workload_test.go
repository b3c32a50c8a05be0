//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// workload puts nodes under a load of creates, edits and visits, and records
// what they acknowledged, to check afterwards that it was stored.
type workload struct {
	t testing.TB
	// writesMayGet and visitsMayGet are the refusals that a test expects.
	writesMayGet, visitsMayGet []int
	// lagging allows a visit to miss an edit, as one made on another node.
	lagging bool

	serial, creates, edits, visits, refusals atomic.Int64

	mu     sync.Mutex
	links  []*trackedLink
	byCode map[string]*trackedLink
	killed map[*node]time.Time
}

// trackedLink is an acknowledged link. Its destination is page(name, number of the edit).
type trackedLink struct {
	code, name string

	// editing is held for the whole of an edit, and guards version.
	editing             sync.Mutex
	version             int
	tried, acknowledged atomic.Int64

	// The workload's mutex guards these.
	clicks     []click
	unanswered int
}

type click struct {
	on *node
	at time.Time
}

func newWorkload(t testing.TB) *workload {
	return &workload{t: t, byCode: map[string]*trackedLink{}, killed: map[*node]time.Time{}}
}

// load sends requests to a node until stop is called.
func (l *workload) load(n *node, further ...func()) (stop func()) {
	var stopped atomic.Bool
	var workers sync.WaitGroup
	create, edit, visit := func() { l.create(n) }, func() { l.edit(n) }, func() { l.visit(n) }
	for _, step := range append(further, create, create, edit, edit, visit, visit) {
		workers.Go(func() {
			for !stopped.Load() && !l.t.Failed() {
				step()
				time.Sleep(rand.N(4 * time.Millisecond)) // leaves the servers some of the processor
			}
		})
	}
	stop = func() {
		stopped.Store(true)
		workers.Wait()
	}
	l.t.Cleanup(stop)
	return stop
}

// awaitProgress waits for so many more acknowledgements of each kind.
func (l *workload) awaitProgress(count int64) {
	l.t.Helper()
	for _, counter := range []*atomic.Int64{&l.creates, &l.edits, &l.visits} {
		goal := counter.Load() + count
		eventually(l.t, "the load to make progress", func() bool { return counter.Load() >= goal || l.t.Failed() })
	}
	if l.t.Failed() {
		l.t.FailNow()
	}
}

func (l *workload) kill(n *node) {
	l.killed[n] = time.Now()
	n.kill()
}

// succeeded reports whether the answer has the status, and fails the test if the
// answer is neither an expected refusal nor from a node that is stopping.
func (l *workload) succeeded(n *node, what string, got answer, status int) bool {
	expected := l.writesMayGet
	if status == http.StatusFound {
		expected = l.visitsMayGet
	}
	switch {
	case got.status == status:
		return true
	case got.status == 0 && n.ending.Load():
	case slices.Contains(expected, got.status):
		l.refusals.Add(1)
	default:
		l.t.Errorf("%s on %s: %d %.300s", what, n.addr, got.status, got.body)
	}
	return false
}

func (l *workload) create(n *node) {
	name := strconv.FormatInt(l.serial.Add(1), 10)
	got := n.api(http.MethodPost, "/links", to(page(name, 0)))
	if !l.succeeded(n, "a create", got, http.StatusCreated) {
		return
	}
	made := decode[link](got)
	e := &trackedLink{code: made.Code, name: name, version: made.Version}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byCode[e.code] != nil {
		l.t.Errorf("the code %s was issued twice", e.code)
	}
	l.byCode[e.code] = e
	l.links = append(l.links, e)
	l.creates.Add(1)
}

// pick returns nil while there are no links. It favours the newest, which a failure is likeliest to hit.
func (l *workload) pick() *trackedLink {
	l.mu.Lock()
	defer l.mu.Unlock()
	among := len(l.links)
	if among == 0 {
		return nil
	}
	if rand.N(2) == 0 {
		among = min(among, 20)
	}
	return l.links[len(l.links)-1-rand.N(among)]
}

func (l *workload) edit(n *node) {
	e := l.pick()
	if e == nil || !e.editing.TryLock() {
		return
	}
	defer e.editing.Unlock()
	number := e.tried.Add(1)
	got := n.api(http.MethodPatch, "/links/"+e.code, to(page(e.name, int(number))))
	if !l.succeeded(n, "an edit of "+e.code, got, http.StatusOK) {
		return
	}
	version := decode[link](got).Version
	if version <= e.version {
		l.t.Errorf("%s went from version %d to %d, so an edit was lost", e.code, e.version, version)
	}
	e.version = version
	e.acknowledged.Store(number)
	l.edits.Add(1)
}

// referrerOf lets the statistics tell the nodes' clicks apart.
func referrerOf(n *node) string { return fmt.Sprintf("node%d.example.org", n.cmd.Process.Pid) }

func (l *workload) visit(n *node) {
	e := l.pick()
	if e == nil || n.ending.Load() {
		return
	}
	oldest := e.acknowledged.Load()
	if l.lagging {
		oldest = 0
	}
	got := n.visit(e.code, "Referer", "https://"+referrerOf(n)+"/")
	at := time.Now()
	redirected := l.succeeded(n, "a visit of "+e.code, got, http.StatusFound)
	l.mu.Lock()
	defer l.mu.Unlock()
	if redirected {
		l.checkDestination(e, got.location, oldest)
		e.clicks = append(e.clicks, click{n, at})
		l.visits.Add(1)
	} else if got.status == 0 {
		e.unanswered++
	}
}

func (l *workload) checkDestination(e *trackedLink, url string, oldest int64) {
	number, err := strconv.ParseInt(strings.TrimPrefix(url, "https://example.com/"+e.name+"/"), 10, 64)
	tried := e.tried.Load()
	if err != nil || number < oldest || number > tried {
		l.t.Errorf("%s redirects to %q, and not to link %s's edit %d to %d", e.code, url, e.name, oldest, tried)
	}
}

// verifyStored compares what a node holds with what was acknowledged, once the load
// has stopped. Only a killed node may have lost clicks. It returns how many
// were lost, and how long before its node's death the oldest of them was made.
func (l *workload) verifyStored(n *node) (lost int, oldest time.Duration) {
	l.t.Helper()
	stored := n.allLinks()
	for _, e := range l.links {
		got, ok := stored[e.code]
		if !ok {
			l.t.Fatalf("the acknowledged link %s is lost", e.code)
		}
		l.checkDestination(e, got.URL, e.acknowledged.Load())
		var ages []time.Duration
		for _, c := range e.clicks {
			if death, died := l.killed[c.on]; died {
				ages = append(ages, death.Sub(c.at))
			}
		}
		missing := len(e.clicks) - got.Clicks
		if missing < -e.unanswered || missing > len(ages) {
			l.t.Fatalf("%s has %d clicks, after %d redirects (%d by killed nodes) and %d unanswered visits", e.code, got.Clicks, len(e.clicks), len(ages), e.unanswered)
		}
		if missing > 0 {
			slices.Sort(ages)
			lost += missing
			oldest = max(oldest, ages[missing-1])
		}
	}
	return lost, oldest
}

func (l *workload) clicksOn(n *node) (count int) {
	for _, e := range l.links {
		for _, c := range e.clicks {
			if c.on == n {
				count++
			}
		}
	}
	return count
}

func (l *workload) String() string {
	return fmt.Sprintf("%d creates, %d edits and %d redirects", l.creates.Load(), l.edits.Load(), l.visits.Load())
}
