package links

import (
	"context"
	"net/http"

	"hop/internal/access"
	"hop/internal/links/destination"
	"hop/store"
)

type limitHeaderKey struct{}

// WithLimitHeaders returns a context under which a create writes the state of
// its rate limits into h.
func WithLimitHeaders(ctx context.Context, h http.Header) context.Context {
	return context.WithValue(ctx, limitHeaderKey{}, h)
}

// chargeLimits charges the rate limits for some drafts, of which the good ones became links.
func (s *Service) chargeLimits(ctx context.Context, caller access.Caller, drafts int, good []*store.Link) error {
	hosts := make([]string, len(good))
	for i, l := range good {
		hosts[i] = destination.Host(l.URL)
	}
	result := s.limiter.Create(caller, drafts, hosts)
	if h, ok := ctx.Value(limitHeaderKey{}).(http.Header); ok {
		result.WriteHeaders(h)
	}
	return result.Err
}
