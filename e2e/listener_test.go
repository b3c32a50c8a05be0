//go:build linux

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"hop/internal/testutil/testenv"
)

// rawConn is a connection on which a test writes HTTP itself.
type rawConn struct {
	t      testing.TB
	conn   net.Conn
	reader *bufio.Reader
}

func (n *node) connect() rawConn {
	n.t.Helper()
	conn, err := n.dial()
	must(n.t, err)
	n.t.Cleanup(func() { _ = conn.Close() })
	// Thousands of ports would otherwise stay taken for a minute.
	must(n.t, conn.(*net.TCPConn).SetLinger(0))
	must(n.t, conn.SetDeadline(time.Now().Add(2*waitLimit)))
	return rawConn{n.t, conn, bufio.NewReaderSize(conn, 512)}
}

func (w rawConn) write(text string) {
	w.t.Helper()
	_, err := io.WriteString(w.conn, text)
	must(w.t, err)
}

func (w rawConn) read() answer {
	response, err := http.ReadResponse(w.reader, nil)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // a short body fails the caller's check
	return answer{response.StatusCode, response.Header.Get("Location"), string(body)}
}

func head(method, path string, headers ...string) string {
	return strings.Join(append([]string{method + " " + path + " HTTP/1.1", "Host: go.example.com", "User-Agent: " + browser}, headers...), "\r\n") + "\r\n\r\n"
}

func visitHead(code string, headers ...string) string {
	return head(http.MethodGet, "/"+code, headers...)
}

func (n *node) uploadHead(path string, headers ...string) string {
	return head(http.MethodPost, path, append(headers, "Content-Type: application/json", "Authorization: Bearer "+n.token)...)
}

func (n *node) checkMemory(after string, limitMiB int) {
	n.t.Helper()
	peak := n.peakMiB()
	n.t.Logf("peak memory after %s: %d MiB", after, peak)
	if peak > limitMiB {
		n.t.Errorf("that is more than %d MiB", limitMiB)
	}
}

const realURL = "https://example.com/real"

// serveOneLink starts a server on which /real redirects to realURL.
func serveOneLink(t *testing.T, flags ...string) *node {
	m := newMachine(t)
	n := m.serve(m.newToken(), flags...)
	n.create(fmt.Sprintf(`{"url":%q,"alias":"real"}`, realURL))
	return n
}

func TestSlowConnectionsTimeOut(t *testing.T) {
	n := serveOneLink(t)
	unfinished := strings.TrimSuffix(visitHead("real"), "\r\n")
	cases := []struct {
		name string
		long bool
		sent string
		// dripped is sent five times a second.
		dripped string
		limit   time.Duration
	}{
		{name: "nothing sent", limit: 10 * time.Second},
		{name: "half a head", sent: unfinished, limit: 10 * time.Second},
		{name: "an endless head", sent: unfinished + "X-Slow: ", dripped: "z", limit: 10 * time.Second},
		{name: "an endless second head", sent: visitHead("real") + unfinished + "X-Slow: ", dripped: "z", limit: 10 * time.Second},
		{name: "a short body that drips", sent: n.uploadHead("/api/v1/links", "Content-Length: 5000"), dripped: " ", limit: 10 * time.Second},
		{name: "a long body that drips", long: true, sent: n.uploadHead("/api/v1/links", "Content-Length: 500000") + strings.Repeat(" ", 20000), dripped: " ", limit: 30 * time.Second},
		{name: "idle after a visit", long: true, sent: visitHead("real"), limit: 75 * time.Second},
	}
	var waiting sync.WaitGroup
	for _, c := range cases {
		if c.long && !*long {
			t.Run(c.name, needsLong)
			continue
		}
		start, w := time.Now(), n.connect()
		w.write(c.sent)
		waiting.Go(func() {
			for c.dripped != "" {
				time.Sleep(200 * time.Millisecond)
				if _, err := io.WriteString(w.conn, c.dripped); err != nil {
					return
				}
			}
		})
		waiting.Go(func() {
			defer w.conn.Close()
			_, err := io.Copy(io.Discard, w.reader)
			took := time.Since(start)
			t.Logf("%s: closed after %v", c.name, took.Round(100*time.Millisecond))
			if errors.Is(err, os.ErrDeadlineExceeded) || took < c.limit-time.Second {
				t.Errorf("%s: want it closed after %v, got %v", c.name, c.limit, err)
			}
		})
	}
	n.redirectsTo("real", realURL)
	t.Parallel() // only now, so that the timeouts run while other tests do
	waiting.Wait()
	n.redirectsTo("real", realURL)
}

func TestTenThousandConnections(t *testing.T) {
	t.Parallel()
	const count = 10_000
	var files syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files))
	if files.Cur < count+2000 {
		testenv.Lacks(t, "the right to open 12,000 files")
	}
	n := serveOneLink(t)
	conns, clicks := make([]rawConn, count), 0
	visitAll := func(headers ...string) {
		t.Helper()
		clicks += count + 1
		for i := range conns {
			if conns[i].conn == nil {
				conns[i] = n.connect()
			}
			conns[i].write(visitHead("real", headers...))
		}
		for i, w := range conns {
			if got := w.read(); got.location != realURL {
				t.Fatalf("connection %d: %+v", i, got)
			}
		}
		n.redirectsTo("real", realURL)
	}
	visitAll()
	n.checkMemory("10,000 open connections", 600)
	t.Run("31 KiB of headers on each", needsLong)
	if *long {
		visitAll(largeCookie)
		n.checkMemory("31 KiB of headers on each", 800)
	}
	equal(t, "clicks", n.link("real").Clicks, clicks)
}

var largeCookie = "Cookie: " + strings.Repeat("c", 31<<10)

