package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hop/internal/access"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/internal/platform/zone"
	"hop/internal/testutil/pebbletest"
	"hop/store"
)

func TestFailingDeliveryIsRetriedThenDeadThenReplayed(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		r, c := f.hook(admin, events.LinkCreated)
		r.status.Store(http.StatusInternalServerError)
		f.create(admin, "a")
		f.pass(gatherPause)
		id := r.want("link.created 1 a")[0].ID
		f.pass(firstWait/2 + time.Second)
		r.want()
		for attempt := 2; attempt <= maxAttempts; attempt++ {
			d := must(f.Delivery(f.ctx, admin, id))(t)
			equal(t, "the delivery", fmt.Sprint(d.Status, d.Attempts, d.Error), fmt.Sprint(Pending, attempt-1, "the endpoint answered 500 Internal Server Error"))
			f.advance(d.NextAttemptAt.Sub(f.now()) + time.Second)
			f.work()
			equal(t, "the id", r.want("link.created 1 a")[0].ID, id)
		}
		if took := f.now().Sub(start); took < 18*time.Hour || took > 31*time.Hour {
			t.Errorf("gave up after %v", took)
		}
		f.pass(24 * time.Hour)
		r.want()
		equal(t, "the dead letter", f.deliveries(Dead)[0].ID, id)

		r.status.Store(0)
		equal(t, "replayed", must(f.ReplayDead(f.ctx, admin, c.ID))(t), 1)
		f.work()
		equal(t, "the id", r.want("link.created 1 a")[0].ID, id)
		equal(t, "the status", must(f.Delivery(f.ctx, admin, id))(t).Status, Delivered)
		_, err := f.Replay(f.ctx, admin, id)
		wantFault(t, err, fault.Conflict, "has arrived")

		f.advance(retention + time.Second)
		check(t, f.store.Sweep(f.ctx, f.now()))
		equal(t, "deliveries kept", len(f.records("delivery")), 0)
	})
}

func TestAnswers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status      int
		header      string
		want        Status
		least, most time.Duration
		cause       string
	}{
		{204, "", Delivered, 0, 0, ""},
		{410, "", Dead, 0, 0, "410 Gone"},
		{400, "", Dead, 0, 0, "400 Bad Request"},
		{413, "Retry-After: 120", Pending, 2 * time.Minute, 2 * time.Minute, "413"},
		{404, "", Pending, 3 * time.Second, 7 * time.Second, "404 Not Found"},
		{307, "Location: /elsewhere", Pending, 3 * time.Second, 7 * time.Second, "follows no redirect"},
		{429, "Retry-After: 120", Pending, 2 * time.Minute, 2 * time.Minute, "429"},
		{503, "Retry-After: Wed, 03 Mar 2027 12:10:02 GMT", Pending, 10 * time.Minute, 10 * time.Minute, "503"},
		{429, "Retry-After: 999999999", Pending, maxWait, maxWait, "429"},
	} {
		f := newFixture(t, pebbletest.New(t))
		r, _ := f.hook(admin, events.LinkCreated)
		r.status.Store(int64(c.status))
		if name, value, ok := strings.Cut(c.header, ": "); ok {
			r.before = func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set(name, value)
				w.Header().Set("Date", f.now().Format(http.TimeFormat))
			}
		}
		f.create(admin, "a")
		f.pass(gatherPause)
		r.want("link.created 1 a")
		d, wait := f.deliveries("")[0], time.Duration(0)
		if d.NextAttemptAt != nil {
			wait = d.NextAttemptAt.Sub(f.now())
		}
		if d.Status != c.want || wait < c.least || wait > c.most || !strings.Contains(d.Error, c.cause) {
			t.Errorf("%d %s: got %s, a wait of %v and %q", c.status, c.header, d.Status, wait, d.Error)
		}
		r.status.Store(0)
		if d.Status != Delivered {
			must(f.Replay(f.ctx, admin, d.ID))(t)
			f.work()
			r.want("link.created 1 a")
		}
	}
}

