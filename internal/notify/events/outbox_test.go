package events

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"hop/internal/testutil/pebbletest"
	"hop/internal/testutil/pgtest"
	"hop/store"
	"hop/store/pgstore"
)

var (
	now       = time.Date(2027, 3, 3, 12, 0, 0, 0, time.UTC)
	yesterday = now.AddDate(0, 0, -1)
	tomorrow  = now.AddDate(0, 0, 1)
)

func clock() time.Time { return now }

func expiring(at time.Time) store.Options { return store.Options{ExpiresAt: at} }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func subscribe(t *testing.T, s store.Store, types ...Type) {
	t.Helper()
	row := store.Row[Subscriptions]{Key: SubscribedKey, Version: store.AnyVersion, Value: Subscriptions{}}
	for _, wanted := range types {
		row.Value[wanted] = now
	}
	check(t, s.Commit(t.Context(), store.Change{Records: []store.RecordWrite{Subscribed.Put(row)}}))
}

func newOutbox(t *testing.T, types ...Type) *Outbox {
	s := pebbletest.New(t)
	subscribe(t, s, types...)
	return New(s, clock)
}

// describe commits the records of a change. It returns the events that are then
// pending, with each owner's count, followed by the entries in the index of expiries.
func describe(t *testing.T, o *Outbox, change store.Change) string {
	t.Helper()
	if len(change.Records) > 0 {
		check(t, o.store.Commit(t.Context(), store.Change{Records: change.Records}))
	}
	pending, err := Pending.List(t.Context(), o.store, store.RecordRange{})
	check(t, err)
	expiries, err := Expiries.List(t.Context(), o.store, store.RecordRange{})
	check(t, err)
	var parts []string
	for _, row := range pending {
		counts := map[store.Owner]uint64{}
		for owner, group := range row.Value.Owners {
			counts[owner] = group.Count
		}
		parts = append(parts, fmt.Sprint(row.Value.Type, " ", counts))
	}
	for _, row := range expiries {
		parts = append(parts, fmt.Sprintf("%d expires %s", row.Value.Link, row.Value.At.Format("Jan 2")))
	}
	return strings.Join(parts, "; ")
}

func TestCreated(t *testing.T) {
	t.Parallel()
	creates := []store.Link{
		{ID: 1, Owner: "ada", Options: expiring(now.AddDate(0, 0, 2))},
		{ID: 2, Owner: "ada", Options: expiring(yesterday)},
		{ID: 3, Owner: "bob", Options: expiring(tomorrow)},
		{ID: 3, Owner: "bob", Options: expiring(tomorrow)},
		{ID: 4, Owner: "bob", State: store.Purged},
	}
	for subscribed, want := range map[Type]string{
		LinkCreated: "link.created map[ada:2 bob:1]",
		LinkExpired: "3 expires Mar 4; 1 expires Mar 5",
		LinkChanged: "",
	} {
		o := newOutbox(t, subscribed)
		change := store.Change{Creates: creates}
		o.Created(t.Context(), &change)
		if got := describe(t, o, change); got != want {
			t.Errorf("subscribed to %s: got %q, want %q", subscribed, got, want)
		}
	}
}

