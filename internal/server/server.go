package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"hop/internal/domains"
	"hop/internal/ops/telemetry"
	"hop/internal/platform/fault"
)

// drainTimeout is how long open requests get to finish when hop stops.
const drainTimeout = 20 * time.Second

// Server is an App with its listeners and background jobs.
type Server struct {
	*App
	// Addr is where it listens.
	Addr net.Addr

	public   *fasthttp.Server
	listener net.Listener
	control  *http.Server
	stopJobs context.CancelFunc
	running  sync.WaitGroup
	failed   chan error
}

// Start opens the store and begins to serve. The context bounds only the start.
func Start(ctx context.Context, s *Settings, host Host) (_ *Server, err error) {
	s.serving = true
	listener, err := s.publicListener(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = listener.Close()
		}
	}()
	base := s.base
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok && s.BaseURL == "" {
		// The system may have chosen the port.
		if base, err = baseOfListener(net.JoinHostPort(base.Hostname(), fmt.Sprint(tcp.Port))); err != nil {
			return nil, err
		}
	}
	if running := s.dialServer(ctx); running != nil && s.Database == "" {
		running.Client.CloseIdleConnections()
		return nil, fault.New(fault.Unavailable, "another hop is already serving from %s; stop it, or choose another --data", s.Data)
	}
	st, err := s.awaitStore(ctx, host, MayCreate)
	if err != nil {
		return nil, err
	}
	app, err := newApp(ctx, s, host, st, base)
	if err != nil {
		return nil, err
	}
	if err := app.prepareToServe(ctx); err != nil {
		return nil, errors.Join(err, app.close())
	}

	server := &Server{App: app, Addr: listener.Addr(), listener: listener, public: app.publicServer(), failed: make(chan error, 1)}
	jobs, stop := context.WithCancel(context.Background())
	server.stopJobs = stop
	for _, job := range app.jobs {
		server.running.Go(func() { job(jobs) })
	}
	server.serveControl(ctx)
	server.announce()
	go func() { server.failed <- server.public.Serve(peerListener{listener, s.proxies}) }()
	return server, nil
}

// prepareToServe adds what only a server needs, and a command does not.
func (a *App) prepareToServe(ctx context.Context) error {
	if err := domains.Remember(ctx, a.Store, a.Domains.Base); err != nil {
		a.Log.Warn("the base URL was not stored, so commands may print an old one", "error", err)
	}
	if err := a.monitor.start(ctx, a.Settings.Telemetry, func() telemetry.Lookups { return telemetry.Lookups(a.Redirects.Counters()) }); err != nil {
		return err
	}
	a.Redirects.ClickLog = a.monitor.clickLog
	a.doctor.Serving()
	a.addJobs()
	return a.mountDashboard()
}

func listen(ctx context.Context, address string) (net.Listener, error) {
	if path, ok := unixPath(address); ok {
		// Like a port on loopback, it is open to every local user, and so to the proxy's.
		return listenSocket(ctx, path, 0o666)
	}
	// Idle connections time out anyway, and keep-alive probes cost four system calls each.
	return (&net.ListenConfig{KeepAlive: -1}).Listen(ctx, "tcp", address)
}

// serveControl starts the commands' socket. Visitors do not need it, so a failure is only logged.
func (s *Server) serveControl(ctx context.Context) {
	s.control = s.controlServer()
	var listener net.Listener
	err := os.MkdirAll(s.Settings.Data, 0o700)
	if err == nil {
		listener, err = listenSocket(ctx, s.Settings.controlSocket(), 0o600)
	}
	if err != nil {
		s.Log.Warn("commands on this machine cannot reach this server without --server", "error", err)
		return
	}
	go func() { _ = s.control.Serve(listener) }() // it ends with Stop
}

// Wait returns when ctx ends or the listener fails.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.failed:
		return err
	}
}

// Stop lets open requests finish, ends the jobs, stores the clicks and closes the store.
func (s *Server) Stop() error {
	s.handOver()
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	var control sync.WaitGroup
	control.Go(func() {
		if s.control.Shutdown(ctx) != nil {
			_ = s.control.Close()
		}
	})
	if err := s.public.ShutdownWithContext(ctx); errors.Is(err, context.DeadlineExceeded) {
		s.Log.Warn("stopping with requests still open", "after", drainTimeout)
	}
	_ = s.listener.Close() // in case Serve had not yet taken it
	control.Wait()
	s.stopJobs()
	s.running.Wait()
	return s.Close()
}