func TestBackoffHasJitter(t *testing.T) {
	waits := map[time.Duration]bool{}
	for range 20 {
		waits[backoff(3)] = true
	}
	for wait := range waits {
		if len(waits) < 10 || wait < 15*time.Second || wait > 25*time.Second {
			t.Fatalf("the waits after three failures: %v", waits)
		}
	}
}

func TestHangingEndpointDelaysNoOther(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		reached, arrived := make(chan struct{}), make(chan struct{}, 3)
		hanging, _ := f.hook(admin, events.LinkCreated)
		hanging.before = func(_ http.ResponseWriter, r *http.Request) { close(reached); <-r.Context().Done() }
		good, _ := f.hook(admin, events.LinkCreated)
		good.before = func(http.ResponseWriter, *http.Request) { arrived <- struct{}{} }
		ctx, stop := context.WithCancel(f.ctx)
		defer stop()
		for i := range 3 {
			f.create(admin, fmt.Sprint("a", i))
			for len(arrived) == i {
				if err := f.worker.round(ctx); !store.IsConflict(err) {
					check(t, err)
				}
				f.advance(gatherPause)
			}
			<-reached
		}
		good.want("link.created 1 a0", "link.created 1 a1", "link.created 1 a2")
		first := hanging.want("link.created 1 a0")[0]
		// The good endpoint's last answer must be in, or the stop would have that message sent again.
		for sending := 2; sending > 1; runtime.Gosched() {
			f.worker.mu.Lock()
			sending = len(f.worker.busy)
			f.worker.mu.Unlock()
		}

		// A stop in the middle of a send is no failure, and its message keeps its id and content.
		stop()
		f.worker.sends.Wait()
		equal(t, "attempts", must(f.Delivery(f.ctx, admin, first.ID))(t).Attempts, 0)
		other := newReceiver(t)
		must(f.EditChannel(f.ctx, admin, channelOf(first.ID), func(s *Settings) error { s.Target = other.url; return nil }))(t)
		f.restart()
		f.pass(gatherPause)
		equal(t, "the id", other.want("link.created 1 a0", "link.created 2 a1 a2")[0].ID, first.ID)
	})
}

func TestDeadEndpointHasABoundedQueue(t *testing.T) {
	t.Parallel()
	f := newFixture(t, pebbletest.New(t))
	r, _ := f.hook(admin, events.LinkCreated)
	r.status.Store(http.StatusBadGateway)
	for i := range 60 {
		f.create(admin, fmt.Sprint("a", i))
		f.pass(time.Minute)
	}
	if queued := len(f.deliveries(Pending)); queued > 1+int(time.Hour/maxBehind) {
		t.Errorf("an hour left %d deliveries waiting", queued)
	}
	r.take()
	r.status.Store(0)
	f.pass(2 * maxWait)
	var marker uint64
	for _, m := range r.messages() {
		marker += m.Count
	}
	equal(t, "links told of", marker, 60)
}

func TestQuietHoursHoldMessagesAndAlertsGoFirst(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		r := newReceiver(t)
		// It is 21:00 in Tokyo.
		c := f.add(admin, Settings{Kind: Webhook, Target: r.url, Events: events.Types(), TZ: "Asia/Tokyo", Quiet: "20:00-10:00"})
		f.advance(4 * 24 * time.Hour) // Sunday
		link := f.create(admin, "a")
		f.pass(12*time.Hour + 30*time.Minute)
		f.create(admin, "b")
		f.happen(events.DestinationBroken, link)
		f.BackupFailed(f.ctx, errors.New("no room"))
		f.pass(29 * time.Minute)
		r.want()
		equal(t, "the next attempt", *f.deliveries(Pending)[0].NextAttemptAt, time.Date(2027, 3, 8, 1, 0, 0, 0, time.UTC))
		must(f.Test(f.ctx, admin, c.ID))(t)
		r.want("test 1")
		f.pass(time.Minute)
		r.want("backup.failed 1", "destination.broken 1 a", "link.created 2 a b", "summary.weekly 1")
	})
}

