package api

import (
	"context"
	"encoding/json"
	"net/http"

	"hop/internal/access"
	"hop/web/internal/stream"
)

// call is one authenticated request.
type call struct {
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context
	caller access.Caller
	params queryValues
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
