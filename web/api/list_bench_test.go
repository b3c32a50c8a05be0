package api_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/links"
	"hop/internal/server/servertest"
	"hop/internal/testutil/pgtest"
	"hop/store"
)

var benchLinks = flag.Int("links", 1_000_000, "how many links BenchmarkMembersFirstPage stores")

const benchWorkspaces = 1000

func benchWorkspace(n int) store.Workspace {
	return store.Workspace(fmt.Sprintf("client-%03d", n%benchWorkspaces))
}

// BenchmarkMembersFirstPage compares a member's first page of links with an
// admin's, while more and more of the workspaces are opened to members.
func BenchmarkMembersFirstPage(b *testing.B) {
	for _, on := range []servertest.Store{servertest.Pebble, servertest.Postgres} {
		b.Run(string(on), func(b *testing.B) {
			hop := on.Start(b, servertest.Config(b, servertest.NoBurstLimit))
			member := hop.As("member", access.Member)
			fillWorkspaces(b, hop)
			if on == servertest.Postgres {
				// Autovacuum would do this within a minute, in the middle of the measurements.
				pgtest.Exec(b, hop.Settings.Database, "vacuum analyze")
			}
			opened := 0
			for _, open := range []int{1, 10, 50, 200, benchWorkspaces} {
				for ; opened < open; opened++ {
					// The step spreads the open workspaces among the others.
					openWorkspace(b, hop, benchWorkspace(opened*37))
				}
				b.Run(fmt.Sprint(open, "workspaces"), func(b *testing.B) { compareFirstPages(b, member, hop.Client) })
			}
		})
	}
}

// fillWorkspaces gives the links to the workspaces in turn, so that no two of one workspace are neighbours.
func fillWorkspaces(b *testing.B, hop *servertest.Hop) {
	for n := range benchWorkspaces {
		if _, err := hop.Accounts.AddWorkspace(b.Context(), access.Local(), accounts.NewWorkspace{Name: string(benchWorkspace(n))}); err != nil {
			b.Fatal(err)
		}
	}
	var change store.Change
	for n := range *benchLinks {
		at := time.Unix(1_700_000_000+int64(n), 0).UTC()
		change.Creates = append(change.Creates, store.Link{
			ID: store.NewLinkID(at, uint64(n)), Version: 1, Owner: "maker", Workspace: benchWorkspace(n), CreatedAt: at, UpdatedAt: at,
			Codes: []store.Code{{Text: fmt.Sprintf("%08x", uint32(n)*0x9e3779b1)}}, URL: fmt.Sprint("https://example.com/articles/", n),
		})
		if len(change.Creates) == 5000 || n == *benchLinks-1 {
			if err := hop.Store.Commit(b.Context(), change); err != nil {
				b.Fatal(err)
			}
			change = store.Change{}
		}
	}
}

func openWorkspace(b *testing.B, hop *servertest.Hop, name store.Workspace) {
	_, err := hop.Accounts.EditWorkspace(b.Context(), access.Local(), name, func(w *accounts.WorkspaceSettings) error {
		w.Open = true
		return nil
	})
	if err != nil {
		b.Fatal(err)
	}
}

// compareFirstPages lets two clients ask by turns, and reports the medians of their times.
func compareFirstPages(b *testing.B, member, admin servertest.Client) {
	clients := [2]servertest.Client{member, admin}
	for _, client := range clients {
		if page := servertest.JSON[links.Page](client.API("GET", "/links", "")); len(page.Links) != links.DefaultPage {
			b.Fatalf("the first page has %d links", len(page.Links))
		}
	}
	var times [2][]float64
	for b.Loop() {
		for i, client := range clients {
			start := time.Now()
			client.API("GET", "/links", "").Want(200)
			times[i] = append(times[i], time.Since(start).Seconds()*1000)
		}
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "member-ms")
	b.ReportMetric(median(times[1]), "admin-ms")
	b.ReportMetric(median(times[0])/median(times[1]), "ratio")
}
