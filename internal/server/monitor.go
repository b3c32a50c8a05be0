package server

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"

	"hop/internal/ops/clicklog"
	"hop/internal/ops/telemetry"
	"hop/internal/server/listener"
	"hop/redirect"
)

// monitor measures an App's visits and requests.
type monitor struct {
	app     *App
	metrics *telemetry.Metrics
	// redirected is outcomes[redirect.Redirected], which spares most visits the map lookup.
	redirected telemetry.Counter
	outcomes   map[redirect.Outcome]telemetry.Counter
	// tracer and clickLog are nil unless they are asked for.
	tracer   *telemetry.Tracer
	clickLog *clicklog.Log
}

func newMonitor(a *App) *monitor {
	m := &monitor{app: a, metrics: telemetry.NewMetrics(), outcomes: map[redirect.Outcome]telemetry.Counter{}}
	// Each counter starts at zero, or Prometheus's rate() would miss its first visit.
	for _, outcome := range []redirect.Outcome{
		redirect.Redirected, redirect.FellBack, redirect.Unknown, redirect.NotStarted, redirect.Gone, redirect.Expired,
		redirect.Warned, redirect.Previewed, redirect.Asked, redirect.Carded, redirect.Refused, redirect.Failed,
	} {
		m.outcomes[outcome] = m.metrics.Visits(string(outcome))
	}
	m.redirected = m.outcomes[redirect.Redirected]
	return m
}

// serveVisit answers a visit. Measuring costs one atomic addition, unless the visit is traced or timed.
func (m *monitor) serveVisit(ctx *fasthttp.RequestCtx, r redirect.Request) {
	var outcome redirect.Outcome
	if m.tracer.Samples() {
		_, span := m.tracer.Start(context.Background(), string(ctx.Request.Header.Peek("Traceparent")))
		outcome = m.timeVisit(ctx, r)
		span.EndVisit(string(outcome), ctx.Response.StatusCode())
	} else {
		outcome = m.timeVisit(ctx, r)
	}
	if outcome == redirect.Redirected {
		m.redirected.Inc()
		return
	}
	counter := m.outcomes[outcome]
	if counter == nil {
		counter = m.metrics.Visits(string(outcome))
	}
	counter.Inc()
	if ctx.Response.StatusCode() == http.StatusTooManyRequests {
		m.metrics.LimitedVisit()
	}
}

func (m *monitor) timeVisit(ctx *fasthttp.RequestCtx, r redirect.Request) redirect.Outcome {
	if !telemetry.TimesVisit() {
		return m.app.Redirects.Serve(ctx, r)
	}
	start := time.Now()
	outcome := m.app.Redirects.Serve(ctx, r)
	m.metrics.TimedVisit(time.Since(start))
	return outcome
}

// serveOwn answers a request for one of hop's own paths.
func (m *monitor) serveOwn(w listener.ResponseWriter, r *http.Request) {
	start := time.Now()
	traced := m.tracer.Samples()
	var span telemetry.Span
	if traced {
		var ctx context.Context
		ctx, span = m.tracer.Start(r.Context(), r.Header.Get("Traceparent"))
		*r = *r.WithContext(ctx) // in place, because the listener removes the temporary files of r's form
	}
	status := http.StatusInternalServerError // if the handler panics
	defer func() {
		route := r.Pattern
		// When net/http redirects a CONNECT to a cleaned path, Pattern holds that path.
		if route == "" || r.Method == http.MethodConnect {
			route = "none"
		}
		m.metrics.Request(route, status, time.Since(start))
		if traced {
			span.End(route, status)
		}
	}()
	m.app.mux.ServeHTTP(w, r)
	status = cmp.Or(w.Status(), http.StatusOK)
}
