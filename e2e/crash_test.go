//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"syscall"
	"testing"
	"time"
)

var kills = flag.Int("kills", 8, "how often to kill a server under load")

func TestKillsUnderLoad(t *testing.T) {
	t.Parallel()
	const (
		interval = 200 * time.Millisecond
		// flushTime is allowed for the flush itself, on a crowded machine.
		flushTime = 4 * time.Second
		plenty    = 1_000_000
	)
	m := newMachine(t)
	token := m.newToken()
	serve := func() *node { return m.serve(token, "--flush-interval="+interval.String()) }
	n := serve()
	limited := n.create(fmt.Sprintf(`{"url":"https://example.com/limited","maxClicks":%d}`, plenty))

	l := newWorkload(t)
	admitted := 0
	for round := range *kills {
		start := time.Now()
		stop := l.load(n, func() {
			if l.succeeded(n, "a visit of the limited link", n.visit(limited), http.StatusFound) {
				admitted++
			}
		})
		l.awaitProgress(10 + rand.Int64N(50))
		// One life is long enough to lose more clicks than are allowed.
		for round == 0 && time.Since(start) < interval+flushTime+time.Second {
			l.awaitProgress(10)
		}
		l.kill(n)
		stop()

		n = serve()
		// The one visit that the kill cut short may have spent a click too.
		spent := plenty - n.link(limited).ClicksLeft
		if spent != admitted && spent != admitted+1 {
			t.Fatalf("kill %d: %d visitors got through, and %d clicks are spent", round+1, admitted, spent)
		}
		admitted = spent
	}

	lost, oldest := l.verifyStored(n)
	if oldest > interval+flushTime {
		t.Errorf("a click made %v before a kill was lost, with a flush every %v", oldest, interval)
	}
	t.Logf("%d kills under %v lost %d clicks, the oldest made %v before its kill", *kills, l, lost, oldest.Round(time.Millisecond))

	n.call(http.MethodPatch, "/links/"+limited, fmt.Sprintf(`{"maxClicks":%d}`, admitted+25))
	n.kill()
	n = serve()
	statuses := concurrently(60, func(int) int { return n.visit(limited).status })
	equal(t, "visitors who got the last 25 clicks", statuses[http.StatusFound], 25)
	equal(t, "visitors turned away", statuses[http.StatusGone], 35)
	n.kill()
	m.hop("check")
	equal(t, "a used-up link after a kill", serve().visit(limited).status, http.StatusGone)
}

func TestSIGTERMFinishesRequestsAndKeepsClicks(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	n := m.serve(m.newToken(), "--flush-interval=1h")
	code := n.create(to("https://example.com/popular"))
	concurrently(20, func(int) bool {
		for range 100 {
			equal(t, "a visit", n.visit(code).status, http.StatusFound)
		}
		return true
	})

	// The 100 shows that the server has begun on the request.
	body := `{"url":"https://example.com/late","alias":"late"}`
	open := n.connect()
	open.write(n.uploadHead("/api/v1/links", fmt.Sprint("Content-Length: ", len(body)), "Expect: 100-continue"))
	equal(t, "the interim answer", open.read().status, http.StatusContinue)
	idle := n.connect()
	idle.write(visitHead(code))
	equal(t, "a visit", idle.read().status, http.StatusFound)

	n.signal(syscall.SIGTERM)
	_, err := idle.reader.ReadByte()
	equal(t, "reading an idle connection", err, io.EOF)
	open.write(body)
	equal(t, "the open request", open.read().status, http.StatusCreated)
	equal(t, "the exit code", n.awaitExit(), 0)

	n = m.serve(n.token)
	equal(t, "the link's clicks", n.link(code).Clicks, 2001)
	equal(t, "the site's clicks", n.stats("").Clicks, 2001)
	n.redirectsTo("late", "https://example.com/late")
}
