package server

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/server/settings"
)

func startWith(t testing.TB, now func() time.Time, flags ...string) *Server {
	t.Helper()
	var s settings.Settings
	set := s.Flags()
	err := set.Parse(append([]string{"--config", os.DevNull, "--data", t.TempDir(), "--listen", "127.0.0.1:0"}, flags...))
	if err == nil {
		err = s.Load(set, func(string) string { return "" })
	}
	if err != nil {
		t.Fatal(err)
	}
	server, err := Start(t.Context(), &s, Host{Stderr: io.Discard, Now: now})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Error(err)
		}
	})
	draft := links.Draft{Alias: "x", Fields: links.Fields{URL: "https://example.com/"}}
	if _, _, err := server.Links.Create(t.Context(), access.Local(), draft, links.Idempotency{}); err != nil {
		t.Fatal(err)
	}
	return server
}

const browserRequest = "GET /x?fbclid=1 HTTP/1.1\r\nHost: go.example.com\r\nUser-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0\r\n" +
	"Referer: https://example.org/a\r\nX-Forwarded-For: 8.8.8.8, 127.0.0.2\r\n\r\n"

// visitOver returns a function that makes one visit on a connection, without allocating.
func visitOver(t testing.TB, network, address string) func() {
	conn, err := net.Dial(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	request, answer := []byte(browserRequest), make([]byte, 1024)
	return func() {
		_, err := conn.Write(request)
		n := 0
		if err == nil {
			n, err = conn.Read(answer)
		}
		if err != nil || !bytes.HasPrefix(answer[:n], []byte("HTTP/1.1 302")) {
			t.Fatalf("got %q, %v", answer[:n], err)
		}
	}
}

func TestACachedRedirectAllocatesNothing(t *testing.T) {
	s := startWith(t, time.Now, "--redirect-max-age", "60")
	visit := visitOver(t, "tcp", s.Addr.String())
	visit()
	if allocations := testing.AllocsPerRun(5000, visit); allocations != 0 {
		t.Errorf("a redirect allocates %v times, from socket to socket", allocations)
	}
}

func TestListeningOnAUnixSocket(t *testing.T) {
	dir, err := os.MkdirTemp("", "hop")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "hop.sock")
	s := startWith(t, time.Now, "--listen", "unix:"+path)
	visitOver(t, "unix", path)()
	report, err := s.Reports.Overview(t.Context(), access.Local(), links.Selection{}, analytics.Params{Country: "US"})
	if err != nil || report.Clicks != 1 {
		t.Errorf("the proxy on the socket was not believed: %d clicks from the US, %v", report.Clicks, err)
	}
}

func fetch(t *testing.T, method, url string, body io.Reader) (int, []byte, error) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, body)
	if err != nil {
		t.Fatal(err)
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, text, err
}

func TestAPanicEndsOnlyItsRequest(t *testing.T) {
	var broken atomic.Bool
	s := startWith(t, func() time.Time {
		if broken.Load() && bytes.Contains(debug.Stack(), []byte("(*router).serve")) {
			panic("the clock broke")
		}
		return time.Now()
	})
	s.mux.HandleFunc("/-/early", func(http.ResponseWriter, *http.Request) { panic("early") })
	s.mux.HandleFunc("/-/late", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(make([]byte, 1<<20))
		panic("late")
	})
	url := "http://" + s.Addr.String()
	broken.Store(true)
	for _, path := range []string{"/x", "/-/early"} {
		if status, body, _ := fetch(t, http.MethodGet, url+path, nil); status != http.StatusInternalServerError || !bytes.Contains(body, []byte(`"code":"internal"`)) {
			t.Errorf("%s: got %d %s", path, status, body)
		}
	}
	broken.Store(false)
	if _, _, err := fetch(t, http.MethodGet, url+"/-/late", nil); err == nil {
		t.Error("a reply that was cut short looks whole")
	}
	visitOver(t, "tcp", s.Addr.String())()
}

