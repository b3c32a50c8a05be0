// Package compat holds what the APIs of other shorteners have in common.
package compat

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"hop/internal/accounts"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
	"hop/web/internal/listing"
)

// MaxBody bounds a request's body.
const MaxBody = 1 << 20

// Service is what their handlers work with.
type Service struct {
	Links  *links.Service
	Lister *listing.Lister
	Log    *slog.Logger
}

// New returns a Service, which any number of handlers may share.
func New(l *links.Service, log *slog.Logger) *Service {
	return &Service{Links: l, Lister: listing.New(l), Log: log}
}

// Admit charges a request to the caller's rate limits, and writes their state into header.
func (s *Service) Admit(caller accounts.Caller, header http.Header) error {
	limit := s.Links.Limiter.API(caller)
	limit.WriteHeaders(header)
	return limit.Err
}

// Find returns a link. To these clients a deleted one is gone.
func (s *Service) Find(ctx context.Context, caller accounts.Caller, ref links.Ref) (links.Link, error) {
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
