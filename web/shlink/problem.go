package shlink

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"hop/internal/platform/fault"
)

// problem is an error as Shlink reports it. Clients tell them apart by Type.
type problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// InvalidElements names the field at fault. Clients expect it on invalid-data.
	InvalidElements []string `json:"invalidElements,omitzero"`
	// ShortCode names the link that was not found, CustomSlug the slug that is taken, and Domain the domain of either.
	ShortCode  string `json:"shortCode,omitempty"`
	CustomSlug string `json:"customSlug,omitempty"`
	Domain     string `json:"domain,omitempty"`
}

func newProblem(status int, kind, detail string) *problem {
	return &problem{Type: "https://shlink.io/api/error/" + kind, Title: http.StatusText(status), Status: status, Detail: detail}
}

func (p *problem) Error() string { return p.Detail }

// problemOf turns any error into the problem that Shlink would report.
func problemOf(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	switch f := fault.From(err); {
	case f.Code == fault.Unauthorized:
		return newProblem(http.StatusUnauthorized, "invalid-api-key", f.Detail)
	case f.Code == fault.NotFound:
		return newProblem(http.StatusNotFound, "short-url-not-found", f.Detail)
	case f.Code == fault.AliasTaken:
		return newProblem(http.StatusBadRequest, "non-unique-slug", f.Detail)
	case f.Code.Status() == http.StatusBadRequest:
		p := newProblem(http.StatusBadRequest, "invalid-data", f.Detail)
		p.InvalidElements = []string{}
		if f.Field != "" {
			p.InvalidElements = []string{shlinkName(f.Field)}
		}
		return p
	default:
		return newProblem(f.Code.Status(), strings.ReplaceAll(string(f.Code), "_", "-"), f.Detail)
	}
}

// shlinkName returns what Shlink calls one of hop's fields.
func shlinkName(field string) string {
	field, _, _ = strings.Cut(field, "[")
	switch field {
	case "url":
		return "longUrl"
	case "alias":
		return "customSlug"
	case "codeLength":
		return "shortCodeLength"
	case "startsAt":
		return "validSince"
	case "expiresAt":
		return "validUntil"
	case "maxClicks":
		return "maxVisits"
	case "rules":
		return "redirectRules"
	case "q":
		return "searchTerm"
	}
	return field
}

func unsupported(why string) endpoint {
	return func(context.Context, *call) error {
		return newProblem(http.StatusNotImplemented, "not-implemented", why)
	}
}

// noMercure gives the answer that tells a client to do without live updates.
func noMercure(context.Context, *call) error {
	return newProblem(http.StatusNotImplemented, "mercure-not-configured", "hop has no Mercure hub")
}