func TestUpdated(t *testing.T) {
	t.Parallel()
	const changed, deleted = "link.changed map[ada:1]", "link.deleted map[ada:1]"
	for _, c := range []struct {
		name          string
		before, after store.Link
		want          string
	}{
		{"edited", store.Link{State: store.Active}, store.Link{State: store.Active}, changed},
		{"deleted", store.Link{State: store.Active}, store.Link{State: store.Deleted}, deleted},
		{"purged at once", store.Link{State: store.Active}, store.Link{State: store.Purged}, deleted},
		{"purged after deletion", store.Link{State: store.Deleted}, store.Link{State: store.Purged}, ""},
		{"restored", store.Link{State: store.Deleted}, store.Link{State: store.Active}, changed},
		{"expiry moved", store.Link{Options: expiring(tomorrow)}, store.Link{Options: expiring(now.AddDate(0, 0, 2))}, changed + "; 1 expires Mar 5"},
		{"expiry removed", store.Link{Options: expiring(tomorrow)}, store.Link{}, changed},
		{"expiry removed once it has passed", store.Link{Options: expiring(yesterday)}, store.Link{}, changed + "; 1 expires Mar 2"},
	} {
		o := newOutbox(t, Types()...)
		c.before.ID, c.after.ID, c.after.Owner = 1, 1, "ada"
		if !c.before.ExpiresAt.IsZero() {
			check(t, o.store.Commit(t.Context(), store.Change{Records: []store.RecordWrite{AwaitExpiry(&c.before)}}))
		}
		change := store.Change{Updates: []store.Link{c.after}}
		gathered := Gathered{}
		o.Updated(t.Context(), &change, gathered, &c.before, &c.after)
		o.PutAll(&change, gathered)
		if got := describe(t, o, change); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestUsedUp(t *testing.T) {
	t.Parallel()
	link := &store.Link{ID: 1, Owner: "ada"}
	records := newOutbox(t, LinkUsedUp).UsedUp(t.Context(), link)
	// This is the stored format.
	want := fmt.Sprintf(`{"type":"link.used_up","at":"2027-03-03T12:00:00Z","owners":{"ada":{"count":1,"named":[{"link":"%s"}]}}}`, link.ID)
	if len(records) != 1 || records[0].Kind != "event" || string(records[0].Value) != want {
		t.Errorf("got the records %+v, want one of %s", records, want)
	}
	for name, o := range map[string]*Outbox{"no subscriber": newOutbox(t), "no outbox": nil} {
		if records := o.UsedUp(t.Context(), link); len(records) > 0 {
			t.Errorf("%s: got the records %+v", name, records)
		}
	}
}

func TestGroupCountsAllAndNamesEachOnce(t *testing.T) {
	var e Event
	for id := range store.LinkID(MaxNamed + 5) {
		e.Include(&store.Link{ID: id, Owner: "ada"}, 0)
		e.Include(&store.Link{ID: id, Owner: "ada"}, 0)
	}
	g := e.Owners["ada"]
	if g.Count != 2*(MaxNamed+5) || len(g.Named) != MaxNamed || g.Named[MaxNamed-1].Link != MaxNamed-1 {
		t.Errorf("got %+v", g)
	}
}

// unwatched is a store that never tells of changes.
type unwatched struct{ store.Store }

func (unwatched) Watch(func(store.Notice)) func() { return func() {} }

func TestWantsFollowsSubscriptions(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) store.Store{
		"pebble": func(t *testing.T) store.Store { return pebbletest.New(t) },
		"postgres, without notices": func(t *testing.T) store.Store {
			s, err := pgstore.Open(t.Context(), pgtest.URL(t), pgstore.Options{Create: true})
			check(t, err)
			t.Cleanup(func() { check(t, s.Close()) })
			return unwatched{s}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			o := New(s, clock)
			for _, wanted := range []Type{LinkCreated, DiskLow} {
				subscribe(t, s, wanted)
				o.WaitForNodes(t.Context())
				for _, asked := range Types() {
					if got := o.Wants(t.Context(), asked); got != (asked == wanted) {
						t.Errorf("subscribed to %s: Wants(%s) is %t", wanted, asked, got)
					}
				}
			}
		})
	}
}

// unreadable is a store that fails to read records.
type unreadable struct{ store.Store }

func (unreadable) Record(context.Context, store.Kind, string) (store.Record, error) {
	return store.Record{}, errors.New("no connection")
}

func TestNoEventIsLostToAFailedRead(t *testing.T) {
	t.Parallel()
	if !New(unreadable{pebbletest.New(t)}, clock).Wants(t.Context(), LinkCreated) {
		t.Error("the event is not wanted, though a subscription may exist")
	}
}

func TestFlushStoreRecordsGains(t *testing.T) {
	t.Parallel()
	for subscribed, want := range map[Type]map[store.LinkID]uint64{LinkMilestone: {1: 600, 300: 2}, LinkCreated: {}} {
		o := newOutbox(t, subscribed)
		tallies := []store.Tally{{Link: store.Site, Clicks: 301}, {Link: 1, Clicks: 300}, {Link: 2}, {Link: 300, Clicks: 1}}
		for range 2 {
			check(t, o.FlushStore().Commit(t.Context(), store.Change{Tallies: tallies}))
		}
		rows, err := Flushes.List(t.Context(), o.store, store.RecordRange{})
		check(t, err)
		got := map[store.LinkID]uint64{}
		for _, row := range rows {
			row.Value.AddTo(got)
		}
		if !maps.Equal(got, want) {
			t.Errorf("subscribed to %s: got the gains %v, want %v", subscribed, got, want)
		}
	}
}

func TestFlushStoreKeepsSnapshots(t *testing.T) {
	t.Parallel()
	if _, ok := store.As[store.Snapshotter](newOutbox(t).FlushStore()); !ok {
		t.Error("reports cannot take a snapshot, so a long one would hold up the flush")
	}
}
