package links

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hop/internal/access"
	"hop/internal/domains"
	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
	"hop/internal/testutil/pgtest"
	"hop/store"
)

func TestConcurrentEditsTakeTurns(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, st store.Store) {
		const clients = 64
		s := newService(t, st)
		link := create(t, s, ada, draft("", "a", false))
		var attempts atomic.Int64
		var wg sync.WaitGroup
		for i := range clients {
			wg.Go(func() {
				_, err := s.Update(t.Context(), ada, link.Ref(), AnyVersion, func(e *Edit) error {
					attempts.Add(1)
					e.Title = fmt.Sprint(i)
					return nil
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		if version := must(s.Get(t.Context(), ada, link.Ref())).Version; version != clients+1 || attempts.Load() != clients {
			t.Errorf("%d edits took %d attempts, and made version %d", clients, attempts.Load(), version)
		}
	})
}

// fixedLinks is a store that can only read its links.
type fixedLinks struct {
	store.Store
	byCode map[string]store.Link
}

func (s fixedLinks) Link(_ context.Context, key store.Key) (store.Link, error) {
	return s.byCode[key.Code], nil
}

func TestAWaitingEditGivesUpAndHoldsUpNoOtherLink(t *testing.T) {
	t.Parallel()
	s := newService(t, pebbletest.New(t))
	busy, other := create(t, s, ada, draft("", "a", false)), create(t, s, ada, draft("", "b", false))
	// Inside synctest the clock jumps ahead as soon as the edit waits, but Pebble cannot be used.
	s.store = fixedLinks{byCode: map[string]store.Link{
		"a": must(s.Stored(t.Context(), ada, busy.Ref())), "b": must(s.Stored(t.Context(), ada, other.Ref())),
	}}
	synctest.Test(t, func(t *testing.T) {
		unlock := must(s.edits.Lock(t.Context(), busy.ID.String()))
		defer unlock()
		start := time.Now()
		_, err := s.SetStatus(t.Context(), ada, busy.Ref(), AnyVersion, store.StatusDisabled)
		if waited := time.Since(start); !fault.Is(err, fault.Unavailable) || waited != 5*time.Second {
			t.Errorf("the edit gave %v after %v", err, waited)
		}
		err = s.withLockedLink(t.Context(), ada, access.ChangeLinks, other.Ref(), AnyVersion, func(store.Link) error { return nil })
		if err != nil {
			t.Errorf("an edit of another link gave %v", err)
		}
	})
}

// BenchmarkContendedEdits has 64 clients on two nodes edit one link in PostgreSQL, and reports the longest wait.
func BenchmarkContendedEdits(b *testing.B) {
	url := pgtest.URL(b)
	nodes := []*Service{newService(b, openPostgres(b, url)), newService(b, openPostgres(b, url))}
	link := create(b, nodes[0], ada, draft("", "a", false))
	longest := make([]time.Duration, 64)
	var edits atomic.Int64
	var wg sync.WaitGroup
	b.ResetTimer()
	for client := range longest {
		wg.Go(func() {
			for n := edits.Add(1); n <= int64(b.N); n = edits.Add(1) {
				start := time.Now()
				_, err := nodes[client%2].Update(b.Context(), ada, link.Ref(), AnyVersion, func(e *Edit) error {
					e.Title = fmt.Sprint(n)
					return nil
				})
				if err != nil {
					b.Error(err)
				}
				longest[client] = max(longest[client], time.Since(start))
			}
		})
	}
	wg.Wait()
	b.ReportMetric(slices.Max(longest).Seconds(), "s/longest")
}

func TestALinkOnARemovedDomain(t *testing.T) {
	t.Parallel()
	s, ctx := newService(t, pebbletest.New(t)), t.Context()
	link := create(t, s, ada, draft(brand, "a", false))
	must(s.SetStatus(ctx, ada, link.Ref(), AnyVersion, store.StatusDeleted))
	if err := s.domains.Remove(ctx, admin, brand); err != nil {
		t.Fatal(err)
	}
	if page, err := s.List(ctx, ada, Filter{Selection: Selection{Domain: new(brand), Status: "all"}}); len(page.Links) != 1 {
		t.Errorf("the list has %v, %v", page.Links, err)
	}
	for _, ref := range []Ref{link.Ref(), {Code: link.ShortURL}} {
		must(s.Get(ctx, ada, ref))
		_, enableErr := s.SetStatus(ctx, ada, ref, AnyVersion, store.StatusActive)
		_, revertErr := s.Revert(ctx, ada, ref, AnyVersion, 1)
		if !fault.Is(enableErr, fault.Invalid) || !fault.Is(revertErr, fault.Invalid) {
			t.Errorf("enabling %v gave %v, and reverting it %v", ref, enableErr, revertErr)
		}
	}
	if err := s.Purge(ctx, ada, link.Ref(), AnyVersion); err != nil {
		t.Error(err)
	}
}

func TestALoopThroughADomainsRedirectsIsRefused(t *testing.T) {
	t.Parallel()
	s := newService(t, pebbletest.New(t))
	link := create(t, s, ada, draft(brand, "help", false))
	must(s.domains.Edit(t.Context(), admin, brand, func(d *domains.DomainSettings) error {
		d.RootURL, d.NotFoundURL = link.ShortURL, link.ShortURL
		return nil
	}))
	for _, url := range []string{"https://" + brand, "https://" + brand + "/unknown"} {
		_, err := s.Update(t.Context(), ada, link.Ref(), AnyVersion, func(e *Edit) error {
			e.URL = url
			return nil
		})
		if !fault.Is(err, fault.Loop) {
			t.Errorf("leading to %s gave %v", url, err)
		}
	}
}

func TestEveryBadFieldIsReported(t *testing.T) {
	t.Parallel()
	s := newService(t, pebbletest.New(t))
	link := create(t, s, ada, draft("", "a", false))
	bad := Fields{URL: "word", Tags: []string{"\x00"}, FallbackURL: new("word"), FallbackWhenBroken: true, RedirectStatus: 200}
	_, _, createErr := s.Create(t.Context(), ada, Draft{Fields: bad, Alias: "a b"}, Idempotency{})
	_, editErr := s.Update(t.Context(), ada, link.Ref(), AnyVersion, func(e *Edit) error {
		e.Fields, e.Alias = bad, "a b"
		return nil
	})
	for _, err := range []error{createErr, editErr} {
		fields := []string{fault.From(err).Field}
		for _, other := range fault.From(err).Others {
			fields = append(fields, other.Field)
		}
		if want := []string{"url", "tags[0]", "redirectStatus", "fallbackUrl", "alias"}; !slices.Equal(fields, want) {
			t.Errorf("the bad fields are %v, want %v", fields, want)
		}
	}
}

// interrupted is a store that runs a function just before its next commit of links.
type interrupted struct {
	store.Store
	before func()
}

func (s *interrupted) Commit(ctx context.Context, change store.Change) error {
	if before := s.before; before != nil && len(change.Creates)+len(change.Updates) > 0 {
		s.before = nil
		before()
	}
	return s.Store.Commit(ctx, change)
}

func TestTwoLinksSavedAtOnceMakeNoLoop(t *testing.T) {
	t.Parallel()
	const toB = "https://example.com/b"
	for name, save := range map[string]func(*Service) error{
		"create": func(s *Service) error {
			_, _, err := s.Create(t.Context(), ada, Draft{Alias: "a", Fields: Fields{URL: toB}}, Idempotency{})
			return err
		},
		"edit": func(s *Service) error {
			_, err := s.Update(t.Context(), ada, Ref{Code: "old"}, AnyVersion, func(e *Edit) error {
				e.Alias, e.URL = "a", toB
				return nil
			})
			return err
		},
		"import": func(s *Service) error {
			link := aliased("a")
			link.URL = toB
			if refusal := must(s.Import(t.Context(), admin, []Imported{{Link: link}}, false))[0].Err; refusal != nil {
				return refusal
			}
			return nil
		},
	} {
		st := &interrupted{Store: pebbletest.New(t)}
		s := newService(t, st)
		create(t, s, ada, draft("", "old", false))
		st.before = func() { create(t, s, bob, Draft{Alias: "b", Fields: Fields{URL: "https://example.com/a"}}) }
		if err := save(s); !fault.Is(err, fault.Loop) {
			t.Errorf("the %s gave %v", name, err)
		}
	}
}
