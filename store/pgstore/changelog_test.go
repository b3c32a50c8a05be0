package pgstore

import (
	"encoding/json"
	"testing"

	"golang.org/x/sync/errgroup"

	"hop/internal/testutil/pgtest"
	"hop/store"
)

func TestEveryNodeHearsOfEveryCommitOnce(t *testing.T) {
	t.Parallel()
	const workers, each = 9, 40
	all := nodes(t)
	var ears []*noticeRecorder
	for _, s := range all {
		ears = append(ears, recordNotices(t, s))
	}
	var group errgroup.Group
	for w := range workers {
		group.Go(func() error {
			for i := range each {
				if err := all[w%len(all)].Commit(t.Context(), store.Change{Creates: []store.Link{link(w*each + i + 1)}}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	must(t, group.Wait())
	for i, e := range ears {
		e.await(t, create(t, all[(i+1)%len(all)], 9000+i).ID, 1)
		for n := 1; n <= workers*each; n++ {
			if times := e.noticeCount(link(n).ID); times != 1 {
				t.Fatalf("node %d heard of link %d %d times", i, n, times)
			}
		}
	}
}

func TestCommitThatAppearsOutOfOrder(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	reader, writer, slow := open(t, address), open(t, address), connect(t, address)
	e := recordNotices(t, reader)

	exec(t, slow, `begin`)
	exec(t, slow, `insert into hop.changes (origin, entry) values (0, '{"links":[{"id":"0000000000000007","codes":[{"text":"late"}]}]}')`)
	// The reader moves past it, and the log is pruned behind the reader.
	for n := 1; n <= 3; n++ {
		must(t, writer.prune(t.Context(), 0))
		e.await(t, create(t, writer, n).ID, 1)
	}
	exec(t, slow, `commit`)
	e.await(t, 7, 1)
	if e.wasReset() {
		t.Error("a reader that kept up was reset")
	}
	pgtest.Await(t, address, `select count(*) = 3 from hop.changes`)
	must(t, writer.prune(t.Context(), 0))
	must(t, writer.prune(t.Context(), 0))
	pgtest.Await(t, address, `select count(*) = 0 from hop.changes`)
}

func TestGapsReset(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		prunes int
		sql    string
		reset  bool
	}{
		"one pruning":       {prunes: 1},
		"two prunings":      {prunes: 2, reset: true},
		"unreadable entry":  {sql: `insert into hop.changes (origin, entry) values (0, 'nonsense')`, reset: true},
		"too long a list":   {sql: `insert into hop.changes (origin, entry) select n, '{}' from generate_series(1, 20000) n`, reset: true},
		"another cluster's": {sql: `insert into hop.changes values (1e15, 0, 'nonsense')`},
	} {
		t.Run(name, func(t *testing.T) {
			address := pgtest.URL(t)
			writer, conn := open(t, address), connect(t, address)
			// This reader polls only when the test says so.
			reader := &logReader{store: &Store{}}
			reader.store.origin.Store(1 << 40)
			poll := func(fresh bool) {
				got, err := reader.poll(t.Context(), conn, fresh)
				must(t, err)
				got.deliver(fresh)
			}
			poll(true)
			e := recordNotices(t, reader.store)
			first := create(t, writer, 1)
			for range tt.prunes {
				must(t, writer.prune(t.Context(), 0))
			}
			exec(t, conn, tt.sql)
			poll(false)
			if e.wasReset() != tt.reset || !tt.reset && e.noticeCount(first.ID) != 1 {
				t.Errorf("reset is %v, and the link was heard of %d times", e.wasReset(), e.noticeCount(first.ID))
			}
			second := create(t, writer, 2)
			poll(false)
			if e.noticeCount(second.ID) != 1 {
				t.Error("the reader did not go on")
			}
		})
	}
}

func TestEntryFormat(t *testing.T) {
	updated := link(2)
	updated.Version, updated.Domain, updated.Codes[0].Alias = 5, "go.example.com", true
	e, _ := entryOf(&store.Change{
		Creates: []store.Link{link(1)}, Updates: []store.Link{updated},
		Records: []store.RecordWrite{{Record: store.Record{RecordKey: store.RecordKey{Kind: "token"}}}},
	})
	got, err := json.Marshal(e)
	must(t, err)
	const want = `{"links":[{"id":"1ad2748000000001","codes":[{"text":"c1"}]},` +
		`{"id":"1ad2748000000002","domain":"go.example.com","codes":[{"text":"c2","alias":true}],"updated":5}],"kinds":["token"]}`
	if string(got) != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
