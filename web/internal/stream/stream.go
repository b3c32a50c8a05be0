// Package stream sends a response that is written while it is made, such as a backup.
package stream

import (
	"io"
	"net/http"
	"strconv"
)

// Body is the body of a 200 response. It sets no header before its first write,
// so until then the handler can still answer with an error.
type Body struct {
	w         http.ResponseWriter
	mediaType string
	filename  string
	started   bool
}

// New returns a Body that writes to w.
func New(w http.ResponseWriter, mediaType string) *Body { return &Body{w: w, mediaType: mediaType} }

// SaveAs makes the body a download, and returns it. The name must be ASCII.
func (b *Body) SaveAs(filename string) io.Writer {
	b.filename = filename
	return b
}

func (b *Body) Write(p []byte) (int, error) {
	if !b.started {
		b.started = true
		b.w.Header().Set("Content-Type", b.mediaType)
		if b.filename != "" {
			b.w.Header().Set("Content-Disposition", "attachment; filename="+strconv.Quote(b.filename))
		}
	}
	return b.w.Write(p)
}

// Started reports whether part of the body has been sent. If the handler fails after
// that, it must panic with http.ErrAbortHandler, or the client would take the part
// for the whole. A nil Body has not started.
func (b *Body) Started() bool { return b != nil && b.started }
