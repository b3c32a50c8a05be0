package pgstore

import (
	"context"
	"testing"
	"time"

	"hop/internal/testutil/pgtest"
	"hop/store"
)

func TestReplica(t *testing.T) {
	t.Parallel()
	primary := pgtest.New(t)
	other := open(t, primary.URL())
	quiet, ours, theirs, unannounced := create(t, other, 1), create(t, other, 2), create(t, other, 3), create(t, other, 4)
	follower := primary.Replica(t)
	relay := pgtest.NewRelay(t, primary.URL())
	s := openWith(t, relay.URL, Options{ReplicaURL: follower.URL()})
	e := recordNotices(t, s)

	want := func(l store.Link) {
		t.Helper()
		if got, err := s.RedirectLink(t.Context(), l.Key()); err != nil || got.URL != l.URL {
			t.Fatalf("got %q, %v; want %q", got.URL, err, l.URL)
		}
	}
	// usesReplica finds out by whether the primary's links are read.
	locker := connect(t, primary.URL())
	usesReplica := func() bool {
		exec(t, locker, `begin; lock table hop.codes`)
		defer exec(t, locker, `rollback`)
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		_, err := s.RedirectLink(ctx, quiet.Key())
		return err == nil
	}
	eventually(t, "the replica is used", usesReplica)

	pgtest.Exec(t, follower.URL(), `select pg_wal_replay_pause()`)
	pgtest.Await(t, follower.URL(), `select pg_get_wal_replay_pause_state() = 'paused'`)
	want(create(t, other, 5))
	_, err := s.RedirectLink(t.Context(), store.Key{Code: "none"})
	wantError(t, err, store.ErrNotFound)
	ours = edit(t, s, ours)
	want(ours)
	theirs = edit(t, other, theirs)
	e.await(t, theirs.ID, 1)
	want(theirs)
	eventually(t, "the lagging replica still serves unchanged links", usesReplica)

	// The edits are forgotten as marks move on, and by a reset.
	for range 3 {
		must(t, s.writeMark(t.Context()))
		want(ours)
	}
	pgtest.Exec(t, follower.URL(), `select pg_wal_replay_resume()`)
	eventually(t, "the replica is used again", usesReplica)
	pgtest.Exec(t, follower.URL(), `select pg_wal_replay_pause()`)
	pgtest.Await(t, follower.URL(), `select pg_get_wal_replay_pause_state() = 'paused'`)
	relay.Cut()
	unannounced = edit(t, other, unannounced)
	eventually(t, "the outage is declared", func() bool { return s.primary.session.Load().lifetime.Err() != nil })
	want(quiet) // the replica stands in for the primary
	_, err = s.RedirectLink(t.Context(), store.Key{Code: "none"})
	wantError(t, err, store.ErrUnavailable)
	relay.Mend()
	eventually(t, "a reset", e.wasReset)
	want(unannounced)

	follower.Crash()
	want(quiet)
	openWith(t, primary.URL(), Options{ReplicaURL: follower.URL()})
	follower.Start(t)
	eventually(t, "the replica is used after its restart", usesReplica)
}

func TestReplicaOfAnotherDatabaseIsIgnored(t *testing.T) {
	t.Parallel()
	foreign := pgtest.URL(t)
	l := create(t, open(t, foreign), 1)
	s := openWith(t, pgtest.URL(t), Options{Create: true, ReplicaURL: foreign})
	eventually(t, "the replica could be asked", func() bool {
		return s.replica.fence.mark() != mark{} && s.replica.session.Load().lifetime.Err() == nil
	})
	_, err := s.RedirectLink(t.Context(), l.Key())
	wantError(t, err, store.ErrNotFound)
}
