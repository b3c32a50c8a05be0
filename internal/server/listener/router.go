package listener

import (
	"bytes"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/valyala/fasthttp"

	"hop/internal/links"
	"hop/internal/platform/borrow"
	"hop/internal/platform/fault"
	"hop/redirect"
	"hop/web/api"
)

// router sees every public request first. It passes visits to Config.Visit, and
// hop's own paths over the bridge to Config.Own.
type router struct {
	Config
	// prefix is the base URL's path.
	prefix []byte
	// warnOnce tells the operator of a proxy that is not trusted.
	warnOnce sync.Once
}

func (rt *router) serve(ctx *fasthttp.RequestCtx) {
	defer rt.recoverPanic(ctx)
	if header := &ctx.Request.Header; len(header.RawHeaders())+len(header.RequestURI()) > keptHeaderBytes {
		ctx.SetConnectionClose()
		defer dropHead(ctx)
	}
	conn, uri := ctx.Conn().(*peerConn), ctx.URI()
	domain := rt.Domains.ForHost(uri.Host())

	// fasthttp's Path is decoded and cleaned, which would merge different codes.
	path, below := bytes.CutPrefix(uri.PathOriginal(), rt.prefix)
	if len(path) > 0 {
		below, path = below && path[0] == '/', path[1:]
	}
	switch {
	case below && !links.OwnPath(borrow.String(path)):
		r := redirect.Request{Domain: domain, Path: path, Addr: rt.clientAddr(ctx, conn)}
		if conn.peer.Trusted && rt.CountryHeader != "" {
			r.Country = ctx.Request.Header.Peek(rt.CountryHeader)
		}
		rt.Visit(ctx, r)
	case below && len(path) == 0 && domain.RootURL != "":
		redirect.To(ctx, domain.RootURL)
	case !below || len(path) == 0 && domain.Host != "" || bytes.HasPrefix(path, []byte(".well-known/")):
		redirect.NotFound(ctx, domain)
	default:
		rt.bridge(ctx, conn, "/"+string(path))
	}
}

// dropHead frees the copies of a large head, which fasthttp would keep in its
// pool. It leaves them to a handler that goes on streaming.
func dropHead(ctx *fasthttp.RequestCtx) {
	if !ctx.Response.IsBodyStream() {
		ctx.Request.Header = fasthttp.RequestHeader{}
	}
}

// recoverPanic keeps a panic to the request that caused it. fasthttp itself recovers none.
func (rt *router) recoverPanic(ctx *fasthttp.RequestCtx) {
	if cause := recover(); cause != nil {
		rt.Log.Error("a request panicked", "panic", cause, "stack", string(debug.Stack()))
		ctx.Response.Reset()
		writeProblem(ctx, http.StatusInternalServerError, fault.From(errors.New("panic")))
	}
}

// clientAddr believes the forwarding header only as far as trusted proxies wrote it.
func (rt *router) clientAddr(ctx *fasthttp.RequestCtx, conn *peerConn) netip.Addr {
	lines := ctx.Request.Header.PeekAll(rt.ClientIPHeader)
	if !conn.peer.Trusted {
		if len(lines) > 0 && (conn.peer.Addr.IsPrivate() || conn.peer.Addr.IsLoopback()) {
			rt.warnOnce.Do(func() {
				rt.UntrustedProxy(conn.peer.Addr)
				rt.Log.Warn("ignoring "+rt.ClientIPHeader+" from a peer that is not trusted; if it is your proxy, add it to --trusted-proxies", "peer", conn.peer.Addr)
			})
		}
		return conn.peer.Addr
	}
	addr, goOn := conn.peer.Addr, true
	for _, line := range slices.Backward(lines) {
		if goOn {
			addr, goOn = rt.Proxies.Walk(addr, borrow.String(line))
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
		writeProblem(ctx, http.StatusRequestTimeout, fault.New(fault.Invalid, "the request did not arrive within %v", HeaderTimeout))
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
