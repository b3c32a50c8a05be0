package server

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
	leaving atomic.Bool
}

// publicListener takes the socket that systemd passed, or else opens --listen.
func (s *Settings) publicListener(ctx context.Context) (net.Listener, error) {
	passed, err := activation.Listeners()
	switch {
	case err != nil:
		return nil, err
	case len(passed) == 1 && passed[0] != nil:
		return &inheritedListener{Listener: passed[0]}, nil
	case len(passed) > 0:
		return nil, fmt.Errorf("hop takes one listening stream socket from systemd, and was passed %d of some kind; "+
			"in the socket unit, put an empty ListenStream= before your own", len(passed))
	}
	listener, err := listen(ctx, s.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s (--listen chooses another address): %w", s.Listen, err)
	}
	return listener, nil
}

// announce tells systemd that the server is ready. It is called just before the listener is served.
func (s *Server) announce() {
	if inherited, ok := s.listener.(*inheritedListener); ok {
		serve := s.public.Handler
		s.public.Handler = func(ctx *fasthttp.RequestCtx) {
			serve(ctx)
			if inherited.leaving.Load() {
				ctx.SetConnectionClose()
			}
		}
	}
	s.tellSystemd(daemon.SdNotifyReady)
}

// handOver prepares for the next process on the socket. Closing a connection
// between two requests would lose one that is already on its way, so each is
// first given the chance to end with "Connection: close".
func (s *Server) handOver() {
	s.tellSystemd(daemon.SdNotifyStopping)
	inherited, ok := s.listener.(*inheritedListener)
	if !ok {
		return
	}
	inherited.leaving.Store(true)
	for deadline := time.Now().Add(handOverTimeout); s.public.GetOpenConnectionsCount() > 0 && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

// tellSystemd does nothing unless systemd has asked to be told.
func (s *Server) tellSystemd(state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		s.Log.Warn("systemd was not notified", "state", state, "error", err)
	}
}
