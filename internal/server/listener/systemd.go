package listener

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/valyala/fasthttp"
)

// handOverTimeout is how long a connection that is kept alive gets to send one
// more request, and so to be told that it is the last.
const handOverTimeout = time.Second

// inheritedListener is a socket that systemd holds too. It outlives the process,
// and queues new connections for the next one.
type inheritedListener struct {
	net.Listener
	stopping atomic.Bool
}

// InheritOrListen takes the socket that systemd passed, or else listens on the address.
func InheritOrListen(ctx context.Context, address string) (net.Listener, error) {
	passed, err := activation.Listeners()
	switch {
	case err != nil:
		return nil, fmt.Errorf("taking the sockets from systemd: %w", err)
	case len(passed) == 1 && passed[0] != nil:
		return &inheritedListener{Listener: passed[0]}, nil
	case len(passed) > 0:
		return nil, fmt.Errorf("hop takes one listening stream socket from systemd, and was passed %d of some kind; "+
			"in the socket unit, put an empty ListenStream= before your own", len(passed))
	}
	listener, err := Listen(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s (--listen chooses another address): %w", address, err)
	}
	return listener, nil
}

// closeWhenStopping makes each response the last of its connection, once HandOver has begun.
func (l *inheritedListener) closeWhenStopping(serve fasthttp.RequestHandler) fasthttp.RequestHandler {
	return func(ctx *fasthttp.RequestCtx) {
		serve(ctx)
		if l.stopping.Load() {
			ctx.SetConnectionClose()
		}
	}
}

// HandOver comes before Shutdown. It tells systemd that hop is stopping, and
// prepares for the next process on an inherited socket. Closing a connection
// between two requests would lose one that is already on its way, so each is
// first given the chance to end with "Connection: close".
func (p *Public) HandOver() {
	p.tellSystemd(daemon.SdNotifyStopping)
	inherited, ok := p.socket.(*inheritedListener)
	if !ok {
		return
	}
	inherited.stopping.Store(true)
	deadline := time.Now().Add(handOverTimeout)
	for p.server.GetOpenConnectionsCount() > 0 && time.Now().Before(deadline) {
		time.Sleep(5 * time.Millisecond)
	}
}

// tellSystemd does nothing unless systemd has asked to be told.
func (p *Public) tellSystemd(state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		p.log.Warn("systemd was not notified", "state", state, "error", err)
	}
}