func TestQuietHoursEndAtTheFirstFreeMinute(t *testing.T) {
	berlin := zone.Parse("Europe/Berlin")
	for _, c := range [][3]string{
		{"22:00-07:00", "2027-03-03T21:59:59+01:00", "2027-03-03T21:59:59+01:00"},
		{"22:00-07:00", "2027-03-03T22:00:00+01:00", "2027-03-04T07:00:00+01:00"},
		{"9:00 - 17:00", "2027-03-03T12:00:30+01:00", "2027-03-03T17:00:00+01:00"},
		{"22:00-02:30", "2027-03-27T23:00:00+01:00", "2027-03-28T03:00:00+02:00"},
		{"22:00-07:00", "2027-10-30T23:00:00+02:00", "2027-10-31T07:00:00+01:00"},
	} {
		at := must(time.Parse(time.RFC3339, c[1]))(t).In(berlin)
		equal(t, c[0]+" from "+c[1], must(parseQuiet(c[0]))(t).after(at).Format(time.RFC3339), c[2])
	}
}

func FuzzQuietHours(f *testing.F) {
	for _, text := range []string{"22:00-07:00", "0:00-23:59", "7:00-7:00", "", "-", "24:00-1:00"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if q, err := parseQuiet(text); err == nil {
			equal(t, "read again", must(parseQuiet(q.String()))(t), q)
			equal(t, "ends within a day", q.after(start).Sub(start) < 24*time.Hour, true)
		}
	})
}

func TestOnlyAdminsReachPrivateAddresses(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		r := newReceiver(t)
		inside := Settings{Kind: Webhook, Target: strings.Replace(r.url, "hooks.", "inside.", 1)}
		eve := f.user("eve", access.Admin)
		hers := f.add(eve, inside)
		equal(t, "an admin's test", must(f.Test(f.ctx, eve, hers.ID))(t).Status, Delivered)
		r.want("test 1")

		// The admin's connection is still open, and must not serve any of these.
		must(f.config.Accounts.SetRole(f.ctx, admin, "eve", access.Member))(t)
		for _, c := range []Channel{hers, f.add(f.user("ada", access.Member), inside), f.add(f.user("vi", access.Viewer), inside)} {
			d := must(f.Test(f.ctx, admin, c.ID))(t)
			equal(t, string(c.Owner)+"'s test", fmt.Sprint(d.Status, ": ", d.Error), fmt.Sprint(Dead, ": ", errPrivate))
		}
		r.want()
		equal(t, "connections", f.dials.Load(), 1)
	})
}

// Whatever happens, each event is told under exactly one id, and an id always has the same count.
func TestNoEventIsLostOrToldUnderTwoIDs(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		f := newFixture(t, pebbletest.New(t))
		defer f.store.Close()
		r, c := f.hook(admin, events.LinkCreated)
		created := uint64(0)
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, 7), 1, 30).Draw(rt, "steps") {
			switch step {
			case 0, 1:
				if !f.faulty.full.Load() {
					created++
					f.create(admin, fmt.Sprint("a", created))
				}
			case 2:
				r.status.Store(int64(rapid.SampledFrom([]int{200, 410, 500}).Draw(rt, "status")))
			case 3:
				f.faulty.full.Store(!f.faulty.full.Load())
			case 4:
				f.restart()
			default:
				f.advance(rapid.SampledFrom([]time.Duration{time.Second, gatherPause, time.Hour}).Draw(rt, "wait"))
				_ = f.worker.round(f.ctx) // it fails while the disk is full
				f.worker.sends.Wait()
			}
		}
		f.faulty.full.Store(false)
		r.status.Store(0)
		f.pass(2 * maxWait)
		must(f.ReplayDead(f.ctx, admin, c.ID))(t)
		f.work()
		counts := map[string]uint64{}
		for _, m := range r.messages() {
			if count, ok := counts[m.ID]; ok && count != m.Count {
				rt.Fatalf("%s had the counts %d and %d", m.ID, count, m.Count)
			}
			counts[m.ID] = m.Count
		}
		for _, d := range f.deliveries(Delivered) {
			created -= counts[d.ID]
			delete(counts, d.ID)
		}
		if created != 0 || len(counts) != 0 {
			rt.Fatalf("%d events and the messages %v were not delivered", int64(created), counts)
		}
	})
}
