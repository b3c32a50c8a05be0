package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/spf13/pflag"

	"hop/internal/access"
	"hop/internal/ops/backup"
	"hop/internal/ops/clicklog"
	"hop/internal/ops/telemetry"
	"hop/internal/platform/fault"
	"hop/web/api"
)

// TelemetrySettings says what hop tells other systems about itself.
type TelemetrySettings struct {
	metricsListen, otlpEndpoint, clickLog string
	traceShare                            float64

	collector *url.URL
}

func (t *TelemetrySettings) flags(f *pflag.FlagSet) {
	f.StringVar(&t.metricsListen, "metrics-listen", "", "serve /-/metrics without a token on this `ADDRESS` or unix:PATH, and not on --listen")
	f.StringVar(&t.otlpEndpoint, "otlp-endpoint", "", "send traces to the OTLP/HTTP collector at this `URL`")
	f.Float64Var(&t.traceShare, "trace-sample", 0.01, "the `SHARE` of requests to trace, from 0 to 1")
	f.StringVar(&t.clickLog, "click-log", "", "append each click to `FILE` as a line of JSON")
	annotate(f, fileName, "click-log")
}

func (t *TelemetrySettings) check(note func(flag string, err error)) {
	var err error
	if t.metricsListen != "" {
		_, err = baseOfListener(t.metricsListen)
		note("metrics-listen", err)
	}
	if t.otlpEndpoint != "" {
		t.collector, err = telemetry.ParseEndpoint(t.otlpEndpoint)
		note("otlp-endpoint", err)
	}
	if !(t.traceShare >= 0 && t.traceShare <= 1) {
		note("trace-sample", errors.New("it must be from 0 to 1"))
	}
}

// start opens what the settings ask for. The App closes it.
func (m *monitor) start(ctx context.Context, t TelemetrySettings, lookups func() telemetry.Lookups) (err error) {
	a := m.app
	if t.clickLog != "" {
		if m.clickLog, err = clicklog.Open(t.clickLog, a.Log); err != nil {
			return fault.New(fault.Invalid, "--click-log: %v", err)
		}
		a.jobs = append(a.jobs, m.clickLog.Run)
	}
	if t.collector != nil {
		if m.tracer, err = telemetry.NewTracer(ctx, t.collector, t.traceShare, a.Log); err != nil {
			return fault.New(fault.Invalid, "--otlp-endpoint: %v", err)
		}
		a.onClose(m.tracer.Close)
	}

	metrics := m.metrics.Handler(m.sources(lookups))
	if t.metricsListen == "" {
		a.mux.Handle("GET /-/metrics", m.forViewers(metrics))
		return nil
	}
	listener, err := listen(ctx, t.metricsListen)
	if err != nil {
		return fmt.Errorf("cannot listen on %s (--metrics-listen chooses another address): %w", t.metricsListen, err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /-/metrics", metrics)
	apart := &http.Server{Handler: mux, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, ErrorLog: slog.NewLogLogger(a.Log.Handler(), slog.LevelError)}
	go func() { _ = apart.Serve(listener) }() // it ends with the App
	a.onClose(func() { _, _ = apart.Close(), listener.Close() })
	a.Log.Info("serving metrics", "address", listener.Addr().String())
	return nil
}

func (m *monitor) sources(lookups func() telemetry.Lookups) telemetry.Sources {
	a, s := m.app, m.app.Settings
	sources := telemetry.Sources{
		Store: a.Store, Clicks: a.Clicks, FlushInterval: time.Duration(s.FlushInterval),
		Lookups: lookups, Now: a.Now, ClickLog: m.clickLog,
	}
	if s.Database == "" {
		sources.Dir, sources.Disk = s.storeDir(), s.diskSpace
	}
	if s.BackupDir != "" {
		sources.BackupInterval = time.Duration(s.BackupInterval)
		sources.LastBackup = func() (time.Time, error) { return backup.Newest(s.BackupDir, a.Now()) }
	}
	return sources
}

// diskSpace measures the embedded store's disk.
func (s *Settings) diskSpace() (free, total uint64, err error) {
	usage, err := vfs.Default.GetDiskUsage(s.storeDir())
	return usage.AvailBytes, usage.TotalBytes, err
}

// forViewers admits those who may see the whole installation.
func (m *monitor) forViewers(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		caller, err := access.CallerFrom(r.Context()), error(nil)
		if header := r.Header.Get("Authorization"); header != "" {
			caller, err = m.app.Accounts.AuthenticateHeader(r.Context(), header)
		}
		if err == nil && !caller.SignedIn() {
			err = fault.New(fault.Unauthorized, `metrics need a bearer token; "hop token create NAME --role viewer" makes one`)
		}
		if err == nil {
			err = caller.Check(access.ReadMetrics)
		}
		if err != nil {
			api.WriteProblem(w, fault.From(err))
			return
		}
		next.ServeHTTP(w, r)
	}
}
