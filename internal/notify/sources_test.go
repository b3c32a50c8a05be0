package notify

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
	"hop/store"
)

func (f *fixture) visit(id store.LinkID) {
	f.clicks.Record(&analytics.Visit{
		Link: id, Addr: netip.MustParseAddr("192.0.2.1"),
		UserAgent: []byte("Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"),
	})
}

func (f *fixture) click(link links.Link, times int) {
	for range times {
		f.visit(link.ID)
	}
	check(f.t, f.clicks.Flush(f.ctx))
}

// spend uses a click as a redirect does.
func (f *fixture) spend(link links.Link) {
	l := must(f.store.LinkByID(f.ctx, link.ID))(f.t)
	equal(f.t, "spent", must(f.store.Spend(f.ctx, l.ID, l.MaxClicks, f.events.UsedUp(f.ctx, &l)...))(f.t), true)
}

func expires(after time.Duration) func(*links.Fields) {
	return func(l *links.Fields) { l.ExpiresAt = new(start.Add(after)) }
}

func limited(clicks uint64) func(*links.Fields) {
	return func(l *links.Fields) { l.MaxClicks = &clicks }
}

func TestExpiryIsToldOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		f.create(admin, "past", expires(time.Minute))
		f.create(admin, "older", expires(time.Hour))
		f.advance(2 * time.Minute)
		r, _ := f.hook(admin, events.LinkExpired)
		for _, alias := range []string{"newer", "extended", "cleared", "deleted"} {
			f.create(admin, alias, expires(time.Hour))
		}
		f.pass(indexDelay)
		scans := f.faulty.scans.Load()
		f.edit("extended", func(e *links.Edit) { expires(3 * time.Hour)(&e.Fields) })
		f.edit("cleared", func(e *links.Edit) { e.ExpiresAt = nil })
		f.edit("deleted", func(e *links.Edit) { e.Status = store.StatusDeleted })
		f.pass(57 * time.Minute)
		f.pass(gatherPause)
		r.want()

		f.advance(time.Hour) // while hop is stopped
		f.restart()
		f.pass(gatherPause)
		r.want("link.expired 2 older newer")
		f.restart()
		f.pass(2 * time.Hour)
		f.pass(gatherPause)
		r.want("link.expired 1 extended")
		equal(t, "scans of the links", f.faulty.scans.Load(), scans)
		equal(t, "entries left", len(f.records("event-expiry")), 0)
	})
}

func TestUsedUpIsToldOnce(t *testing.T) {
	onEachStore(t, func(_ *testing.T, f *fixture) {
		f.spend(f.create(admin, "past", limited(1)))
		link := f.create(admin, "two", limited(2))
		r, _ := f.hook(admin, events.LinkUsedUp)
		f.spend(link)
		f.pass(gatherPause)
		r.want()

		f.spend(link)
		f.restart()
		f.pass(gatherPause)
		r.want("link.used_up 1 two")

		f.edit("two", func(e *links.Edit) { limited(3)(&e.Fields) })
		f.spend(link)
		f.pass(gatherPause)
		r.want("link.used_up 1 two")
	})
}

func TestMilestones(t *testing.T) {
	for clicks, want := range map[uint64]uint64{0: 0, 99: 0, 100: 100, 999: 100, 1000: 1000, 123456: 100000, math.MaxUint64: 1e19} {
		equal(t, fmt.Sprint("the milestone of ", clicks), milestone(clicks), want)
	}
	onEachStore(t, func(t *testing.T, f *fixture) {
		old, link := f.create(admin, "old"), f.create(admin, "a")
		f.click(old, 150)
		r, _ := f.hook(admin, events.LinkMilestone)
		f.click(old, 1)
		f.click(link, 99)
		f.pass(gatherPause)
		r.want()

		f.click(link, 1)
		f.click(link, 5)
		f.restart()
		f.pass(gatherPause)
		equal(t, "the milestone", r.want("link.milestone 1 a")[0].Links[0].Clicks, 100)
		f.click(link, 894)
		f.pass(gatherPause)
		r.want()
		f.click(link, 2)
		f.pass(gatherPause)
		equal(t, "the milestone", r.want("link.milestone 1 a")[0].Links[0].Clicks, 1000)
		equal(t, "flushes left", len(f.records("event-flush")), 0)
	})
}

func TestWeeklySummary(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		ada := f.user("ada", access.Member)
		all, _ := f.hook(admin, events.WeeklySummary)
		hers := newReceiver(t)
		f.add(ada, Settings{Kind: Webhook, Target: hers.url, Events: []events.Type{events.WeeklySummary}, TZ: "America/New_York"})
		mine := f.create(admin, "mine")
		f.click(mine, 5)
		f.click(f.create(ada, "hers"), 2)
		f.pass(4*24*time.Hour + 21*time.Hour - time.Minute)
		f.click(mine, 1) // on Monday
		all.want()

		f.pass(time.Minute)
		m := all.want("summary.weekly 1 mine hers")[0]
		equal(t, "the summary", *m.Summary, Summary{From: "2027-03-01", To: "2027-03-07", Clicks: 7, Visitors: 1})
		hers.want()
		f.restart()
		f.pass(5 * time.Hour)
		all.want()
		equal(t, "her summary", hers.want("summary.weekly 1 hers")[0].Text,
			"2 clicks by about 1 visitor from 2027-03-01 to 2027-03-07.\n\nhttps://hop.example.com/hers (2 clicks)\nLeads to: https://example.com/to/hers")

		f.pass(9 * 24 * time.Hour) // hop was stopped on Monday
		all.want("summary.weekly 1 mine")
		equal(t, "her summary", hers.want("summary.weekly 1")[0].Text, "No clicks from 2027-03-08 to 2027-03-14.")
	})
}

