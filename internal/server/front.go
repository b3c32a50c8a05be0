package server

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"hop/internal/domains"
	"hop/internal/links"
	"hop/internal/platform/borrow"
	"hop/internal/platform/fault"
	"hop/redirect"
	"hop/web/api"
)

// The limits of the public listener.
const (
	maxHeaderBytes = 32 << 10
	// keptHeaderBytes is the largest head after which a connection stays open.
	// fasthttp keeps two copies of a connection's largest one until it closes.
	keptHeaderBytes = 8 << 10
	maxConnections  = 30_000
	// headerTimeout bounds the arrival of a request's head.
	headerTimeout = 10 * time.Second
	// idleTimeout is above the minute for which nginx keeps an idle connection,
	// so that it is the proxy that closes.
	idleTimeout = 75 * time.Second
	// stallTimeout bounds each step of a body, in either direction.
	stallTimeout = 30 * time.Second
)

// front is the first stop of every public request. It answers visits itself,
// and passes hop's own paths over the bridge to net/http.
type front struct {
	*App
	site   *domains.Service
	prefix []byte
	// warnOnce tells the operator of a proxy that is not trusted.
	warnOnce sync.Once
}

func (a *App) publicServer() *fasthttp.Server {
	f := &front{App: a, site: a.Domains, prefix: []byte(a.Domains.Base.Path)}
	return &fasthttp.Server{
		Handler:      f.serve,
		ErrorHandler: refuseMalformed,
		Logger:       quietLogger{a},
		Concurrency:  maxConnections,

		ReadBufferSize: maxHeaderBytes,
		ReadTimeout:    headerTimeout,
		IdleTimeout:    idleTimeout,
		WriteTimeout:   stallTimeout,
		// A body is streamed, and whoever reads it sets its limit.
		StreamRequestBody:            true,
		MaxRequestBodySize:           8 << 10,
		DisablePreParseMultipartForm: true,

		NoDefaultServerHeader: true,
		NoDefaultContentType:  true,
		SecureErrorLogMessage: true,
		LazyRequestTime:       true,
		CloseOnShutdown:       true,
	}
}

func (f *front) serve(ctx *fasthttp.RequestCtx) {
	defer f.survive(ctx)
	if header := &ctx.Request.Header; len(header.RawHeaders())+len(header.RequestURI()) > keptHeaderBytes {
		ctx.SetConnectionClose()
		defer dropHead(ctx)
	}
	conn, uri := ctx.Conn().(*peerConn), ctx.URI()
	domain := f.site.ForHost(uri.Host())

	// fasthttp's Path is decoded and cleaned, which would merge different codes.
	path, below := bytes.CutPrefix(uri.PathOriginal(), f.prefix)
	if len(path) > 0 {
		below, path = below && path[0] == '/', path[1:]
	}
	switch {
	case below && !links.OwnPath(borrow.String(path)):
		r := redirect.Request{Domain: domain, Path: path, Addr: f.clientAddr(ctx, conn)}
		if conn.trusted && f.Settings.CountryHeader != "" {
			r.Country = ctx.Request.Header.Peek(f.Settings.CountryHeader)
		}
		f.monitor.serveVisit(ctx, r)
	case below && len(path) == 0 && domain.RootURL != "":
		redirect.To(ctx, domain.RootURL)
	case !below || len(path) == 0 && domain.Host != "" || bytes.HasPrefix(path, []byte(".well-known/")):
		redirect.NotFound(ctx, domain)
	default:
		f.bridge(ctx, conn, "/"+string(path))
	}
}

// dropHead frees the copies of a large head, which fasthttp would keep in its
// pool. It leaves them to a handler that goes on streaming.
func dropHead(ctx *fasthttp.RequestCtx) {
	if !ctx.Response.IsBodyStream() {
		ctx.Request.Header = fasthttp.RequestHeader{}
	}
}

// survive keeps a panic to the request that caused it. fasthttp itself recovers none.
func (f *front) survive(ctx *fasthttp.RequestCtx) {
	if cause := recover(); cause != nil {
		f.Log.Error("a request panicked", "panic", cause, "stack", string(debug.Stack()))
		ctx.Response.Reset()
		writeProblem(ctx, http.StatusInternalServerError, fault.From(errors.New("panic")))
	}
}

// clientAddr believes the forwarding header only as far as trusted proxies wrote it.
func (f *front) clientAddr(ctx *fasthttp.RequestCtx, conn *peerConn) netip.Addr {
	lines := ctx.Request.Header.PeekAll(f.Settings.ClientIPHeader)
	if !conn.trusted {
		if len(lines) > 0 && (conn.addr.IsPrivate() || conn.addr.IsLoopback()) {
			f.warnOnce.Do(func() {
				f.doctor.Untrusted(conn.addr)
				f.Log.Warn("ignoring "+f.Settings.ClientIPHeader+" from a peer that is not trusted; if it is your proxy, add it to --trusted-proxies", "peer", conn.addr)
			})
		}
		return conn.addr
	}
	addr, goOn := conn.addr, true
	for _, line := range slices.Backward(lines) {
		if goOn {
			addr, goOn = f.Settings.proxies.Walk(addr, borrow.String(line))
		}
	}
	return addr
}

// refuseMalformed answers a request that could not be read.
func refuseMalformed(ctx *fasthttp.RequestCtx, err error) {
	var small *fasthttp.ErrSmallBuffer
	var network net.Error
	switch {
	case errors.As(err, &small):
		writeProblem(ctx, http.StatusRequestHeaderFieldsTooLarge, fault.New(fault.TooLarge, "the request's headers are larger than the limit of %d KiB", maxHeaderBytes>>10))
	case errors.As(err, &network) && network.Timeout():
		writeProblem(ctx, http.StatusRequestTimeout, fault.New(fault.Invalid, "the request did not arrive within %v", headerTimeout))
		return
	default:
		writeProblem(ctx, http.StatusBadRequest, fault.New(fault.Invalid, "the request is not valid HTTP"))
	}
	ctx.Conn().(*peerConn).linger.Store(true)
}

func writeProblem(ctx *fasthttp.RequestCtx, status int, problem *fault.Error) {
	w := newReply()
	api.WriteProblemAs(w, status, problem)
	w.copyTo(&ctx.Response)
	ctx.Response.SetBodyRaw(w.body)
	ctx.SetConnectionClose()
}

// quietLogger keeps fasthttp's lines about single connections, which name
// visitors' addresses, out of the log.
type quietLogger struct{ *App }

func (l quietLogger) Printf(format string, args ...any) {
	if !strings.Contains(format, "serving connection") {
		l.Log.Warn(fmt.Sprintf(format, args...))
	}
}
