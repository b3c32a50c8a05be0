package bulk_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/links/bulk"
	"hop/internal/server/servertest"
	"hop/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// createMany makes links with the tag "many" and the codes n0, n1 and so on, to pages of old.example.com.
func createMany(t testing.TB, hop *servertest.Hop, n int) {
	for first := 0; first < n; first += links.MaxBatch {
		var drafts []links.Draft
		for i := first; i < min(n, first+links.MaxBatch); i++ {
			fields := links.Fields{URL: fmt.Sprint("https://old.example.com/", i), Title: fmt.Sprint("Page ", i), Tags: []string{"many"}}
			drafts = append(drafts, links.Draft{Alias: fmt.Sprint("n", i), Fields: fields})
		}
		for _, result := range must(hop.Links.CreateAll(t.Context(), access.Local(), drafts, links.Idempotency{})) {
			if result.Err != nil {
				t.Fatal(result.Err)
			}
		}
	}
}

var many = bulk.Filter{Selection: links.Selection{Tag: "many"}}

// intoV2 can be applied twice, so a link shows if it was.
var intoV2 = bulk.Action{Replace: &bulk.Replacement{From: "https://old.example.com/", To: "https://old.example.com/v2/"}}

// run starts a job by the API, and returns it once it has ended.
func run(t testing.TB, hop *servertest.Hop, as servertest.Client, path, body string) bulk.Job {
	t.Helper()
	job := servertest.JSON[bulk.Job](as.API(http.MethodPost, path, body).Want(http.StatusAccepted))
	finish(t, hop.Bulk, job.ID)
	return servertest.JSON[bulk.Job](as.API(http.MethodGet, "/bulk/"+string(job.ID), "").Want(http.StatusOK))
}

func finish(t testing.TB, jobs *bulk.Service, id bulk.JobID) bulk.Job {
	return must(jobs.Wait(t.Context(), access.Local(), id, 10*time.Minute))
}

func undoPath(job bulk.Job) string { return "/bulk/" + string(job.ID) + "/undo" }

func wantCounts(t testing.TB, job bulk.Job, status bulk.Status, matched, changed, failed uint64) {
	t.Helper()
	if job.Status != status || job.Matched != matched || job.Changed != changed || job.Failed != failed {
		t.Fatalf("the job is %s (%s) with %+v and the failures %+v; want %s with %d matched, %d changed and %d failed",
			job.Status, job.Reason, job.Counts, job.Failures, status, matched, changed, failed)
	}
}

// countByVersion counts the links with the tag "many" by how often intoV2 was applied to them.
func countByVersion(t testing.TB, hop *servertest.Hop) map[int]int {
	counts := map[int]int{}
	selected := must(hop.Links.Select(t.Context(), access.Local(), many.Selection))
	for page, err := range selected.Pages(t.Context()) {
		for _, l := range must(page, err) {
			counts[strings.Count(l.URL, "/v2")]++
		}
	}
	return counts
}

// steppedStore hands each commit of links to a test, which decides what becomes of it.
type steppedStore struct {
	store.Store
	// commits yields, for each commit, the channel on which it waits for a step.
	commits chan chan step
	// released lets every commit through.
	released chan struct{}
	release  func()
}

// step is given the function that makes the commit.
type step func(commit func() error) error

func proceed(commit func() error) error { return commit() }

func (s *steppedStore) Unwrap() store.Store { return s.Store }

func (s *steppedStore) Commit(ctx context.Context, change store.Change) error {
	commit := func() error { return s.Store.Commit(ctx, change) }
	if len(change.Updates) == 0 {
		return commit()
	}
	next := make(chan step)
	select {
	case s.commits <- next:
		return (<-next)(commit)
	case <-s.released:
		return commit()
	}
}

// take waits for the next commit, and returns once the step has been taken.
func (s *steppedStore) take(do step) {
	done := make(chan struct{})
	<-s.commits <- func(commit func() error) error {
		defer close(done)
		return do(commit)
	}
	<-done
}

// steppedJobs returns a second service on hop's store, whose batches wait for the test.
// hop's own service is closed, so that it resumes none of the jobs.
func steppedJobs(t *testing.T, hop *servertest.Hop) (*bulk.Service, *steppedStore) {
	hop.Bulk.Close()
	st := &steppedStore{Store: hop.Store, commits: make(chan chan step), released: make(chan struct{})}
	st.release = sync.OnceFunc(func() { close(st.released) })
	config := hop.LinksConfig()
	config.Store = st
	jobs := bulk.New(bulk.Config{Store: st, Links: links.New(config), Accounts: hop.Accounts, Now: hop.Now, Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(jobs.Close)
	t.Cleanup(st.release)
	return jobs, st
}
