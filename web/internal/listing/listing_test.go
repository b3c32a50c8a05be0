package listing_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/internal/server/servertest"
	"hop/store"
	"hop/web/internal/listing"
)

// fill creates n links, oldest first, with titles that often tie.
func fill(t *testing.T, hop *servertest.Hop, n int) (all []links.Link) {
	drafts := make([]links.Draft, n)
	for i := range drafts {
		drafts[i].Fields = links.Fields{URL: fmt.Sprintf("https://example.com/%d", i*7%n), Title: []string{"b", "A", "a", "C"}[i%4]}
	}
	for chunk := range slices.Chunk(drafts, links.MaxBatch) {
		results, err := hop.Links.CreateAll(t.Context(), access.Local(), chunk, links.Idempotency{})
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range results {
			all = append(all, *r.Link)
		}
	}
	return all
}

func ids(list []links.Link) (ids []store.LinkID) {
	for i := range list {
		ids = append(ids, list[i].ID)
	}
	return ids
}

func TestAnyPagesInAnyOrderMatchASortedSlice(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := on.Start(t)
		all, lister, ctx := fill(t, hop, 23), listing.New(hop.Links, hop.Now), t.Context()
		texts := map[listing.Key]func(links.Link) string{
			listing.Created: func(l links.Link) string { return l.ID.String() },
			listing.Code:    func(l links.Link) string { return l.Code },
			listing.URL:     func(l links.Link) string { return l.URL },
			listing.Title:   func(l links.Link) string { return l.Title },
		}
		rapid.Check(t, func(t *rapid.T) {
			r := listing.Request{
				By:        rapid.SampledFrom([]listing.Key{listing.Created, listing.Code, listing.URL, listing.Title}).Draw(t, "by"),
				Ascending: rapid.Bool().Draw(t, "ascending"),
			}
			want := slices.Clone(all)
			if rapid.Bool().Draw(t, "filtered") {
				r.Keep = func(l *links.Link) bool { return l.Title != "b" }
				want = slices.DeleteFunc(want, func(l links.Link) bool { return l.Title == "b" })
			}
			r.Name = fmt.Sprint(r.By, r.Ascending, r.Keep == nil)
			slices.SortFunc(want, func(a, b links.Link) int {
				order := strings.Compare(strings.ToLower(texts[r.By](b)), strings.ToLower(texts[r.By](a)))
				if r.Ascending {
					order = -order
				}
				return cmp.Or(order, cmp.Compare(b.ID, a.ID))
			})
			for range 3 {
				r.Offset, r.Size = rapid.IntRange(0, 25).Draw(t, "offset"), rapid.IntRange(0, 8).Draw(t, "size")
				got, total, err := lister.Page(ctx, access.Local(), r)
				part := want[min(r.Offset, len(want)):min(r.Offset+r.Size, len(want))]
				if err != nil || total != len(want) || !slices.Equal(ids(got), ids(part)) {
					t.Fatalf("got %v of %d, %v; want %v of %d", ids(got), total, err, ids(part), len(want))
				}
			}
		})
	})
}

// countingStore adds up the links that lists and counts go through.
type countingStore struct {
	store.Store
	links int
}

func (s *countingStore) Links(ctx context.Context, q store.Query) (store.Page, error) {
	page, err := s.Store.Links(ctx, q)
	s.links += len(page.Links)
	return page, err
}

func (s *countingStore) CountLinks(ctx context.Context, q store.Query) (uint64, error) {
	n, err := s.Store.CountLinks(ctx, q)
	s.links += int(n)
	return n, err
}

func TestCostGrowsWithTheJob(t *testing.T) {
	t.Parallel()
	const n = listing.MaxPage + 100
	hop := servertest.Start(t)
	fill(t, hop, n)
	config, counter := hop.LinksConfig(), &countingStore{Store: hop.Store}
	config.Store = counter
	lister := listing.New(links.New(config), hop.Now)

	for _, by := range []listing.Key{listing.Created, listing.StoredClicks, listing.Title, listing.Random} {
		counter.links = 0
		seen := map[store.LinkID]bool{}
		for offset := 0; offset < n; offset += 10 {
			page, _, err := lister.Page(t.Context(), access.Local(), listing.Request{Name: fmt.Sprint(by), By: by, Offset: offset, Size: 10})
			if err != nil {
				t.Fatal(err)
			}
			for _, id := range ids(page) {
				seen[id] = true
			}
		}
		if len(seen) != n || counter.links > 2*n {
			t.Errorf("by key %d, all pages held %d of %d links and went through %d", by, len(seen), n, counter.links)
		}
	}

	counter.links = 0
	page, total, err := lister.Page(t.Context(), access.Local(), listing.Request{Offset: math.MaxInt32, Size: math.MaxInt32})
	if err != nil || len(page) > 0 || total != n || counter.links != n {
		t.Errorf("past the end: got %d of %d links through %d, %v; want only a count", len(page), total, counter.links, err)
	}
	if _, _, err := lister.Page(t.Context(), access.Local(), listing.Request{Size: math.MaxInt32}); !fault.Is(err, fault.Invalid) {
		t.Errorf("all %d links at once: got %v", n, err)
	}
}

func TestAListIsKeptOnlyForItsCallerPagingForward(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	all, lister := fill(t, hop, 6), listing.New(hop.Links, hop.Now)
	check := func(caller access.Caller, offset, wantTotal int, want ...links.Link) {
		t.Helper()
		got, total, err := lister.Page(t.Context(), caller, listing.Request{Offset: offset, Size: 1})
		if err != nil || total != wantTotal || !slices.Equal(ids(got), ids(want)) {
			t.Errorf("at %d: got %v of %d, %v; want %v of %d", offset, ids(got), total, err, ids(want), wantTotal)
		}
	}
	check(access.Local(), 0, 6, all[5])
	check(access.Caller{Name: "other", Role: access.Member}, 1, 0)
	fill(t, hop, 1)
	check(access.Local(), 1, 6, all[4])
	check(access.Local(), 1, 7, all[5])
	fill(t, hop, 1)
	hop.Advance(2 * time.Minute)
	check(access.Local(), 2, 8, all[5])
}
