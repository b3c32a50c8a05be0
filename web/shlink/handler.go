// Package shlink answers the link endpoints of Shlink's REST API, so that its
// clients work with hop.
package shlink

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/web/internal/compat"
)

// Prefix is where clients expect the API, below the base URL.
const Prefix = "/rest/"

type handler struct{ *compat.Service }

// New returns the handler for the paths under Prefix. Of the request's caller
// it uses only the address: neither a session nor a bearer token counts here.
func New(s *compat.Service) http.Handler { return &handler{s} }

// call is an authenticated request.
type call struct {
	w      http.ResponseWriter
	r      *http.Request
	caller access.Caller
	query  query
	// code is the link's code in a path below /short-urls/, and otherwise the tag or the host in the path.
	code string
}

// endpoint writes its reply, unless it returns an error.
type endpoint func(context.Context, *call) error

const (
	shortenPath  = "/short-urls/shorten"
	noVisits     = "hop keeps no single visits unless it runs with --keep-visits; its dashboard and /api/v1/stats have the statistics"
	noVisitEdits = "hop deletes a link's visits only when they expire, or when the link is purged"
	visitsSuffix = "/visits"
	noTagEdits   = "hop does not rename or delete a tag on all links at once; edit the tags of each link"
	noRedirects  = "edit a domain's redirects in hop's dashboard or at /api/v1/domains"
	rulesSuffix  = "/redirect-rules"
	allowMethods = "GET, POST, PUT, PATCH, DELETE"
)

const (
	linkPattern         = "/short-urls/{code}"
	linkVisitsPattern   = linkPattern + visitsSuffix
	tagVisitsPattern    = "/tags/{tag}" + visitsSuffix
	domainVisitsPattern = "/domains/{host}" + visitsSuffix
)

// maxPageWait is how long a request for a page of links may wait for room under a rate limit.
const maxPageWait = 3 * time.Second

var versioned = regexp.MustCompile(`^/rest(/v[123])?`)

// routes returns the endpoints by the pattern of their path, and by method.
func (h *handler) routes() map[string]map[string]endpoint {
	const get, post, put, patch, del = http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete
	return map[string]map[string]endpoint{
		"/health":                 {get: h.health},
		"/short-urls":             {get: h.list, post: h.create},
		shortenPath:               {get: h.shorten},
		linkPattern:               {get: h.get, patch: h.edit, del: h.delete},
		linkPattern + rulesSuffix: {get: h.rules, post: h.setRules},
		"/tags":                   {get: h.tags, put: unsupported(noTagEdits), del: unsupported(noTagEdits)},
		"/tags/stats":             {get: h.tagStats},
		"/domains":                {get: h.domains},
		"/domains/redirects":      {patch: unsupported(noRedirects)},
		"/visits":                 {get: h.visits},
		"/visits/non-orphan":      {get: h.listVisits(allVisits)},
		"/visits/orphan":          {get: h.orphanVisits, del: unsupported(noVisitEdits)},
		linkVisitsPattern:         {get: h.listVisits(h.linkVisits), del: unsupported(noVisitEdits)},
		tagVisitsPattern:          {get: h.listVisits(tagVisits)},
		domainVisitsPattern:       {get: h.listVisits(domainVisits)},
		"/mercure-info":           {get: noMercure},
	}
}

// Routes lists the methods and paths below /rest/v3, such as "GET /short-urls/{code}", in no order.
func Routes() []string {
	var routes []string
	for pattern, endpoints := range new(handler).routes() {
		for method := range endpoints {
			routes = append(routes, method+" "+pattern)
		}
	}
	return routes
}

// matchPath returns a path's key in routes, and what stands for the key's variable. The
// path is still percent-encoded, so that a code that ends like a route can be escaped.
func matchPath(path string) (pattern, variable string) {
	if path == shortenPath {
		return path, ""
	}
	for _, pattern := range []string{linkVisitsPattern, tagVisitsPattern, domainVisitsPattern, linkPattern + rulesSuffix, linkPattern} {
		prefix, rest, _ := strings.Cut(pattern, "{")
		_, suffix, _ := strings.Cut(rest, "}")
		if below, ok := strings.CutPrefix(path, prefix); ok && strings.HasSuffix(below, suffix) {
			return pattern, links.DecodePath(strings.TrimSuffix(below, suffix))
		}
	}
	return path, ""
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	// Any page may call, since only a key that it sends itself gives it rights.
	header.Set("Access-Control-Allow-Origin", "*")
	if r.Method == http.MethodOptions {
		header.Set("Access-Control-Allow-Methods", allowMethods)
		header.Set("Access-Control-Allow-Headers", cmp.Or(r.Header.Get("Access-Control-Request-Headers"), "X-Api-Key, Content-Type"))
		header.Set("Access-Control-Max-Age", "3600")
		w.WriteHeader(http.StatusNoContent)
		return
	}
	if err := h.serve(w, r); err != nil {
		p := problemOf(err)
		if p.Status == http.StatusInternalServerError {
			h.Log.Error("Shlink request failed", "method", r.Method, "path", r.URL.Path, "error", err)
		}
		writeJSON(w, p.Status, "application/problem+json", p)
	}
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request) error {
	path := versioned.ReplaceAllString(r.URL.EscapedPath(), "")
	pattern, variable := matchPath(path)
	endpoints := h.routes()[pattern]
	answer := endpoints[r.Method]
	switch {
	case endpoints == nil:
		return newProblem(http.StatusNotFound, "not-found", "hop does not have this endpoint of Shlink's API")
	case answer == nil:
		allowed := strings.Join(slices.Sorted(maps.Keys(endpoints)), ", ")
		w.Header().Set("Allow", allowed)
		return fault.New(fault.MethodNotAllowed, "this endpoint takes %s", allowed)
	}
	values, err := compat.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return fault.New(fault.Invalid, "the query cannot be read: %.200v", err)
	}
	c := &call{w: w, r: r, query: query{Values: values}, code: variable}
	if path != "/health" {
		if err := h.admit(r.Context(), c, path); err != nil {
			return err
		}
	}
	return answer(links.WithLimitHeaders(r.Context(), w.Header()), c)
}

// admit sets the caller from the request's key, and charges its rate limits.
func (h *handler) admit(ctx context.Context, c *call, path string) (err error) {
	key := c.r.Header.Get("X-Api-Key")
	if path == shortenPath {
		key = cmp.Or(c.query.text("apiKey"), key)
	}
	if key == "" {
		return newProblem(http.StatusUnauthorized, "missing-authentication",
			"send one of hop's API tokens in the header X-Api-Key")
	}
	c.caller, err = h.Accounts.Authenticate(ctx, key)
	if err != nil {
		return err
	}
	c.caller.Addr = access.CallerFrom(ctx).Addr

	// The web client exports by asking for one page after another, and hangs if one is refused.
	var maxWait time.Duration
	if (path == "/short-urls" || strings.Contains(path, visitsSuffix)) && c.r.Method == http.MethodGet && c.query.Has("page") {
		maxWait = maxPageWait
	}
	return h.Admit(ctx, c.caller, c.w.Header(), maxWait)
}

func (c *call) reply(body any) error {
	writeJSON(c.w, http.StatusOK, "application/json", body)
	return nil
}

func writeJSON(w http.ResponseWriter, status int, media string, body any) {
	w.Header().Set("Content-Type", media)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
