// Package compat holds what the APIs of other shorteners have in common.
package compat

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/domains"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/internal/ratelimit"
	"hop/internal/reports"
	"hop/internal/visits"
	"hop/store"
	"hop/web/internal/listing"
)

// MaxBody bounds a request's body.
const MaxBody = 1 << 20

// Config is what their handlers work with.
type Config struct {
	Links    *links.Service
	Reports  *reports.Service
	Accounts *accounts.Service
	Domains  *domains.Service
	Limiter  *ratelimit.Limiter
	// Visits is nil unless single visits are kept.
	Visits *visits.Service
	// Ready returns nil while the store accepts writes.
	Ready func(context.Context) error
	// Public lets callers without a key create links.
	Public bool
	Now    func() time.Time
	Log    *slog.Logger
}

// Service adds to a Config the lists that clients are paging through.
type Service struct {
	Config
	Lister *listing.Lister
}

// New returns a Service, which any number of handlers may share.
func New(c Config) *Service {
	return &Service{Config: c, Lister: listing.New(c.Links, c.Now)}
}

// Admit charges a request to the caller's rate limits, and writes their state into header.
// If the limits will have room within maxWait, it waits for that and does not refuse.
func (s *Service) Admit(ctx context.Context, caller access.Caller, header http.Header, maxWait time.Duration) error {
	for {
		limit := s.Limiter.API(caller)
		var wait time.Duration
		if limit.Err != nil {
			wait = fault.From(limit.Err).RetryAfter
		}
		if wait <= 0 || wait > maxWait {
			limit.WriteHeaders(header)
			return limit.Err
		}
		maxWait -= wait
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			maxWait = 0
		}
	}
}

// Find returns a link. To these clients a deleted one is gone.
func (s *Service) Find(ctx context.Context, caller access.Caller, ref links.Ref) (links.Link, error) {
	link, err := s.Links.Get(ctx, caller, ref)
	if link.Status == store.StatusDeleted {
		err = fault.New(fault.NotFound, "the link with the code %s was deleted", fault.Quote(ref.Code))
	}
	return link, err
}

// ParseQuery is url.ParseQuery for clients of PHP, to which a semicolon is plain text.
func ParseQuery(text string) (url.Values, error) {
	return url.ParseQuery(strings.ReplaceAll(text, ";", "%3B"))
}

// TooLarge returns a refusal if err came of reading past MaxBody, and else nil.
func TooLarge(err error) error {
	if _, past := errors.AsType[*http.MaxBytesError](err); past {
		return fault.New(fault.TooLarge, "the body is larger than the limit of 1 MiB")
	}
	return nil
}
