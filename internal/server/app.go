// Package server puts hop together: it reads the settings, opens a store,
// wires the services, and starts and stops the listeners in order.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"hop/analytics"
	"hop/internal/accounts"
	"hop/internal/domains"
	"hop/internal/links"
	"hop/internal/links/abuse"
	"hop/internal/links/blocklist"
	"hop/internal/links/checker"
	"hop/internal/links/missed"
	"hop/internal/notify"
	"hop/internal/notify/events"
	"hop/internal/ops/backup"
	"hop/internal/ops/doctor"
	"hop/internal/platform/fault"
	"hop/internal/ratelimit"
	"hop/internal/transfer"
	"hop/redirect"
	"hop/store"
	"hop/web/api"
	"hop/web/oldclients"
)

// Host is what hop takes from the process that runs it.
type Host struct {
	// Stderr gets messages and the log.
	Stderr io.Writer
	Now    func() time.Time
}

// App is hop's services on an open store. It listens to nothing and runs
// nothing in the background; a Server does that.
type App struct {
	Settings *Settings
	Log      *slog.Logger
	Store    store.Store
	Geo      *analytics.Geo
	// Links also holds the site, the aggregator, the accounts, the limiter and the blocklist.
	Links     *links.Service
	Missed    *missed.Tracker
	Abuse     *abuse.Service
	Notify    *notify.Service
	Redirects *redirect.Handler
	Transfer  *transfer.Service
	Checker   *checker.Service
	API       *api.API

	monitor *monitor
	doctor  *doctor.Doctor
	// mux serves hop's own paths, below the base URL.
	mux *http.ServeMux
	// jobs run beside a server's listeners, until their context ends.
	jobs []func(context.Context)
	// closers are called last first.
	closers []func() error
}

func (s *Settings) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: s.logLevel}
	if s.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// newApp wires the services that every command needs. It closes the store if it fails.
func newApp(ctx context.Context, s *Settings, host Host, st store.Store, base domains.Base) (_ *App, err error) {
	a := &App{Settings: s, Log: s.logger(host.Stderr), Store: st, mux: http.NewServeMux(), closers: []func() error{st.Close}}
	defer func() {
		if err != nil {
			_ = a.close()
		}
	}()
	if err := backup.CheckFinished(ctx, st); err != nil {
		return nil, err
	}
	a.monitor = newMonitor(a)
	if err := a.wireLinks(ctx, host, base); err != nil {
		return nil, err
	}

	a.Notify = a.newNotify(s.Mail)
	a.Missed, a.Abuse = missed.New(a.Links), abuse.New(a.Links)
	a.Redirects = redirect.New(redirect.Config{
		Links: a.Links, Missed: a.Missed, Read: redirectReader(st),
		CacheBytes: s.CacheMB << 20 / 2, MaxAge: time.Duration(s.RedirectMaxAge), Log: a.Log,
	})
	a.onClose(a.Redirects.Close)

	a.Transfer = transfer.New(transfer.Config{Links: a.Links, Replay: a.Redirects.Replay, TempDir: s.Data})
	a.Checker = a.newChecker(&s.Checker)
	a.doctor = a.newDoctor()

	a.API = api.New(api.Config{
		Links: a.Links, Missed: a.Missed, Abuse: a.Abuse, Redirects: a.Redirects, Transfer: a.Transfer,
		Checker: a.Checker, Notify: a.Notify, Doctor: a.doctor, Log: a.Log,
	})
	a.mux.Handle("/api/", a.API)
	a.mountProbes()
	oldclients.Mount(a.mux, a.Links, a.Log)
	return a, nil
}

func (a *App) wireLinks(ctx context.Context, host Host, base domains.Base) (err error) {
	s := a.Settings
	c := links.Config{Store: a.monitor.metrics.Metered(a.Store), Schemes: s.schemes, Reserved: s.ReservedAliases, Public: s.Public, Now: host.Now}
	c.Events = events.New(a.Store, host.Now)
	if a.Geo, err = analytics.OpenGeo(s.GeoIP); err != nil {
		return fault.New(fault.Invalid, "--geoip: %v", err)
	}
	if c.Blocklist, err = blocklist.Open(s.Blocklists, a.Log); err != nil {
		return fault.New(fault.Invalid, "--blocklist: %v", err)
	}
	if c.Limiter, err = ratelimit.New(ratelimit.Config{Store: a.Store, Rules: s.limits, Proxies: s.proxies, Now: host.Now, Log: a.Log}); err != nil {
		return err
	}
	if c.Site, err = domains.New(ctx, domains.Config{Store: a.Store, Base: base, RootURL: s.RootURL, NotFoundURL: s.NotFoundURL, Now: host.Now}); err != nil {
		return err
	}
	a.onClose(c.Site.Close)
	if c.Clicks, err = analytics.New(ctx, analytics.Config{Store: c.Events.FlushStore(), Geo: a.Geo, Now: host.Now, Log: a.Log}); err != nil {
		return err
	}
	c.Accounts = accounts.New(accounts.Config{Store: a.Store, Now: host.Now, Log: a.Log})
	a.onClose(c.Accounts.Close)
	a.Links = links.New(c)
	return nil
}

func (a *App) onClose(fn func()) {
	a.closers = append(a.closers, func() error { fn(); return nil })
}

// flushTimeout bounds the last flush, so that a database that is away cannot keep hop from stopping.
const flushTimeout = time.Minute

// Close stores the clicks that are still in memory, and closes the store.
func (a *App) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	err := a.Links.Clicks.Flush(ctx)
	if err != nil {
		err = fmt.Errorf("the latest clicks were not stored: %w", err)
	}
	a.flushMissed(ctx)
	return errors.Join(err, a.close())
}

func (a *App) close() (err error) {
	for _, closer := range slices.Backward(a.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