func TestWeeklySummaryOfASelection(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		ada, r := f.user("ada", access.Member), newReceiver(t)
		weekly, spring := []events.Type{events.WeeklySummary}, links.Selection{Tag: "spring"}
		f.add(ada, Settings{Kind: Webhook, Target: r.url, Events: weekly, SummaryFilter: spring})
		f.add(ada, Settings{Kind: Inbox, Events: weekly, SummaryFilter: spring})
		f.add(ada, Settings{Kind: Inbox, Events: weekly})
		_, err := f.AddChannel(t.Context(), ada, Settings{Kind: Inbox, SummaryFilter: links.Selection{Workspace: "other"}})
		wantFault(t, err, fault.Invalid, "other")

		tagged := func(fields *links.Fields) { fields.Tags = []string{"spring"} }
		f.click(f.create(ada, "poster", tagged), 2)
		f.click(f.create(ada, "untagged"), 3)
		f.click(f.create(admin, "hidden", tagged), 5)
		f.pass(5 * 24 * time.Hour)
		m := r.want("summary.weekly 1 poster")[0]
		equal(t, "the summary", *m.Summary, Summary{From: "2027-03-01", To: "2027-03-07", Clicks: 2, Visitors: 1, Filter: spring})
		equal(t, "the text", strings.Split(m.Text, "\n")[0],
			"2 clicks by about 1 visitor from 2027-03-01 to 2027-03-07, on the links with tag=spring.")
		f.wantInbox(ada, "summary.weekly* summary.weekly*")
	})
}

func TestWeeklySummarySaysThatItsFilterNoLongerWorks(t *testing.T) {
	f := newFixture(t, pebbletest.New(t))
	must(f.config.Accounts.AddWorkspace(t.Context(), admin, accounts.NewWorkspace{Name: "acme"}))(t)
	r := newReceiver(t)
	f.add(admin, Settings{
		Kind: Webhook, Target: r.url, Events: []events.Type{events.WeeklySummary}, SummaryFilter: links.Selection{Workspace: "acme"},
	})
	check(t, f.config.Accounts.RemoveWorkspace(t.Context(), admin, "acme"))
	f.pass(5 * 24 * time.Hour)
	if text := r.want("summary.weekly 1")[0].Text; !strings.HasPrefix(text, "The links with workspace=acme could not be counted") {
		t.Errorf("the summary says %q", text)
	}
}

func TestAlertsComeOnceADay(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		r, _ := f.hook(admin, events.BackupFailed, events.DiskLow)
		trouble := func(free uint64) {
			f.config.Disk = func() (uint64, uint64, error) { return free, 100 << 30, nil }
			f.BackupFailed(f.ctx, errors.New("open /backups: permission denied"))
			check(t, f.watchDisk(f.ctx))
			f.pass(time.Hour)
		}
		// It is stored by the time the call returns.
		f.BackupFailed(f.ctx, errors.New("open /backups: permission denied"))
		f.restart()
		f.work()
		equal(t, "the text", r.want("backup.failed 1")[0].Text, "open /backups: permission denied")
		trouble(2 << 30)
		r.want()
		trouble(500 << 20)
		equal(t, "the text", r.want("disk.low 1")[0].Text[:27], "500 MiB of 100 GiB is free.")
		trouble(400 << 20)
		r.want()
		f.advance(24 * time.Hour)
		trouble(300 << 20)
		r.want("disk.low 1", "backup.failed 1")
	})
}

func TestFullDiskIsToldWithoutTheStore(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		r, _ := f.hook(admin, events.DiskLow)
		f.add(admin, Settings{Kind: Inbox})
		minute := func() {
			check(t, f.watchDisk(f.ctx))
			_ = f.retryAlerts(f.ctx) // it fails while the disk is full
			f.advance(time.Minute)
		}
		f.faulty.full.Store(true)
		r.status.Store(http.StatusBadGateway)
		minute()
		r.status.Store(0)
		for range 3 {
			minute()
		}
		messages := r.want("disk.low 1", "disk.low 1")
		equal(t, "the id of the second try", messages[1].ID, messages[0].ID)

		// The next day's alert does not replace one that still waits.
		f.advance(24 * time.Hour)
		minute()
		r.want("disk.low 1")

		f.faulty.full.Store(false)
		f.work()
		r.want()
		equal(t, "unread messages", must(f.Unread(f.ctx, admin))(t), 2)
		equal(t, "what was sent without the store", must(f.Delivery(f.ctx, admin, messages[0].ID))(t).Status, Delivered)
	})
}

func TestFullDiskDoesNotRepeatADelivery(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		r, _ := f.hook(admin, events.BackupFailed)
		f.BackupFailed(f.ctx, store.ErrDiskFull)
		f.faulty.full.Store(true)
		for range 4 {
			_ = f.worker.round(f.ctx) // it fails while the disk is full
			f.worker.sends.Wait()
			f.advance(time.Minute)
		}
		f.faulty.full.Store(false)
		f.work()
		r.want("backup.failed 1")
		equal(t, "delivered", len(f.deliveries(Delivered)), 1)
	})
}
