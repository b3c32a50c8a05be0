package telemetry

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"hop/store"
)

// Metered returns s with its commits counted, timed and traced.
func (m *Metrics) Metered(s store.Store) store.Store { return meteredStore{s, m} }

type meteredStore struct {
	store.Store
	metrics *Metrics
}

// Unwrap lets store.As find the abilities of the store inside.
func (s meteredStore) Unwrap() store.Store { return s.Store }

func (s meteredStore) Commit(ctx context.Context, change store.Change) error {
	if len(change.Creates)+len(change.Updates) == 0 {
		return s.Store.Commit(ctx, change)
	}
	// Outside a traced request, this provider does nothing.
	_, span := trace.SpanFromContext(ctx).TracerProvider().Tracer(serviceName).Start(ctx, "commit")
	defer span.End()
	span.SetAttributes(attribute.Int("hop.creates", len(change.Creates)), attribute.Int("hop.updates", len(change.Updates)))

	start := time.Now()
	err := s.Store.Commit(ctx, change)
	s.metrics.commitSeconds.Observe(time.Since(start).Seconds())
	if err == nil {
		s.metrics.created.Add(float64(len(change.Creates)))
	} else if !store.IsConflict(err) {
		span.SetStatus(codes.Error, "")
	}
	return err
}
