package listener

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"hop/internal/access"
	"hop/internal/platform/fault"
)

// bufferedBytes is how much of a reply is held back, to be sent with its length.
const bufferedBytes = 256 << 10

// smallBody is the largest request body whose reply is never streamed. No such
// request asks for a download.
const smallBody = 4 << 10

// bridge lets net/http's handlers answer a request that fasthttp has read.
// Everything is copied, since fasthttp reuses its buffers, and both bodies are streamed.
func (rt *router) bridge(ctx *fasthttp.RequestCtx, conn *peerConn, path string) {
	target, err := url.ParseRequestURI(path)
	if err != nil {
		writeProblem(ctx, http.StatusBadRequest, fault.New(fault.Invalid, "the path has a percent sign that starts no escape"))
		return
	}
	target.RawQuery = string(ctx.URI().QueryString())
	length := ctx.Request.Header.ContentLength()
	body := &upload{stream: ctx.RequestBodyStream(), conn: conn, left: int64(length)}
	if body.stream == nil || length != -1 && length <= 0 {
		length = 0
		body.whole.Store(true)
	}
	callCtx, cancel := context.WithCancel(access.WithCaller(peerContext(conn), access.Nobody(rt.clientAddr(ctx, conn))))
	request := (&http.Request{
		Method: string(ctx.Method()), URL: target, RequestURI: target.RequestURI(), Host: string(ctx.Request.Header.Host()),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: http.Header{}, Body: body, ContentLength: int64(length),
	}).WithContext(callCtx)
	for name, value := range ctx.Request.Header.All() {
		request.Header.Add(string(name), string(value))
	}

	w := newReply()
	w.held = length > 0 && length <= smallBody
	if w.held {
		// Growing a new goroutine's stack would be a tenth of the cost of a create.
		rt.answer(w, request, cancel)
	} else {
		go rt.answer(w, request, cancel)
		select {
		case <-w.done:
		case <-w.streaming:
		}
	}
	if !body.whole.Load() {
		ctx.SetConnectionClose()
		conn.linger.Store(true)
	}
	switch {
	case w.stream != nil && !ctx.Request.Header.IsHTTP11():
		w.copyTo(&ctx.Response)
		sendUntilClose(ctx, &download{reply: w, conn: conn, cancel: cancel})
	case w.stream != nil:
		w.copyTo(&ctx.Response)
		ctx.Response.SetBodyStream(&download{reply: w, conn: conn, cancel: cancel}, -1)
	case w.panicked:
		writeProblem(ctx, http.StatusInternalServerError, fault.From(errPanicked))
	default:
		w.copyTo(&ctx.Response)
		ctx.Response.SetBodyRaw(w.body)
	}
}

// sendUntilClose streams a reply to a client of HTTP/1.0, such as nginx by
// default. fasthttp would send it chunks, which that version does not have.
func sendUntilClose(ctx *fasthttp.RequestCtx, body *download) {
	defer body.Close()
	const untilClose = -2
	ctx.Response.Header.SetContentLength(untilClose)
	ctx.Response.Header.Del("Transfer-Encoding")
	ctx.SetConnectionClose()
	reply := io.Reader(bytes.NewReader(ctx.Response.Header.Header()))
	if !ctx.IsHead() {
		reply = io.MultiReader(reply, body)
	}
	err := body.conn.SetWriteDeadline(time.Now().Add(stallTimeout))
	if err == nil {
		_, err = io.Copy(body.conn, reply)
	}
	if tcp, ok := body.conn.Conn.(*net.TCPConn); ok && err != nil {
		_ = tcp.SetLinger(0) // a reset is the only way to say that the reply is not whole
	}
	ctx.HijackSetNoResponse(true)
	ctx.Hijack(func(net.Conn) {})
}

var errPanicked = errors.New("the handler panicked")

