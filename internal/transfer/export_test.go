package transfer

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/domains"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

// awkward is text that spreadsheets, CSV and JSON each have trouble with.
var awkward = rapid.Custom(func(t *rapid.T) string {
	parts := []string{"=", "+", "-", "@", "'", `"`, ";", ",", "\t", "\r\n", " ", "[", "<&>", "e\u0301", "🎉", "\u200b", "007", "Total", "n/a", "#"}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 5).Draw(t, "parts"), "")
})

func drawFields(t *rapid.T, now time.Time) links.Fields {
	maybe := func(name string) bool { return rapid.IntRange(0, 3).Draw(t, name) == 3 }
	url := func() string {
		return "https://example.com/" + rapid.SampledFrom([]string{"", "a%2fb?x=1+2&y#z", "a;=1,'b'", "größe"}).Draw(t, "path")
	}
	f := links.Fields{URL: url(), Title: awkward.Draw(t, "title"), Confirm: maybe("confirm"), ForwardQuery: maybe("query"), ForwardPath: maybe("path")}
	f.TrackConversions = maybe("track")
	for _, tag := range rapid.SliceOfN(awkward, 0, 2).Draw(t, "tags") {
		if tag = strings.Join(strings.Fields(tag), " "); tag != "" {
			f.Tags = append(f.Tags, tag)
		}
	}
	if maybe("times") {
		f.StartsAt, f.ExpiresAt, f.FallbackURL = new(now.Add(time.Hour)), new(now.Add(48*time.Hour)), new(url())
		f.FallbackWhenBroken = maybe("fallbackWhenBroken")
	}
	f.Check = new(!maybe("noCheck"))
	if maybe("limit") {
		f.MaxClicks = new(rapid.Uint64Range(1, 3).Draw(t, "maxClicks"))
	}
	if maybe("more") {
		f.Metadata = must(json.Marshal(map[string]string{"note": awkward.Draw(t, "note")}))
		f.RedirectStatus, f.Preview = 308, store.Preview{Title: "Card"}
		f.Rules = []store.Rule{{If: store.Condition{Countries: []string{"DE"}, After: new(now)}, URL: url()}}
		f.Variants = []store.Variant{{Name: "a", URL: url(), Weight: 1}, {Name: "b", URL: url(), Weight: 2}}
	}
	return f
}

// drawInstallation lives through some days of creating, editing and clicking.
func drawInstallation(t *rapid.T) *installation {
	ctx, in := context.Background(), empty(t, "go.example.com")
	must(in.cfg.Domains.Edit(ctx, admin, "go.example.com", func(d *domains.DomainSettings) error {
		d.RootURL, d.Fallback = "https://example.com/", true
		return nil
	}))
	var live []links.Link
	for step := range rapid.IntRange(0, 25).Draw(t, "steps") {
		in.now = in.now.Add(time.Duration(rapid.IntRange(0, 600).Draw(t, "minutes")) * time.Minute)
		alias := fmt.Sprint(rapid.SampledFrom([]string{"00", "-x", "메뉴/"}).Draw(t, "alias"), step)
		action := rapid.SampledFrom([]string{"click", "click", "create", "edit", "rename", "status", "purge"}).Draw(t, "action")
		if action == "create" || len(live) == 0 {
			d := links.Draft{Fields: drawFields(t, in.now), Domain: rapid.SampledFrom([]string{"", "go.example.com"}).Draw(t, "domain")}
			if rapid.Bool().Draw(t, "named") {
				d.Alias = alias
			}
			l, _, err := in.cfg.Links.Create(ctx, access.Caller{Name: "ann", Role: access.Admin}, d, links.Idempotency{})
			live = append(live, must(l, err))
			continue
		}
		i := rapid.IntRange(0, len(live)-1).Draw(t, "link")
		l := live[i]
		switch action {
		case "click":
			for n := range rapid.IntRange(1, 4).Draw(t, "clicks") {
				in.cfg.Clicks.Record(&analytics.Visit{
					Link: l.ID, At: in.now, Addr: netip.AddrFrom4([4]byte{192, 0, 2, byte(n)}), UserAgent: []byte([]string{firefox, "curl/8", firefox, firefox}[n]),
					Referrer: []byte([]string{"", "", "https://example.org/", ""}[n]), Country: []byte("DE"), Variant: []string{"", "a"}[step%2],
				})
			}
			must(in.store.Spend(ctx, l.ID, 2))
			must(0, in.cfg.Clicks.Flush(ctx))
		case "edit":
			fields := drawFields(t, in.now)
			must(in.cfg.Links.Update(ctx, admin, l.Ref(), links.AnyVersion, func(e *links.Edit) error { e.Fields = fields; return nil }))
		case "rename":
			must(in.cfg.Links.Update(ctx, admin, l.Ref(), links.AnyVersion, func(e *links.Edit) error { e.Alias = alias; return nil }))
		case "status":
			must(in.cfg.Links.SetStatus(ctx, admin, l.Ref(), links.AnyVersion, rapid.SampledFrom(store.AllStatuses()[:4]).Draw(t, "status")))
		case "purge":
			must(0, in.cfg.Links.Purge(ctx, admin, l.Ref(), links.AnyVersion))
			live = slices.Delete(live, i, i+1)
		}
	}
	return in
}

