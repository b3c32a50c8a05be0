package telemetry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"hop/internal/platform/version"
)

const (
	serviceName = "hop"
	// exportTimeout also bounds how long a collector that is unreachable keeps hop from stopping.
	exportTimeout = 3 * time.Second
)

// Tracer sends a share of requests to an OpenTelemetry collector. A nil Tracer samples nothing.
type Tracer struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
	share    float64
}

// ParseEndpoint reads a collector's URL. One without a path gets the standard one.
func ParseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return nil, errors.New("it must be a URL such as http://127.0.0.1:4318; credentials go in OTEL_EXPORTER_OTLP_HEADERS")
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = "/v1/traces"
	}
	return u, nil
}

// NewTracer returns a Tracer that sends OTLP over HTTP in the background, and
// drops spans when the collector does not keep up.
func NewTracer(ctx context.Context, endpoint *url.URL, share float64, log *slog.Logger) (*Tracer, error) {
	otlp, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(endpoint.String()),
		otlptracehttp.WithTimeout(exportTimeout), otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: false}))
	if err != nil {
		return nil, fmt.Errorf("setting up the export of traces: %w", err)
	}
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", serviceName), attribute.String("service.version", version.String())),
		resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("reading OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	// Samples has decided by the time a span starts.
	provider := sdk.NewTracerProvider(sdk.WithSampler(sdk.AlwaysSample()), sdk.WithResource(service), sdk.WithBatcher(&exporter{SpanExporter: otlp, log: log}))
	return &Tracer{provider: provider, tracer: provider.Tracer(serviceName), share: share}, nil
}

// Samples picks the requests to trace. A request's own headers are ignored, or
// any visitor could make hop trace everything.
func (t *Tracer) Samples() bool { return t != nil && rand.Float64() < t.share }

// Span is the trace of one request.
type Span struct{ span trace.Span }

// Start begins the span of a sampled request, in the trace that its traceparent header names, if any.
func (t *Tracer) Start(ctx context.Context, traceparent string) (context.Context, Span) {
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": traceparent})
	ctx, span := t.tracer.Start(ctx, "request", trace.WithSpanKind(trace.SpanKindServer))
	return ctx, Span{span}
}

// EndVisit ends the span of a visit.
func (s Span) EndVisit(outcome string, status int) {
	s.span.SetAttributes(attribute.String("hop.outcome", outcome))
	s.End("visit", status)
}

// End names the span and ends it.
func (s Span) End(name string, status int) {
	s.span.SetName(name)
	s.span.SetAttributes(attribute.Int("http.response.status_code", status))
	if status >= http.StatusInternalServerError {
		s.span.SetStatus(codes.Error, "")
	}
	s.span.End()
}

// Close sends the spans that still wait.
func (t *Tracer) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), exportTimeout)
	defer cancel()
	_ = t.provider.Shutdown(ctx) // lost spans are no reason for hop to fail
}

// exporter logs an outage once, where the library would print each failure to standard error.
type exporter struct {
	sdk.SpanExporter
	log *slog.Logger
	// failing needs no lock, since batches are exported one at a time.
	failing bool
}

func (e *exporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	err := e.SpanExporter.ExportSpans(ctx, spans)
	if err != nil && !e.failing {
		e.log.Warn("traces are dropped until the collector takes them", "error", err)
	} else if err == nil && e.failing {
		e.log.Info("the collector takes traces again")
	}
	e.failing = err != nil
	return nil
}
