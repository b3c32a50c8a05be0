package ratelimit

import (
	"context"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"hop/internal/access"
	"hop/store"
)

var (
	home    = netip.MustParseAddr("203.0.113.9")
	member  = access.Caller{Name: "Ann", Role: access.Member, Credential: "anntoken", Addr: home}
	visitor = access.Nobody(home)
)

type clock struct{ passed atomic.Int64 }

func (c *clock) now() time.Time          { return time.Unix(1_800_000_000, c.passed.Load()) }
func (c *clock) advance(d time.Duration) { c.passed.Add(int64(d)) }

// parse reads rules that are written as inline TOML tables.
func parse(t testing.TB, tables string) []Rule {
	t.Helper()
	var file struct{ Limits []Rule }
	if err := toml.NewDecoder(strings.NewReader("limits = [" + tables + "]")).DisallowUnknownFields().Decode(&file); err != nil {
		t.Fatal(err)
	}
	return file.Limits
}

func limiter(t testing.TB, s store.Store, now func() time.Time, tables string) *Limiter {
	t.Helper()
	l, err := New(Config{Store: s, Now: now, Rules: parse(t, tables), Proxies: []netip.Prefix{netip.MustParsePrefix("198.51.100.0/24")}})
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// admitted calls allow until it refuses, or 1,000 times.
func admitted(allow func() bool) (n int) {
	for n < 1000 && allow() {
		n++
	}
	return n
}

// flaky is a real store that claims to be shared and can be made to fail.
type flaky struct {
	store.Store
	full, down atomic.Bool
	// loseReply stores a commit and still reports failure.
	loseReply atomic.Bool
}

func (f *flaky) Shared() bool { return true }

func (f *flaky) Commit(ctx context.Context, c store.Change) error {
	switch {
	case f.down.Load():
		return store.ErrUnavailable
	case f.full.Load():
		return store.ErrDiskFull
	}
	if err := f.Store.Commit(ctx, c); err != nil || !f.loseReply.Load() {
		return err
	}
	return store.ErrUnavailable
}

func (f *flaky) Record(ctx context.Context, kind store.Kind, key string) (store.Record, error) {
	if f.down.Load() {
		return store.Record{}, store.ErrUnavailable
	}
	return f.Store.Record(ctx, kind, key)
}

func (f *flaky) Records(ctx context.Context, r store.RecordRange) ([]store.Record, error) {
	if f.down.Load() {
		return nil, store.ErrUnavailable
	}
	return f.Store.Records(ctx, r)
}

func TestSetRulesKeepsCounts(t *testing.T) {
	l := limiter(t, nil, new(clock).now, "")
	call := func() bool { return l.API(member).Err == nil }
	admitted(call)
	if err := l.SetRules(parse(t, `{name="burst", limit=25, window="1m"}`)); err != nil {
		t.Fatal(err)
	}
	if err := l.SetRules(parse(t, `{name="burst", limit=-1}`)); err == nil {
		t.Error("a bad rule was accepted")
	}
	if n := admitted(call); n != 5 {
		t.Errorf("raising 20 to 25 let in %d more", n)
	}
}