func (rt *router) answer(w *reply, r *http.Request, cancel context.CancelFunc) {
	defer func() {
		cause := recover()
		if cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too
			rt.Log.Error("a request panicked", "panic", cause, "stack", string(debug.Stack()))
		}
		if r.MultipartForm != nil {
			_ = r.MultipartForm.RemoveAll()
		}
		cancel()
		w.finish(cause != nil)
	}()
	rt.Own(w, r)
}

// upload is a request's body. It may be as slow as it likes, so long as the
// handler never waits more than stallTimeout for 16 KiB of it.
type upload struct {
	stream io.Reader
	conn   *peerConn
	// left is negative if the length is not known.
	left  int64
	whole atomic.Bool
	// waited and got count since the last full 16 KiB.
	waited time.Duration
	got    int
}

func (u *upload) Read(p []byte) (int, error) {
	if u.whole.Load() {
		return 0, io.EOF
	}
	start := time.Now()
	if err := u.conn.SetReadDeadline(start.Add(stallTimeout - u.waited)); err != nil {
		return 0, err
	}
	n, err := u.stream.Read(p)
	u.waited += time.Since(start)
	u.got += n
	if u.got >= 16<<10 {
		u.waited, u.got = 0, 0
	}
	u.left -= int64(n)
	if errors.Is(err, io.EOF) && u.left > 0 {
		return n, io.ErrUnexpectedEOF
	}
	u.whole.Store(u.left == 0 || errors.Is(err, io.EOF))
	return n, err
}

func (*upload) Close() error { return nil }

// reply is an http.ResponseWriter. It holds a short reply whole, and turns into
// a pipe when the reply grows long or is flushed.
type reply struct {
	header http.Header
	// sent is the header as it was when the status was written.
	sent     http.Header
	status   int
	body     []byte
	panicked bool
	// held is set if the reply stays whole, however long.
	held bool

	stream          *io.PipeReader
	pipe            *io.PipeWriter
	streaming, done chan struct{}
}

func newReply() *reply {
	return &reply{header: http.Header{}, streaming: make(chan struct{}), done: make(chan struct{})}
}

func (w *reply) Status() int { return w.status }

func (w *reply) Header() http.Header { return w.header }

func (w *reply) WriteHeader(status int) {
	if w.status == 0 {
		w.status, w.sent = status, w.header.Clone()
	}
}

func (w *reply) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	if w.held || w.pipe == nil && len(w.body)+len(p) <= bufferedBytes {
		w.body = append(w.body, p...)
		return len(p), nil
	}
	w.Flush()
	return w.pipe.Write(p)
}

// Flush implements http.Flusher.
func (w *reply) Flush() {
	w.WriteHeader(http.StatusOK)
	if w.pipe == nil && !w.held {
		w.stream, w.pipe = io.Pipe()
		close(w.streaming)
		if len(w.body) > 0 {
			_, _ = w.pipe.Write(w.body) // the next write fails too if the client has gone
		}
	}
}

func (w *reply) finish(panicked bool) {
	w.WriteHeader(http.StatusOK)
	switch {
	case w.pipe == nil:
		w.panicked = panicked
	case panicked:
		w.pipe.CloseWithError(errPanicked) // so that the last chunk is never sent
	default:
		w.pipe.Close()
	}
	close(w.done)
}

func (w *reply) copyTo(response *fasthttp.Response) {
	response.SetStatusCode(w.status)
	for name, values := range w.sent {
		for _, value := range values {
			response.Header.Add(name, value)
		}
	}
}

// download is a streamed reply, as fasthttp reads it.
type download struct {
	*reply
	conn   *peerConn
	cancel context.CancelFunc
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.stream.Read(p)
	_ = d.conn.SetWriteDeadline(time.Now().Add(stallTimeout)) // on a closed connection the write fails anyway
	return n, err
}

// Close waits for the handler, which may still be reading from fasthttp's buffers.
func (d *download) Close() error {
	d.cancel()
	err := d.stream.Close()
	<-d.done
	return err
}
