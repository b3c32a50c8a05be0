package api

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/web/internal/stream"
)

// call is one authenticated request.
type call struct {
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context
	caller access.Caller
	// params is the query.
	params url.Values
	// status is what a successful reply is sent with.
	status int
	// streamed is nil unless the reply is streamed.
	streamed *stream.Body
}

// reply sends value as JSON, unless err is set.
func reply[T any](c *call, value T, err error) error {
	if err == nil {
		writeJSON(c.w, c.status, jsonMedia, value)
	}
	return err
}

// done sends a reply without a body, unless err is set.
func (c *call) done(err error) error {
	if err == nil {
		c.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// stream returns the writer of a reply that is not JSON. An error that is
// returned before its first write is still sent as a problem.
func (c *call) stream(media string) *stream.Body {
	c.streamed = stream.New(c.w, media)
	return c.streamed
}

func writeJSON[T any](w http.ResponseWriter, status int, media string, value T) {
	w.Header().Set("Content-Type", media)
	w.WriteHeader(status)
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false) // so that a URL reads as it was sent; nosniff keeps it from being taken for a page
	_ = enc.Encode(value)    // it fails only when the client has gone
}

// parseQuery refuses what URL.Query would drop silently, which could be
// the domain of a link to delete, or dryRun.
func (c *call) parseQuery() error {
	params, err := url.ParseQuery(c.r.URL.RawQuery)
	if err != nil {
		return fault.New(fault.Invalid, "the query cannot be read (%.100v); write %% as %%25 and ; as %%3B, with & between parameters", err)
	}
	c.params = params
	return nil
}

func (c *call) query(name string) string { return c.params.Get(name) }

// number returns a query parameter that must be a whole number above 0, or 0 if it is absent.
func (c *call) number(name string) (int, error) {
	text := c.query(name)
	n, err := strconv.ParseUint(text, 10, 31)
	if text != "" && (err != nil || n == 0) {
		return 0, fault.New(fault.Invalid, "%s must be a whole number above 0, not %.40q", name, text).In(name)
	}
	return int(n), nil
}

// flag returns a query parameter that must be true or false, or false if it is absent.
func (c *call) flag(name string) (bool, error) {
	text := c.query(name)
	value, err := strconv.ParseBool(text)
	if c.params.Has(name) && err != nil {
		return false, fault.New(fault.Invalid, "%s must be true or false, not %.40q", name, text).In(name)
	}
	return value, nil
}
