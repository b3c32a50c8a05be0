package telemetry_test

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"hop/internal/server/servertest"
	"hop/internal/server/settings"
)

const (
	traceID     = "0123456789abcdef0123456789abcdef"
	traceparent = "Traceparent: 00-" + traceID + "-0123456789abcdef-01"
)

// collector receives OTLP over HTTP.
type collector struct {
	*httptest.Server
	mu    sync.Mutex
	raw   string
	spans map[string][]*otlp.Span
}

func newCollector(t *testing.T) *collector {
	c := &collector{spans: map[string][]*otlp.Span{}}
	c.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		// An export request has the same fields.
		var data otlp.TracesData
		if err := proto.Unmarshal(body, &data); err != nil || r.URL.Path != "/v1/traces" {
			t.Errorf("%s: %v", r.URL.Path, err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.raw += string(body)
		for _, resource := range data.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				for _, span := range scope.Spans {
					c.spans[span.Name] = append(c.spans[span.Name], span)
				}
			}
		}
	}))
	t.Cleanup(c.Close)
	return c
}

// after stops hop, which sends what it still holds, and returns the spans by name.
func (c *collector) after(hop *servertest.Hop) map[string][]*otlp.Span {
	hop.Shutdown()
	c.Close()
	return c.spans
}

func TestTracesReachTheCollector(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	hop := servertest.Start(t, "--otlp-endpoint", c.URL, "--trace-sample", "1")
	hop.Create(docsLink)
	hop.Visit("/docs", traceparent).Want(http.StatusFound)

	spans := c.after(hop)
	visits, creates, commits := spans["visit"], spans["POST /api/v1/links"], spans["commit"]
	if len(visits) != 1 || len(creates) != 1 || len(commits) != 1 {
		t.Fatalf("got the spans %v", spans)
	}
	if hex.EncodeToString(visits[0].TraceId) != traceID {
		t.Errorf("the visit is not in the proxy's trace: %v", visits[0])
	}
	if a := visits[0].Attributes; len(a) != 2 || a[0].Value.GetStringValue() != "redirect" || a[1].Value.GetIntValue() != http.StatusFound {
		t.Errorf("the visit has the attributes %v", a)
	}
	if string(commits[0].ParentSpanId) != string(creates[0].SpanId) {
		t.Error("the commit is not part of its request")
	}
}

func TestOnlyTheSettingDecidesWhatIsTraced(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		share       string
		least, most int
	}{{"0", 0, 0}, {"0.25", 40, 160}} {
		c := newCollector(t)
		hop := servertest.Start(t, "--otlp-endpoint", c.URL, "--trace-sample", row.share)
		for range 400 {
			hop.Visit("/nothing", traceparent)
		}
		if n := len(c.after(hop)["visit"]); n < row.least || n > row.most {
			t.Errorf("a share of %s traced %d of 400 visits", row.share, n)
		}
	}
}

func TestFailingCollectorHarmsNoVisit(t *testing.T) {
	t.Parallel()
	failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer failing.Close()
	hop := servertest.Start(t, "--otlp-endpoint", failing.URL, "--trace-sample", "1")
	hop.Create(docsLink)
	for range 1200 {
		hop.Visit("/docs").Want(http.StatusFound)
	}
	hop.Shutdown()
	if n := strings.Count(hop.Logged(), "traces are dropped"); n != 1 {
		t.Errorf("the outage was logged %d times", n)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{
		{"--trace-sample", "5"}, {"--trace-sample", "NaN"}, {"--metrics-listen", "9090"},
		{"--otlp-endpoint", "localhost:4318"}, {"--otlp-endpoint", "https://ada:hunter2@example.com"},
	} {
		var s settings.Settings
		flags := s.Flags()
		if err := flags.Parse(append(args, "--config", os.DevNull, "--data", t.TempDir())); err != nil {
			t.Fatal(err)
		}
		err := s.Load(flags, func(string) string { return "" })
		if err == nil || !strings.Contains(err.Error(), args[0]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v: got %v", args, err)
		}
	}
}
