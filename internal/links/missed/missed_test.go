package missed

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/domains"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
	"hop/store"
)

type fixture struct {
	*Tracker
	t   *testing.T
	now time.Time
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, now: time.Unix(2e9, 0)}
	st, clock := pebbletest.New(t), func() time.Time { return f.now }
	hosts, err := domains.New(t.Context(), domains.Config{Store: st, Base: domains.Base{Scheme: "https", Host: "example.com"}, Now: clock})
	f.must(err)
	t.Cleanup(hosts.Close)
	f.Tracker = New(Config{Store: st, Domains: hosts, Links: links.New(links.Config{Store: st, Domains: hosts}), Now: clock})
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// miss records visits and stores them, so that no two paths of a test compete for a slot.
func (f *fixture) miss(domain, path string, visits int) {
	for range visits {
		f.Record(domain, path)
	}
	f.must(f.Flush(f.t.Context()))
}

func (f *fixture) list() []Code {
	codes, err := f.List(f.t.Context(), access.Local(), links.Within{})
	f.must(err)
	return codes
}

func (f *fixture) want(want string) {
	f.t.Helper()
	var got []string
	for _, c := range f.list() {
		got = append(got, fmt.Sprintf("%s/%s=%d", c.Domain, c.Code, c.Visits))
	}
	if strings.Join(got, " ") != want {
		f.t.Errorf("the list is %q, want %q", got, want)
	}
}

func TestCountsAddUpAndOutliveTheProcess(t *testing.T) {
	f := newFixture(t)
	f.miss("", "caf%C3%A9", 1)
	f.miss("", "cafe%CC%81", 1)
	f.miss("brand.example.org", "café", 3)
	f.Tracker = New(f.cfg)
	f.Record("", "new")
	f.want("brand.example.org/café=3 /café=2 /new=1")
}

func TestAPathThatCouldBeNoCodeIsLeftOut(t *testing.T) {
	f := newFixture(t)
	for _, path := range []string{"%FF", "a%00", "%1B[2J", strings.Repeat("a", maxPath+1)} {
		f.miss("", path, 1)
	}
	f.want("")
}

func TestACodeLeavesTheList(t *testing.T) {
	f := newFixture(t)
	f.miss("", "old", 4)
	f.now = f.now.Add(retention - time.Second)
	f.miss("", "Made.", 3)
	f.miss("", "dismissed", 1)
	f.Record("", "dismissed")
	f.want("/old=4 /Made.=3 /dismissed=2")

	f.now = f.now.Add(time.Second)
	made := store.Link{ID: 1, Version: 1, Codes: []store.Code{{Text: "made", Alias: true}}}
	f.must(f.cfg.Store.Commit(t.Context(), store.Change{Creates: []store.Link{made}}))
	f.must(f.Dismiss(t.Context(), access.Local(), links.Ref{Code: "dismissed"}))
	f.want("")

	f.miss("", "dismissed", 1)
	f.want("/dismissed=1")
}

func TestAFloodDoesNotPushOutAFrequentCode(t *testing.T) {
	f := newFixture(t)
	for i := range 100_000 {
		if i%100 == 0 {
			f.Record("", "poster")
		}
		f.Record("", fmt.Sprint("scan", i))
	}
	if codes := f.list(); len(codes) != maxStored || codes[0].Code != "poster" || codes[0].Visits < 900 {
		t.Errorf("the list has %d codes, and starts with %+v", len(codes), codes[0])
	}
}

func TestAMemberNeitherSeesNorDismisses(t *testing.T) {
	f, member := newFixture(t), access.Caller{Name: "ada", Role: access.Member}
	_, listErr := f.List(t.Context(), member, links.Within{})
	dismissErr := f.Dismiss(t.Context(), member, links.Ref{Code: "a"})
	if !fault.Is(listErr, fault.Forbidden) || !fault.Is(dismissErr, fault.Forbidden) {
		t.Errorf("listing gave %v, and dismissing %v", listErr, dismissErr)
	}
}