func TestLargeHeadsAreNotKept(t *testing.T) {
	t.Parallel()
	n := serveOneLink(t)
	for range 900 {
		w := n.connect()
		w.write(visitHead("real", largeCookie))
		equal(t, "the destination", w.read().location, realURL)
	}
	// Keeping them would take 100 MiB more than an idle server does.
	n.checkMemory("900 large heads from clients that stay", 100)
}

func TestOversizedRequests(t *testing.T) {
	t.Parallel()
	n := serveOneLink(t)
	const size = 40 << 20
	length, chunked := fmt.Sprint("Content-Length: ", size), "Transfer-Encoding: chunked"
	filler := strings.Repeat(" ", size)
	chunks := fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", size, filler)
	for _, c := range []struct {
		name, head, body string
		status           int
		code             string
	}{
		{"a long header", visitHead("real", "Cookie: "+strings.Repeat("c", 33<<10)), "", 431, "too_large"},
		{"a huge header", visitHead("real", "Cookie: "+strings.Repeat("c", 8<<20)), "", 431, "too_large"},
		{"a long path", visitHead(strings.Repeat("p", 64<<10)), "", 431, "too_large"},
		{"a link", n.uploadHead("/api/v1/links", length), filler, 413, "too_large"},
		{"a link in chunks", n.uploadHead("/api/v1/links", chunked), chunks, 413, "too_large"},
		{"a batch", n.uploadHead("/api/v1/batch", length), filler, 413, "too_large"},
		{"a batch in chunks", n.uploadHead("/api/v1/batch", chunked), chunks, 413, "too_large"},
		{"an import of 2 GiB", n.uploadHead("/api/v1/import", "Content-Length: 2147483647"), filler, 413, "too_large"},
		{"an import without a token", head(http.MethodPost, "/api/v1/import", length), filler, 401, "unauthorized"},
		{"an upload to no route", n.uploadHead("/api/v1/nowhere", length), filler, 404, "not_found"},
	} {
		// Like many clients, this one reads nothing until it has sent everything.
		// The server may tire of that first, but must have answered by then.
		w := n.connect()
		w.write(c.head)
		_, _ = io.WriteString(w.conn, c.body)
		n.fails(c.name, w.read(), c.status, c.code)
		must(t, w.conn.Close())
		n.redirectsTo("real", realURL)
	}
	n.checkMemory("oversized requests", 200)
}

// A body that nobody reads must not be taken for the next request.
func TestUnreadBodiesAreNotRequests(t *testing.T) {
	t.Parallel()
	n := serveOneLink(t)
	inner := strings.Repeat(visitHead("real"), 500)
	for _, start := range [][2]string{{"GET", "/unknown"}, {"POST", "/unknown"}, {"PUT", "/real"}, {"POST", "/.well-known/x"}, {"POST", "/-/health"}} {
		w := n.connect()
		w.write(head(start[0], start[1], fmt.Sprint("Content-Length: ", len(inner))) + inner)
		if got := w.read(); got.status/100 != 4 {
			t.Errorf("%s: %+v", start, got)
		}
		_, _ = io.WriteString(w.conn, visitHead("unknown")) // the server may have closed
		if got := w.read(); got.status != 0 && got.status != http.StatusNotFound {
			t.Errorf("%s: the next request got %+v", start, got)
		}
	}
	equal(t, "clicks", n.link("real").Clicks, 0)
}

func TestFloodOfUniqueValues(t *testing.T) {
	t.Parallel()
	const clients, atOnce = 4, 50
	rounds := 200
	t.Run("2,500 rounds", needsLong)
	if *long {
		rounds = 2500
	}
	n := serveOneLink(t)
	n.create(`{"url":"https://example.com/calm","alias":"calm"}`)
	// Keeping the values would take twice the memory that is allowed.
	padding := strings.Repeat("x", 3500)
	conns := make([]rawConn, clients)
	for i := range conns {
		conns[i] = n.connect()
		must(t, conns[i].conn.SetDeadline(time.Now().Add(10*waitLimit)))
	}
	failures := concurrently(clients, func(client int) string {
		for round := range rounds {
			var requests strings.Builder
			for i := range atOnce {
				id := (client*rounds+round)*atOnce + i
				from := fmt.Sprintf("X-Forwarded-For: 2001:db8:%x:%x::1", id>>16, id&0xffff)
				fmt.Fprintf(&requests, "GET /real HTTP/1.1\r\nHost: go.example.com\r\nUser-Agent: %s Build/%d %s\r\nReferer: https://site%d.example.org/%s\r\n%s\r\n\r\n", browser, id, padding, id, padding, from)
				requests.WriteString(visitHead(fmt.Sprintf("unknown%d%s", id, padding[:id%2*2000]), from))
			}
			go io.WriteString(conns[client].conn, requests.String()) //nolint:errcheck // the reads fail too
			for range atOnce {
				if hit, miss := conns[client].read(), conns[client].read(); hit.location != realURL || miss.status != http.StatusNotFound {
					return fmt.Sprintf("%.200v, then %.200v", hit, miss)
				}
			}
			if got := n.visit("calm"); got.status != http.StatusFound {
				return fmt.Sprintf("a real visitor got %+v", got)
			}
		}
		return ""
	})
	if failures[""] != clients {
		t.Fatal(failures)
	}
	flooded := n.stats("/links/real")
	equal(t, "flooding visits counted", flooded.Clicks+flooded.Bots, clients*rounds*atOnce)
	equal(t, "real visits counted", n.link("calm").Clicks, clients*rounds)
	n.checkMemory(fmt.Sprintf("%d unique user agents, referrers, addresses and unknown codes", clients*rounds*atOnce), 160)
	n.stop()
}
