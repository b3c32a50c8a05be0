package links

import (
	"log/slog"
	"testing"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/domains"
	"hop/internal/links/destination"
	"hop/internal/ratelimit"
	"hop/internal/testutil/pebbletest"
	"hop/internal/testutil/pgtest"
	"hop/store"
	"hop/store/pgstore"
)

const brand = "brand.example.org"

var (
	admin = access.Local()
	ada   = access.Caller{Name: "ada", Role: access.Member}
	bob   = access.Caller{Name: "bob", Role: access.Member}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newService returns a service at https://example.com, with a further domain that falls back to it.
func newService(t testing.TB, st store.Store) *Service {
	ctx, log := t.Context(), slog.New(slog.DiscardHandler)
	// Each reading of the clock is an hour later, so that no rate limit is reached.
	limiterTime := time.Now()
	hurried := func() time.Time {
		limiterTime = limiterTime.Add(time.Hour)
		return limiterTime
	}
	users := accounts.New(accounts.Config{Store: st, Now: time.Now, Log: log})
	t.Cleanup(users.Close)
	hosts := must(domains.New(ctx, domains.Config{
		Store: st, Accounts: users, Base: must(domains.ParseBase("https://example.com")), Follow: Follower(st), Now: time.Now,
	}))
	t.Cleanup(hosts.Close)
	// The domain is stored directly, since on a shared store Add waits for other nodes.
	must(domains.Table.Update(ctx, st, brand, func(row *store.Row[domains.Domain]) error {
		row.Value = domains.Domain{Host: brand, Fallback: true}
		return nil
	}))
	if err := hosts.Reload(ctx); err != nil {
		t.Fatal(err)
	}
	return New(Config{
		Store: st, Domains: hosts, Accounts: users, Schemes: destination.Web(), Now: time.Now,
		Clicks:  must(analytics.New(ctx, analytics.Config{Store: st, Now: time.Now, Log: log})),
		Limiter: must(ratelimit.New(ratelimit.Config{Store: st, Now: hurried, Log: log})),
	})
}

func draft(domain, alias string, forwardPath bool) Draft {
	return Draft{Domain: domain, Alias: alias, Fields: Fields{URL: "https://example.org/", ForwardPath: forwardPath}}
}

func create(t testing.TB, s *Service, caller access.Caller, d Draft) Link {
	t.Helper()
	link, _, err := s.Create(t.Context(), caller, d, Idempotency{})
	if err != nil {
		t.Fatalf("creating %s: %v", d.Alias, err)
	}
	return link
}

func openPostgres(t testing.TB, url string) store.Store {
	st := must(pgstore.Open(t.Context(), url, pgstore.Options{Create: true}))
	t.Cleanup(func() { _ = st.Close() })
	return st
}

func onEachStore(t *testing.T, test func(*testing.T, store.Store)) {
	t.Run("Pebble", func(t *testing.T) { test(t, pebbletest.New(t)) })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, openPostgres(t, pgtest.URL(t))) })
}

func addWorkspaces(t testing.TB, s *Service, names ...string) {
	for _, name := range names {
		must(s.accounts.AddWorkspace(t.Context(), admin, accounts.NewWorkspace{Name: name}))
	}
}
