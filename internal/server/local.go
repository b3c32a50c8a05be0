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
	"path/filepath"
	"time"

	"hop/internal/access"
	"hop/internal/domains"
)

// LocalURL is the base URL of requests through a Local.
const LocalURL = "http://hop"

func (s *Settings) controlSocket() string { return filepath.Join(s.Data, "control.sock") }

// databaseName tells databases apart without showing their URLs.
func (s *Settings) databaseName() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(s.Database)))
}

// controlServer serves hop's own paths to whoever can reach it, as an admin.
func (a *App) controlServer() *http.Server {
	mux := http.NewServeMux()
	mux.Handle("/", a.mux)
	mux.HandleFunc("GET /database", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, a.Settings.databaseName()) })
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

// Connect finds the way to the API, waiting a little if another command has the store open.
func Connect(ctx context.Context, s *Settings, host Host, access Access) (local *Local, err error) {
	err = s.whileLocked(ctx, func() error {
		if local = s.dialServer(ctx); local == nil {
			local, err = s.openInProcess(ctx, host, access)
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
func (s *Settings) dialServer(ctx context.Context) *Local {
	client := clientOver(func(ctx context.Context) (net.Conn, error) { return dialSocket(ctx, s.controlSocket()) })
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, LocalURL+"/database", nil) // the URL is constant
	response, err := client.Do(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	if name, err := io.ReadAll(response.Body); err != nil || s.Database != "" && string(name) != s.databaseName() {
		return nil
	}
	return &Local{Client: client, close: func() error { return nil }}
}

func (s *Settings) openInProcess(ctx context.Context, host Host, access Access) (*Local, error) {
	// What a server notes in passing would only clutter a command's output.
	if s.logLevel == slog.LevelInfo {
		s.logLevel = slog.LevelWarn
	}
	st, err := s.openStore(ctx, host, access)
	if err != nil {
		return nil, err
	}
	base := s.base
	if s.BaseURL == "" {
		if base, err = domains.Recall(ctx, st, base); err != nil {
			return nil, errors.Join(err, st.Close())
		}
	}
	app, err := newApp(ctx, s, host, st, base)
	if err != nil {
		return nil, err
	}
	listener, server := newPipeListener(), app.controlServer()
	go func() { _ = server.Serve(listener) }() // it ends with the shutdown below
	return &Local{
		Client: clientOver(listener.dial),
		App:    app,
		close: func() error {
			ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
			defer cancel()
			return errors.Join(server.Shutdown(ctx), app.Close())
		},
	}, nil
}