func TestAnExportRebuildsTheStore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to := drawInstallation(t), empty(t)
		file, want := from.export(JSONLines), from.contents()
		to.maxPieces = rapid.SampledFrom([]int{1, 3, 1000}).Draw(t, "pieces")
		to.load(file, len(want.Links), 0, 0)
		// Neither a second run nor an import into the origin adds anything.
		for _, in := range []*installation{to, from} {
			in.load(file, 0, len(want.Links), 0)
			if diff := cmp.Diff(want, in.contents()); diff != "" {
				t.Fatal(diff)
			}
		}
		ids := []store.LinkID{store.Site}
		for _, l := range want.Links {
			ids = append(ids, l.ID)
		}
		for _, id := range ids {
			if diff := cmp.Diff(from.stats(id, "2026-03-01", "2026-03-13"), to.stats(id, "2026-03-01", "2026-03-13")); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func TestCSVIsInertAndComesBack(t *testing.T) {
	formula := regexp.MustCompile(`(^|[;\t\r\n])[\s"]*[=+@-]`)
	rapid.Check(t, func(t *rapid.T) {
		from, to := drawInstallation(t), empty(t, "go.example.com")
		file, want := from.export(CSV), from.contents()
		for _, row := range must(csv.NewReader(strings.NewReader(file)).ReadAll()) {
			if i := slices.IndexFunc(row, formula.MatchString); i >= 0 {
				t.Fatalf("%q could run", row[i])
			}
		}
		to.load(file, len(want.Links), 0, 0)
		got := to.contents()
		// The site's totals also count purged links.
		delete(want.Tallies, store.Site)
		delete(got.Tallies, store.Site)
		if diff := cmp.Diff(want.Links, got.Links) + cmp.Diff(want.Tallies, got.Tallies); diff != "" {
			t.Fatal(diff)
		}
	})
}

// The fixtures are the format: a change that fails this test needs a new version.
func TestFormatVersion1(t *testing.T) {
	in, lines, sheet := empty(t), fixture("export/v1.jsonl"), fixture("export/v1.csv")
	in.load(lines, 6, 0, 0)
	if diff := cmp.Diff(lines, in.export(JSONLines)) + cmp.Diff(sheet, in.export(CSV)); diff != "" {
		t.Error(diff)
	}
	l := in.link("", "docs")
	history := must(in.cfg.Links.History(t.Context(), admin, l.Ref(), links.AnyVersion, 10))
	stats, all := in.stats(l.ID, "2026-02-01", "2026-02-28"), in.stats(store.Site, "2026-02-01", "2026-02-28")
	if got, want := fmt.Sprint(l.Codes, l.Clicks, len(history), stats.Clicks, *stats.Visitors, stats.Bots, all.Clicks), "[manual docs] 3 2 3 2 1 4"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	in = empty(t, "go.example.com")
	in.load(sheet, 6, 0, 0)
	if diff := cmp.Diff(sheet, in.export(CSV)); diff != "" {
		t.Error(diff)
	}
}

func TestAnInterruptedRestoreEndsTheSame(t *testing.T) {
	file := fixture("export/v1.jsonl")
	interruptions(t, file, func(in *installation) {
		must(in.tryImport(file, Options{}))
		if diff := cmp.Diff(file, in.export(JSONLines)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAnExportJoinsOtherLinks(t *testing.T) {
	in := empty(t)
	in.load("url,alias\nhttps://example.com/mine,secret\n", 1, 0, 0)
	in.load(fixture("export/v1.jsonl"), 5, 0, 1)
	in.load(fixture("export/v1.jsonl"), 0, 5, 1)
	// The export's site has one more click, on a purged link.
	if all, total := in.stats(store.Site, "2026-02-01", "2026-02-28"), in.contents().Tallies[store.Site]; all.Clicks != 3 || total.Clicks != 3 || total.Bots != 1 {
		t.Errorf("the site has %d clicks, and in all %+v", all.Clicks, total)
	}
}

func TestAnExportHoldsNoSecrets(t *testing.T) {
	in := empty(t)
	in.load("https://example.com/a", 1, 0, 0)
	must(in.accounts.AddUser(t.Context(), admin, accounts.NewUser{Name: "zelda", Role: access.Admin}))
	file := in.export(JSONLines) + in.export(CSV)
	secrets := must(in.store.Records(t.Context(), store.RecordRange{Kind: "secret"}))
	for _, secret := range secrets {
		if strings.Contains(file, strings.Trim(string(secret.Value), `"`)) {
			t.Errorf("the export holds the key %s", secret.Key)
		}
	}
	if len(secrets) < 2 || strings.Contains(file, "zelda") {
		t.Errorf("with %d keys: %s", len(secrets), file)
	}
}

func TestNoLostColumnOpensALink(t *testing.T) {
	table := must(csv.NewReader(strings.NewReader(strings.TrimPrefix(fixture("export/v1.csv"), "\ufeff"))).ReadAll())
	for column, name := range csvHeader {
		var b strings.Builder
		w := csv.NewWriter(&b)
		for _, row := range table {
			must(0, w.Write(slices.Delete(slices.Clone(row), column, column+1)))
		}
		w.Flush()
		in := empty(t, "go.example.com")
		report, err := in.tryImport(b.String(), Options{})
		if name != "url" && (err != nil || report.Created < 5) {
			t.Errorf("without %s: %+v, %v", name, report, err)
		}
		for _, l := range in.contents().Links {
			usedUp := l.MaxClicks > 0 && must(in.store.Tallies(t.Context(), []store.LinkID{l.ID}))[0].Spent >= l.MaxClicks
			if strings.HasPrefix(l.URL, "https://example.com/closed") && l.Status() == store.StatusActive && l.PasswordHash == "" && !usedUp {
				t.Errorf("without %s, %s is open", name, l.URL)
			}
		}
	}
}

func TestDamagedExports(t *testing.T) {
	file := fixture("export/v1.jsonl")
	firstRollup := regexp.MustCompile(`\{"type":"rollup".*\n`).FindString(file)
	for _, c := range []struct {
		name, old, new string
		// stops means that nothing is imported; otherwise one line is refused.
		stops bool
		want  string
	}{
		{"a later version", `"version":1,"exportedAt"`, `"version":3,"exportedAt"`, true, "upgrade"},
		{"no first line", strings.Split(file, "\n")[0], "", true, "as it was written"},
		{"an array of its lines", file, "[" + strings.ReplaceAll(strings.TrimSpace(file), "\n", ",\n") + "]", true, "as it was written"},
		{"no last line", `{"type":"end","links":6}`, "", true, "cut short"},
		{"an unknown guard", `"passwordHash"`, `"passkey"`, false, "passkey"},
		{"an unknown state", `"state":"deleted"`, `"state":"hidden"`, false, "hidden"},
		{"an unknown type", `{"type":"end"`, "{\"type\":\"user\"}\n{\"type\":\"end\"", false, "user"},
		{"a repeated rollup", firstRollup, firstRollup + firstRollup, false, "repeated"},
		{"another link's rollup", `{"type":"rollup","link":"1`, `{"type":"rollup","link":"2`, false, "does not follow"},
		{"a rollup that does not add up", `"60":2`, `"60":7`, false, "add up"},
		{"a script behind a domain", `"rootUrl":"https://example.com/"`, `"rootUrl":"javascript:alert(1)"`, false, "javascript"},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := empty(t)
			report, err := in.tryImport(strings.Replace(file, c.old, c.new, 1), Options{})
			if c.stops {
				if !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), c.want) || len(in.contents().Links) > 0 {
					t.Errorf("got %v", err)
				}
			} else if err != nil || report.Refused != 1 || report.Created < 5 || !strings.Contains(report.Refusals[0].Reason, c.want) {
				t.Errorf("got %+v, %v", report, err)
			}
		})
	}
}

// FuzzExport checks that whatever lines are accepted leave a store that is
// sound and can be exported again.
func FuzzExport(f *testing.F) {
	f.Add(fixture("export/v1.jsonl"))
	f.Add(fixture("export/v1.csv"))
	f.Fuzz(func(t *testing.T, file string) {
		in := empty(t)
		if _, err := in.tryImport(file, Options{}); err != nil && !fault.Is(err, fault.Invalid) {
			t.Fatal(err)
		}
		in.export(JSONLines)
		if report := must(in.store.Check(t.Context())); len(report.Problems) > 0 {
			t.Fatal(report.Problems)
		}
	})
}
