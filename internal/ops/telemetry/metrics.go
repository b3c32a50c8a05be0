// Package telemetry tells monitoring systems how hop is doing, through
// Prometheus metrics and OpenTelemetry traces. Neither says anything of a
// visitor or a link, and no label's value comes from a request.
package telemetry

import (
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"hop/internal/platform/version"
)

// Metrics is one server's registry, with the metrics that count as things happen.
type Metrics struct {
	registry *prometheus.Registry

	visits          *prometheus.CounterVec
	visitSeconds    prometheus.Histogram
	requests        *prometheus.CounterVec
	requestSeconds  prometheus.Histogram
	limitedVisits   prometheus.Counter
	limitedRequests prometheus.Counter
	created         prometheus.Counter
	commitSeconds   prometheus.Histogram
}

// NewMetrics returns metrics that are all zero.
func NewMetrics() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	with := promauto.With(m.registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help string, buckets ...float64) prometheus.Histogram {
		return with.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	m.visits = counters("hop_visits_total", "Visits to short links, by outcome.", "outcome")
	m.visitSeconds = seconds("hop_visit_duration_seconds", "Time to work out the answer to a visit, for a random one in 16.",
		1e-6, 2.5e-6, 5e-6, 1e-5, 2.5e-5, 1e-4, 2.5e-4, 1e-3, 5e-3, 0.025, 0.1, 0.5, 2)
	m.requests = counters("hop_requests_total", "Requests to the API and hop's own pages, by route and status.", "route", "status")
	m.requestSeconds = seconds("hop_request_duration_seconds", "Time to answer a request to the API or one of hop's own pages.",
		1e-3, 5e-3, 0.025, 0.1, 0.5, 2, 10)
	limited := counters("hop_limited_total", "Requests that a rate limit answered with 429.", "kind")
	m.limitedVisits, m.limitedRequests = limited.WithLabelValues("visit"), limited.WithLabelValues("request")
	m.created = counters("hop_links_created_total", "Links created or imported through this node.").WithLabelValues()
	m.commitSeconds = seconds("hop_commit_duration_seconds", "Time to store a change to links durably.",
		2.5e-4, 1e-3, 5e-3, 0.025, 0.1, 0.5, 2, 10)
	return m
}

// Handler serves the metrics in Prometheus's format. It is called once.
func (m *Metrics) Handler(s Sources) http.Handler {
	m.registry.MustRegister(&collector{Sources: s}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(m.registry).NewGauge(prometheus.GaugeOpts{
		Name: "hop_build_info", Help: "Always 1, with hop's version.", ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{DisableCompression: true})
}

// Counter counts with one atomic addition.
type Counter = prometheus.Counter

// Visits returns the counter of an outcome, which the caller keeps.
func (m *Metrics) Visits(outcome string) Counter { return m.visits.WithLabelValues(outcome) }

// TimesVisit picks the visits to time, since reading the clock twice would be
// a noticeable part of each.
func TimesVisit() bool { return rand.Uint32()%16 == 0 }

// TimedVisit notes how long a visit that TimesVisit picked took.
func (m *Metrics) TimedVisit(took time.Duration) { m.visitSeconds.Observe(took.Seconds()) }

// LimitedVisit counts a visit that got 429.
func (m *Metrics) LimitedVisit() { m.limitedVisits.Inc() }

// Request counts a request by the pattern of the route that served it.
func (m *Metrics) Request(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.requestSeconds.Observe(took.Seconds())
	if status == http.StatusTooManyRequests {
		m.limitedRequests.Inc()
	}
}
