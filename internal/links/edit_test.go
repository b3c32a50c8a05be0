package links

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"hop/internal/domains"
	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
	"hop/store"
)

func TestConcurrentEditsTakeTurns(t *testing.T) {
	t.Parallel()
	const clients = 64
	s := newService(t, pebbletest.New(t))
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
	if len(s.edits.queues) > 0 {
		t.Error("an empty queue was kept")
	}
}

func TestAWaitingEditGivesUpAndHoldsUpNoOtherLink(t *testing.T) {
	var queues editQueues
	for id := range store.LinkID(2) {
		leave, err := queues.enter(t.Context(), id)
		if err != nil {
			t.Fatalf("the first edit of link %d: %v", id, err)
		}
		defer leave()
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := queues.enter(ctx, 0); !errors.Is(err, context.Canceled) || queues.queues[0].members != 1 {
		t.Errorf("the second edit gave %v, and left %d in the queue", err, queues.queues[0].members)
	}
}

func TestALinkOnARemovedDomain(t *testing.T) {
	t.Parallel()
	s, ctx := newService(t, pebbletest.New(t)), t.Context()
	link := create(t, s, ada, draft(brand, "a", false))
	must(s.SetStatus(ctx, ada, link.Ref(), AnyVersion, store.StatusDeleted))
	if err := s.domains.Remove(ctx, admin, brand); err != nil {
		t.Fatal(err)
	}
	if page, err := s.List(ctx, ada, Filter{Domain: new(brand), Status: "all"}); len(page.Links) != 1 {
		t.Errorf("the list has %v, %v", page.Links, err)
	}
	for _, ref := range []Ref{link.Ref(), {Code: link.ShortURL}} {
		must(s.Get(ctx, ada, ref))
		_, enableErr := s.SetStatus(ctx, ada, ref, AnyVersion, store.StatusActive)
		_, revertErr := s.Revert(ctx, ada, ref, 1)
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
