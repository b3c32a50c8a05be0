package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"hop/internal/access"
	"hop/internal/domains"
	"hop/internal/server/listener"
	"hop/internal/server/settings"
)

// LocalURL is the base URL of requests through a Local.
const LocalURL = "http://hop"

// databaseName tells databases apart without showing their URLs.
func databaseName(s *settings.Settings) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(s.Database)))
}

// controlServer serves hop's own paths to whoever can reach it, as an admin.
func (a *App) controlServer() *http.Server {
	mux := http.NewServeMux()
	mux.Handle("/", a.mux)
	mux.HandleFunc("GET /database", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, databaseName(a.Settings)) })
	return &http.Server{
		Handler:           mux,
		BaseContext:       func(net.Listener) context.Context { return access.WithCaller(context.Background(), access.Local()) },
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(a.Log.Handler(), slog.LevelError),
	}
}

// Local reaches the API of the installation on this machine: through the
// running server's socket, or else by opening the store in this process.
type Local struct {
	Client *http.Client
	// App is nil if a running server answers.
	App   *App
	close func() error
}

// Close releases the store, if this process opened it.
func (l *Local) Close() error {
	l.Client.CloseIdleConnections()
	return l.close()
}

// Connect connects to the API, waiting a little if another command has the store open.
func Connect(ctx context.Context, s *settings.Settings, host Host, access Access) (local *Local, err error) {
	opener := storeOpener{Settings: s, host: host}
	err = opener.whileLocked(ctx, func() error {
		local = dialServer(ctx, s)
		if local == nil {
			local, err = opener.openInProcess(ctx, access)
		}
		return err
	})
	return local, err
}

func clientOver(dial func(context.Context) (net.Conn, error)) *http.Client {
	return &http.Client{Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
	}}
}

// dialServer returns nil unless a server answers on the socket, and for the
// database that the command names, if it names one.
func dialServer(ctx context.Context, s *settings.Settings) *Local {
	client := clientOver(func(ctx context.Context) (net.Conn, error) { return listener.DialSocket(ctx, s.ControlSocket()) })
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, LocalURL+"/database", nil) // the URL is constant
	response, err := client.Do(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	if name, err := io.ReadAll(response.Body); err != nil || s.Database != "" && string(name) != databaseName(s) {
		return nil
	}
	return &Local{Client: client, close: func() error { return nil }}
}

func (s storeOpener) openInProcess(ctx context.Context, access Access) (*Local, error) {
	// A server's informational messages would clutter a command's output.
	if s.Level == slog.LevelInfo {
		s.Level = slog.LevelWarn
	}
	st, err := s.openStore(ctx, access)
	if err != nil {
		return nil, err
	}
	base := s.Base
	if s.BaseURL == "" {
		if base, err = domains.Recall(ctx, st, base); err != nil {
			return nil, errors.Join(fmt.Errorf("reading the stored base URL: %w", err), st.Close())
		}
	}
	app, err := newApp(ctx, s.Settings, s.host, st, base)
	if err != nil {
		return nil, err
	}
	pipe, server := listener.NewPipe(), app.controlServer()
	go func() { _ = server.Serve(pipe) }() // it ends with the shutdown below
	return &Local{
		Client: clientOver(pipe.Dial),
		App:    app,
		close: func() error {
			ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
			defer cancel()
			return errors.Join(server.Shutdown(ctx), app.Close())
		},
	}, nil
}
