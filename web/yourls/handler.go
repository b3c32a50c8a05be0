// Package yourls answers the API of YOURLS, so that its clients work with hop.
package yourls

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/web/internal/compat"
)

// Path is where clients expect the API, below the base URL.
const Path = "/yourls-api.php"

type handler struct{ *compat.Service }

// New returns the handler for Path. Of the request's caller it uses only the
// address: neither a session nor a bearer token counts here.
func New(s *compat.Service) http.Handler { return &handler{s} }

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p, err := readParams(w, r)
	var answer reply
	if err == nil {
		answer, err = h.answer(r.Context(), w.Header(), p)
	}
	if err != nil {
		answer = h.failure(p, err)
	}
	answer.write(w, p)
}

func (h *handler) answer(ctx context.Context, header http.Header, p params) (reply, error) {
	caller, err := h.authenticate(ctx, p)
	if err != nil {
		return reply{}, err
	}
	if err := h.Admit(ctx, caller, header, 0); err != nil {
		return reply{}, err
	}
	if err := p.check(); err != nil {
		return reply{}, err
	}
	run := actions[p["action"]]
	if run == nil {
		return reply{}, fault.New(fault.Invalid, "action must be one of %s, not %.40q", strings.Join(Actions(), ", "), p["action"])
	}
	return run(h, links.WithLimitHeaders(ctx, header), caller, p)
}

var actions = map[string]func(*handler, context.Context, access.Caller, params) (reply, error){
	"shorturl":  (*handler).shorten,
	"expand":    (*handler).expand,
	"url-stats": (*handler).linkStats,
	"stats":     (*handler).stats,
	"db-stats": func(h *handler, ctx context.Context, caller access.Caller, _ params) (reply, error) {
		return h.siteStats(ctx, caller)
	},
	"version": func(_ *handler, _ context.Context, _ access.Caller, p params) (reply, error) { return versions(p), nil },
}

// Actions lists the values of the parameter "action" that hop answers.
func Actions() []string { return slices.Sorted(maps.Keys(actions)) }

func (h *handler) authenticate(ctx context.Context, p params) (access.Caller, error) {
	caller := access.Nobody(access.CallerFrom(ctx).Addr)
	switch {
	case p["signature"] != "":
		known, err := h.Accounts.AuthenticateYOURLS(ctx, accounts.YOURLSProof{Signature: p["signature"], Timestamp: p["timestamp"], Hash: p["hash"]})
		known.Addr = caller.Addr
		return known, err
	case p["username"] != "" || p["password"] != "":
		return caller, fault.New(fault.Unauthorized, "a username and password are not accepted; send a YOURLS key as the signature")
	case h.Public && p["action"] == "shorturl":
		return caller, nil
	}
	return caller, fault.New(fault.Unauthorized, "send a YOURLS key as the signature")
}

// failure explains an error in the fields and with the statuses that YOURLS uses.
func (h *handler) failure(p params, err error) reply {
	f := fault.From(err)
	if f.Code == fault.Internal {
		h.Log.Error("YOURLS request failed", "action", p["action"], "error", err)
	}
	r := reply{Message: f.Detail, simple: f.Detail, ErrorCode: status(f.Code.Status())}
	switch f.Code {
	case fault.Unauthorized:
		r.ErrorCode = http.StatusForbidden
		return r
	case fault.AliasTaken:
		r.ErrorCode = http.StatusBadRequest
	case fault.NotFound:
		r.simple = "not found"
	}
	r.StatusCode = r.ErrorCode
	if p["action"] == "shorturl" {
		// Clients take whatever plain text comes back for the short URL.
		r.Status, r.Code, r.simple = "fail", failureCode(f.Code), ""
	}
	return r
}

func failureCode(code fault.Code) string {
	switch code {
	case fault.InvalidURL, fault.Blocked:
		return "error:nourl"
	case fault.Loop:
		return "error:noloop"
	case fault.InvalidAlias, fault.AliasTaken:
		return "error:keyword"
	}
	return "error:" + string(code)
}
