package bulk_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/links"
	"hop/internal/links/bulk"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/internal/server/servertest"
	"hop/store"
)

const threeBatches = 2*links.BatchSize + 10

func start(t *testing.T, jobs *bulk.Service, filter bulk.Filter, action bulk.Action) bulk.JobID {
	return must(jobs.Start(t.Context(), access.Local(), bulk.Request{Filter: filter, Action: action})).ID
}

func wantVersions(t *testing.T, hop *servertest.Hop, want map[int]int) {
	t.Helper()
	if got := countByVersion(t, hop); !maps.Equal(got, want) {
		t.Errorf("links by how often they were changed: %v, want %v", got, want)
	}
}

func TestAJobResumesWithoutDoingAnythingTwice(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, backEnd servertest.Store) {
		// The process dies just before its second commit is stored, or just after.
		for _, stored := range []bool{false, true} {
			hop := backEnd.Start(t)
			createMany(t, hop, threeBatches)
			jobs, st := steppedJobs(t, hop)
			id := start(t, jobs, many, intoV2)
			st.take(proceed)
			st.take(func(commit func() error) error {
				if stored {
					must(0, commit())
				}
				return store.ErrUnavailable
			})
			jobs.Close()

			hop.Advance(time.Minute)
			hop.Restart()
			wantCounts(t, finish(t, hop.Bulk, id), bulk.Done, threeBatches, threeBatches, 0)
			wantVersions(t, hop, map[int]int{1: threeBatches})
		}
	})
}

func TestTwoWorkersDoEachBatchOnce(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, backEnd servertest.Store) {
		hop := backEnd.Start(t)
		createMany(t, hop, threeBatches)
		slow, slowStore := steppedJobs(t, hop)
		other, otherStore := steppedJobs(t, hop)
		id := start(t, slow, many, intoV2)
		slowStore.take(func(commit func() error) error {
			hop.Advance(time.Minute)
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			go other.Run(ctx)
			otherStore.take(proceed)
			return commit()
		})
		otherStore.release()
		slowStore.release()
		wantCounts(t, finish(t, other, id), bulk.Done, threeBatches, threeBatches, 0)
		wantVersions(t, hop, map[int]int{1: threeBatches})
	})
}

func TestACancelledJobStopsAndCanBeUndone(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, backEnd servertest.Store) {
		hop := backEnd.Start(t)
		createMany(t, hop, threeBatches)
		jobs, st := steppedJobs(t, hop)
		id := start(t, jobs, many, intoV2)
		st.take(proceed)
		st.take(func(commit func() error) error {
			hop.API(http.MethodPost, "/bulk/"+string(id)+"/undo", "").Want(http.StatusConflict)
			hop.API(http.MethodDelete, "/bulk/"+string(id), "").Want(http.StatusOK)
			return commit()
		})
		st.release()
		wantCounts(t, finish(t, jobs, id), bulk.Cancelled, threeBatches, links.BatchSize, 0)
		wantVersions(t, hop, map[int]int{0: threeBatches - links.BatchSize, 1: links.BatchSize})

		undo := must(jobs.Undo(t.Context(), access.Local(), id, false))
		wantCounts(t, finish(t, jobs, undo.ID), bulk.Done, links.BatchSize, links.BatchSize, 0)
		wantVersions(t, hop, map[int]int{0: threeBatches})
	})
}

func TestAJobHeedsEditsThatComeBetween(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, backEnd servertest.Store) {
		hop := backEnd.Start(t)
		createMany(t, hop, 4)
		jobs, st := steppedJobs(t, hop)
		id := start(t, jobs, many, bulk.Action{Purge: true})
		st.take(func(commit func() error) error {
			hop.API(http.MethodPatch, "/links/n0", `{"tags": []}`).Want(http.StatusOK)
			hop.Create(`{"alias": "late", "url": "https://example.com/", "tags": ["many"]}`)
			return commit()
		})
		// Someone edits one link before each further try.
		for i := range 5 {
			st.take(func(commit func() error) error {
				hop.API(http.MethodPatch, "/links/n1", fmt.Sprintf(`{"title": "%d"}`, i)).Want(http.StatusOK)
				return commit()
			})
		}
		st.release()
		wantCounts(t, finish(t, jobs, id), bulk.Done, 4, 2, 1)
		hop.Run([]servertest.Step{
			{Do: "/n0", Status: http.StatusFound}, {Do: "/n1", Status: http.StatusFound},
			{Do: "/late", Status: http.StatusFound}, {Do: "/n2", Status: http.StatusGone},
		})
	})
}

func TestAJobEndsWithItsToken(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	createMany(t, hop, threeBatches)
	token := must(hop.Accounts.CreateToken(t.Context(), access.Local(), accounts.NewToken{Name: "robot", Role: access.Admin}))
	jobs, st := steppedJobs(t, hop)
	job := must(jobs.Start(t.Context(), must(hop.Accounts.Authenticate(t.Context(), token.Secret)), bulk.Request{Filter: many, Action: intoV2}))
	st.take(func(commit func() error) error {
		must(hop.Accounts.RevokeToken(t.Context(), access.Local(), token.ID))
		return commit()
	})
	st.release()
	wantCounts(t, finish(t, jobs, job.ID), bulk.Failed, threeBatches, links.BatchSize, 0)
}

func TestAnAccountHasALimitOfRunningJobs(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	createMany(t, hop, 1)
	hop.Bulk.Close()
	for range bulk.MaxRunning {
		start(t, hop.Bulk, many, intoV2)
	}
	if _, err := hop.Bulk.Start(t.Context(), access.Local(), bulk.Request{Filter: many, Action: intoV2}); !fault.Is(err, fault.Conflict) {
		t.Errorf("one more job gives %v", err)
	}
	hop.API(http.MethodPost, "/bulk", `{"filter": {"all": true}, "disable": true}`).Want(http.StatusAccepted)
}

// eventCounter notes the number of links of each event that is committed.
type eventCounter struct {
	store.Store
	counts []uint64
}

func (s *eventCounter) Commit(ctx context.Context, change store.Change) error {
	for _, write := range change.Records {
		var event, sum events.Event
		if write.Kind == events.Pending.Kind && json.Unmarshal(write.Value, &event) == nil {
			s.counts = append(s.counts, sum.Merge(event))
		}
	}
	return s.Store.Commit(ctx, change)
}

func TestAJobSendsOneNotification(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	createMany(t, hop, threeBatches)
	hop.API(http.MethodPost, "/channels", `{"kind": "inbox", "events": ["link.changed"]}`).Want(http.StatusCreated)
	jobs, st := steppedJobs(t, hop)
	counter := &eventCounter{Store: st.Store}
	st.Store = counter
	st.release()
	finish(t, jobs, start(t, jobs, many, intoV2))
	if len(counter.counts) != 1 || counter.counts[0] != threeBatches {
		t.Errorf("the job's events have %v links", counter.counts)
	}
}