func TestTheBridgeStreams(t *testing.T) {
	s := startWith(t, time.Now)
	s.mux.HandleFunc("/-/sum", func(w http.ResponseWriter, r *http.Request) {
		sum := sha256.New()
		_, err := io.Copy(sum, r.Body)
		fmt.Fprintf(w, "%x %v", sum.Sum(nil), err)
	})
	big := bytes.Repeat([]byte("0123456789"), 1<<20)
	s.mux.HandleFunc("/-/big", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(big) })
	url := "http://" + s.Addr.String()

	// A reader of unknown length is sent in chunks.
	for _, body := range []io.Reader{bytes.NewReader(big), io.MultiReader(bytes.NewReader(big))} {
		if _, got, _ := fetch(t, http.MethodPost, url+"/-/sum", body); string(got) != fmt.Sprintf("%x <nil>", sha256.Sum256(big)) {
			t.Errorf("the upload arrived as %s", got)
		}
	}
	if _, got, err := fetch(t, http.MethodGet, url+"/-/big", nil); !bytes.Equal(got, big) || err != nil {
		t.Errorf("the download has %d bytes, %v", len(got), err)
	}
	if status, got, _ := fetch(t, http.MethodHead, url+"/-/big", nil); status != http.StatusOK || len(got) > 0 {
		t.Errorf("HEAD got %d with %d bytes", status, len(got))
	}

	// This client sends all of its upload before it reads, and one that is cut short is not taken for whole.
	for request, want := range map[string]string{
		fmt.Sprintf("POST /api/v1/import HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", len(big), big): "unauthorized",
		"POST /-/sum HTTP/1.1\r\nHost: x\r\nContent-Length: 30000\r\n\r\n" + strings.Repeat("a", 20000):       "unexpected EOF",
		"GET /-/big HTTP/1.0\r\n\r\n": "\r\n\r\n" + string(big),
	} {
		conn := dial(t, s, request)
		_ = conn.(*net.TCPConn).CloseWrite()
		if answer, err := io.ReadAll(conn); !strings.Contains(string(answer), want) || !strings.Contains(string(answer), "Connection: close") {
			t.Errorf("%.20s: got %.300q, %v", request, answer, err)
		}
	}
}

func dial(t *testing.T, s *Server, request string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", s.Addr.String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	if _, err := io.WriteString(conn, request); err != nil {
		t.Fatal(err)
	}
	return conn
}

func withBody(method, path, body string) string {
	return fmt.Sprintf("%s %s HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", method, path, len(body), body)
}

func await[T any](t *testing.T, c <-chan T, what string) {
	t.Helper()
	select {
	case <-c:
	case <-time.After(time.Minute):
		t.Fatalf("waited in vain for %s", what)
	}
}

func TestAReplyIsStreamedWhateverTheRequestsBody(t *testing.T) {
	s := startWith(t, time.Now)
	const size = 1 << 20
	arrived := make(chan struct{})
	s.mux.HandleFunc("/-/long", func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(make([]byte, size))
		select {
		case <-arrived:
		case <-r.Context().Done():
		}
	})
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		conn := dial(t, s, withBody(method, "/-/long", "{}"))
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		if _, err := io.CopyN(io.Discard, conn, size/2); err != nil {
			t.Fatalf("%s: the reply was held until its handler ended: %v", method, err)
		}
		go func() { _, _ = io.Copy(io.Discard, conn) }()
		arrived <- struct{}{}
	}
}

func TestAHangUpCancelsTheRequest(t *testing.T) {
	s := startWith(t, time.Now)
	started, cancelled := make(chan struct{}, 1), make(chan struct{}, 1)
	s.mux.HandleFunc("/-/slow", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_, _ = io.Copy(io.Discard, r.Body)
		}
		if r.URL.Query().Has("flush") {
			w.(http.Flusher).Flush()
		}
		started <- struct{}{}
		<-r.Context().Done()
		cancelled <- struct{}{}
	})
	for _, request := range []string{
		"GET /-/slow HTTP/1.1\r\nHost: x\r\n\r\n",
		"GET /-/slow?flush HTTP/1.1\r\nHost: x\r\n\r\n",
		"GET /-/slow?flush HTTP/1.0\r\n\r\n",
		withBody("GET", "/-/slow", "{}"),
		withBody("POST", "/-/slow", "{}"),
		withBody("POST", "/-/slow", strings.Repeat("a", 100_000)),
		"POST /-/slow HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n",
	} {
		conn := dial(t, s, request)
		await(t, started, "the handler")
		conn.Close()
		await(t, cancelled, fmt.Sprintf("the cancellation of %.70q", request))
	}
}

func TestAConnectionGoesOnAfterASlowRequest(t *testing.T) {
	s := startWith(t, time.Now)
	started := make(chan struct{}, 1)
	s.mux.HandleFunc("/-/slow", func(w http.ResponseWriter, r *http.Request) {
		started <- struct{}{}
		select {
		case <-r.Context().Done():
			w.WriteHeader(http.StatusInternalServerError)
		case <-time.After(150 * time.Millisecond): // long enough for the connection to be watched
		}
	})
	for _, pipelined := range []bool{false, true} {
		conn := dial(t, s, "GET /-/slow HTTP/1.1\r\nHost: x\r\n\r\n")
		await(t, started, "the handler")
		responses := bufio.NewReader(conn)
		if !pipelined {
			_, _ = responses.Peek(1) // ReadResponse reports a failure
		}
		if _, err := io.WriteString(conn, browserRequest); err != nil {
			t.Fatal(err)
		}
		for _, want := range []int{http.StatusOK, http.StatusFound} {
			response, err := http.ReadResponse(responses, nil)
			if err != nil || response.StatusCode != want {
				t.Fatalf("pipelined %t: got %+v, %v, want %d", pipelined, response, err, want)
			}
			response.Body.Close()
		}
	}
}
