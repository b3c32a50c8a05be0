package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/accounts/audit"
	"hop/internal/accounts/password"
	"hop/internal/domains"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

// agency has the workspaces acme and rival, each with a domain and links. All that
// is rival's has "rival" in it. It returns an editor of acme, who is in no other workspace.
func agency(t *testing.T) (*installation, access.Caller) {
	ctx, in := t.Context(), empty(t, "shared.example.com")
	for _, name := range []store.Workspace{"acme", "rival"} {
		settings := accounts.WorkspaceSettings{Title: "The " + string(name) + " company"}
		must(in.accounts.AddWorkspace(ctx, admin, accounts.NewWorkspace{Name: string(name), WorkspaceSettings: settings}))
		must(in.cfg.Domains.Add(ctx, admin, string(name)+".example.com", domains.DomainSettings{Workspace: name}))
	}
	for _, d := range []links.Draft{
		{Alias: "own", Workspace: "acme", Domain: "acme.example.com", Fields: links.Fields{URL: "https://example.com/own"}},
		{Alias: "locked", Workspace: "acme", Password: "sesame", Fields: links.Fields{URL: "https://example.com/locked", Confirm: true}},
		{Alias: "moved", Workspace: "rival", Fields: links.Fields{URL: "https://example.com/moved"}},
		{Alias: "theirs", Workspace: "rival", Fields: links.Fields{URL: "https://example.com/rival", ForwardPath: true}},
		{Alias: "x", Workspace: "rival", Domain: "rival.example.com", Fields: links.Fields{URL: "https://example.com/rival"}},
		{Alias: "personal", Fields: links.Fields{URL: "https://example.com/rival-person"}},
	} {
		l, _, err := in.cfg.Links.Create(ctx, admin, d, links.Idempotency{})
		in.cfg.Clicks.Record(&analytics.Visit{Link: must(l, err).ID, At: in.now, UserAgent: []byte(firefox)})
	}
	must(0, in.cfg.Clicks.Flush(ctx))
	in.edit("moved", func(e *links.Edit) { e.Workspace = "acme" })
	in.edit("locked", func(e *links.Edit) { e.Title = "Locked" })
	must(in.accounts.AddUser(ctx, admin, accounts.NewUser{Name: "eve", Role: access.Guest}))
	must(in.accounts.SetMember(ctx, admin, "acme", "eve", access.WorkspaceEditor))
	return in, editorNamed("eve")
}

func (in *installation) edit(code string, edit func(*links.Edit)) {
	change := func(e *links.Edit) error { edit(e); return nil }
	must(in.cfg.Links.Update(context.Background(), admin, links.Ref{Code: code}, links.AnyVersion, change))
}

func (in *installation) stored(domain, code string) store.Link {
	return must(in.store.Link(context.Background(), store.Key{Domain: domain, Code: code}))
}

func (in *installation) exportAs(caller access.Caller, opts ExportOptions) string {
	var b bytes.Buffer
	must(0, in.Export(context.Background(), caller, &b, opts))
	return b.String()
}

// logged returns the audit log's entries of a kind, oldest first.
func (in *installation) logged(kind string) (lines []string) {
	page := must(audit.New(audit.Config{Store: in.store}).List(context.Background(), admin, audit.Filter{Action: kind}))
	for _, e := range slices.Backward(page.Entries) {
		lines = append(lines, fmt.Sprintf("%s %s in %q, %s", e.Actor, e.Action, e.Workspace, e.Detail))
	}
	return lines
}

// framed makes an export of some lines.
func framed(lines ...string) string {
	return `{"type":"export","format":"hop","version":2}` + "\n" + strings.Join(lines, "\n") + "\n" + `{"type":"end"}`
}

func linkLine(code, more string) string {
	return fmt.Sprintf(`{"type":"link","id":"0000000000000061","version":2,"codes":[{"text":%q}],"url":"https://example.com/","state":"active"%s}`,
		code, more)
}

func TestAnAdminsExportCarriesWorkspaces(t *testing.T) {
	from, _ := agency(t)
	// The link stays personal when its domain goes to a workspace.
	from.load("url,code,domain\nhttps://example.com/,early,shared.example.com", 1, 0, 0)
	must(from.cfg.Domains.Edit(t.Context(), admin, "shared.example.com", func(d *domains.DomainSettings) error {
		d.Workspace = "acme"
		return nil
	}))
	file, to := from.export(JSONLines), empty(t)
	rehearsed := must(to.tryImport(file, Options{DryRun: true}))
	if rehearsed.Created != 7 || len(must(to.accounts.Workspaces(t.Context(), admin))) > 0 || len(to.logged("")) > 0 {
		t.Errorf("the dry run: %+v, and it logged %q", rehearsed, to.logged(""))
	}
	if notes := to.load(file, 7, 0, 0).Notes; len(notes) != 1 || !strings.HasSuffix(notes[0], "acme, rival") {
		t.Errorf("the notes are %q", notes)
	}
	to.load(file, 0, 7, 0)
	if diff := cmp.Diff(from.contents(), to.contents()) + cmp.Diff(file, to.export(JSONLines)); diff != "" {
		t.Error(diff)
	}

	// A CSV has no domains, so it goes where those are known.
	sheet := empty(t)
	beforeLinks, _, _ := strings.Cut(file, `{"type":"link"`)
	must(sheet.tryImport(beforeLinks+`{"type":"end"}`, Options{}))
	sheet.load(from.export(CSV), 7, 0, 0)
	if diff := cmp.Diff(from.contents().Links, sheet.contents().Links); diff != "" {
		t.Error(diff)
	}
}

// The fixtures are the format: a change that fails this test needs a new version.
func TestFormatVersion2(t *testing.T) {
	in, lines, sheet := empty(t), fixture("export/v2.jsonl"), fixture("export/v2.csv")
	in.load(lines, 6, 0, 0)
	if diff := cmp.Diff(lines, in.export(JSONLines)) + cmp.Diff(sheet, in.export(CSV)); diff != "" {
		t.Error(diff)
	}
	in = empty(t)
	in.load(sheet, 6, 0, 0)
	if got := in.stored("", "moved").Workspace; got != "acme" {
		t.Errorf("from the CSV, the link is in %q", got)
	}
}

func TestAWorkspacesExportHoldsNothingElse(t *testing.T) {
	in, eve := agency(t)
	for _, format := range []Format{JSONLines, CSV} {
		file := in.exportAs(eve, ExportOptions{Format: format})
		for _, hidden := range []string{"rival", "argon2", `"site"`} {
			if strings.Contains(file, hidden) {
				t.Errorf("an editor's %s holds %q:\n%s", format, hidden, file)
			}
		}
		if admins := in.exportAs(admin, ExportOptions{Format: format, Workspace: "acme"}); strings.Contains(admins, "rival") || !strings.Contains(admins, "argon2") {
			t.Errorf("an admin's %s of acme:\n%s", format, admins)
		}

		to := empty(t)
		to.load(file, 3, 0, 0)
		if site := to.contents().Tallies[store.Site]; site.Clicks != 3 {
			t.Errorf("from %s, the site has %d clicks", format, site.Clicks)
		}
		if l := to.stored("", "locked"); l.State != store.Disabled || l.Workspace != "acme" {
			t.Errorf("from %s, the link without its hash is %+v", format, l)
		}
		to.edit("locked", func(e *links.Edit) { e.Status = store.StatusActive })
		if format == JSONLines {
			must(to.cfg.Links.Revert(t.Context(), admin, links.Ref{Code: "locked"}, links.AnyVersion, 1))
		}
		if hash := to.stored("", "locked").PasswordHash; hash == "" || password.Check(hash, hash) {
			t.Errorf("from %s, the link opens once it is enabled", format)
		}
	}
}

func TestWhoMayTransferInAWorkspace(t *testing.T) {
	in, eve := agency(t)
	viewer := access.Caller{Name: "vic", Role: access.Guest, Workspaces: access.Memberships{"acme": access.WorkspaceViewer}}
	member := access.Caller{Name: "max", Role: access.Member, Workspaces: eve.Workspaces}
	for _, c := range []struct {
		caller    access.Caller
		workspace store.Workspace
		want      fault.Code
	}{
		{eve, "rival", fault.NotFound}, {eve, "nowhere", fault.NotFound}, {admin, "nowhere", fault.NotFound},
		{viewer, "acme", fault.Forbidden}, {member, "", fault.Forbidden},
	} {
		file, opts := strings.NewReader("https://example.com"), Options{Workspace: c.workspace}
		_, importErr := in.Import(t.Context(), c.caller, file, opts)
		_, verifyErr := in.Verify(t.Context(), c.caller, file, opts)
		for _, err := range []error{importErr, verifyErr, in.Export(t.Context(), c.caller, io.Discard, ExportOptions{Format: CSV, Workspace: c.workspace})} {
			if !fault.Is(err, c.want) {
				t.Errorf("%s in %q: got %v, want %s", c.caller.Name, c.workspace, err, c.want)
			}
		}
	}

	// Eve's request was let in just before she left.
	must(0, in.accounts.RemoveMember(t.Context(), admin, "acme", "eve"))
	_, importErr := in.Import(t.Context(), eve, strings.NewReader("https://example.com"), Options{})
	for _, err := range []error{importErr, in.Export(t.Context(), eve, io.Discard, ExportOptions{Format: CSV})} {
		if !fault.Is(err, fault.NotFound) {
			t.Errorf("after leaving: %v", err)
		}
	}
}

func TestAnEditorImportsOnlyWhatAnEditorCouldMake(t *testing.T) {
	in, eve := agency(t)
	before := in.contents()
	const costly = "$argon2id$v=19$m=131072,t=10,p=1$c2FsdHNhbHRzYWx0$aGFzaGhhc2hoYXNoaGFzaGhhc2g"
	file := framed(
		`{"type":"workspace","name":"new"}`, `{"type":"domain","host":"new.example.com"}`,
		linkLine("forged", `,"owner":"boss","workspace":"new","quarantined":true,"clicks":2`),
		`{"type":"revision","link":"0000000000000061","version":1,"codes":[{"text":"forged"}],"state":"active","replacedBy":"boss"}`,
		linkLine("costly", `,"passwordHash":"`+costly+`"`),
		linkLine("on-new", `,"domain":"new.example.com"`), linkLine("on-own", `,"domain":"acme.example.com"`),
		linkLine("on-hidden", `,"domain":"rival.example.com"`),
		// Each of these is refused.
		linkLine("theirs", ""), linkLine("THEIRS", ""), linkLine("theirs/page", ""), linkLine("personal.", ""), linkLine("personal+", ""),
		linkLine("login", ""), linkLine("huge", `,"clicks":9000000000`), linkLine("erased", `,"state":"purged"`),
		`{"type":"site","clicks":1000}`,
	)
	for _, dryRun := range []bool{true, false} {
		report := must(in.Import(t.Context(), eve, strings.NewReader(file), Options{DryRun: dryRun}))
		// A host is repeated from the file, and is treated like one that is not registered.
		told := strings.Replace(fmt.Sprint(report), "new.example.com, rival.example.com go to the default domain", "", 1)
		if report.Created != 5 || report.Refused != 8 || strings.Contains(told, "rival") {
			t.Fatalf("dry run %v: %+v", dryRun, report)
		}
	}

	after := in.contents()
	if diff := cmp.Diff(before.Records, after.Records); diff != "" || len(must(in.accounts.Workspaces(t.Context(), admin))) != 2 {
		t.Errorf("the import added a domain, a past version or a workspace: %s", diff)
	}
	if gained := after.Tallies[store.Site].Clicks - before.Tallies[store.Site].Clicks; gained != 2 {
		t.Errorf("the site gained %d clicks", gained)
	}
	var got []string
	for _, key := range []store.Key{{Code: "forged"}, {Code: "costly"}, {Code: "on-new"}, {Code: "on-hidden"}, {Domain: "acme.example.com", Code: "on-own"}} {
		l := in.stored(key.Domain, key.Code)
		if l.Owner != "eve" || l.Workspace != "acme" || l.Quarantined || l.Version != 1 || l.ID == 0x61 || l.PasswordHash == costly {
			t.Errorf("got %+v", l)
		}
		got = append(got, string(l.Status()))
	}
	if want := []string{"disabled", "disabled", "active", "active", "active"}; !slices.Equal(got, want) {
		t.Errorf("the links are %v, want %v", got, want)
	}
}

func TestAnEditorsImportCountsAgainstTheRateLimits(t *testing.T) {
	in, eve := agency(t)
	var file strings.Builder
	for i := range dailyLinks + 2 {
		fmt.Fprintf(&file, "https://example.com/%d\n", i)
	}
	must(in.Import(t.Context(), eve, strings.NewReader(file.String()), Options{DryRun: true}))
	report := must(in.Import(t.Context(), eve, strings.NewReader(file.String()), Options{}))
	if report.Created != dailyLinks || report.Refused != 2 || !strings.Contains(report.Refusals[0].Reason, "try again") {
		t.Errorf("got %+v", report)
	}
}

func TestAnEditorVerifiesOnlyTheWorkspacesLinks(t *testing.T) {
	in, eve := agency(t)
	in.cfg.Replay = func(_ context.Context, host, path string) (url, obstacle string, err error) {
		return in.stored(host, path).URL, "", nil
	}
	verify := func(code, domain, url string) string {
		file := fmt.Sprintf("code,domain,url\n%s,%s,%s", code, domain, url)
		report := must(in.Verify(t.Context(), eve, strings.NewReader(file), Options{}))
		if report.Reached == 1 {
			return "reached"
		}
		return report.Failures[0].Reason
	}
	if got := verify("own", "acme.example.com", "https://example.com/own"); got != "reached" {
		t.Errorf("the workspace's link: %s", got)
	}
	for _, url := range []string{"https://example.com/rival", "https://example.com/guess"} {
		for _, other := range [][2]string{{"theirs", ""}, {"personal", ""}, {"x", "rival.example.com"}} {
			if got, want := verify(other[0], other[1], url), verify("absent", "", url); got != want {
				t.Errorf("%v: got %q, and for an absent link %q", other, got, want)
			}
		}
	}
}

func TestTransfersAreInTheAuditLog(t *testing.T) {
	in, eve := agency(t)
	must(in.Import(t.Context(), eve, strings.NewReader("url,code\nhttps://example.com/,new\nhttps://example.com/,theirs"), Options{}))
	in.exportAs(eve, ExportOptions{Format: CSV})
	in.export(JSONLines)
	want := []string{
		`eve links.imported in "acme", sheet-csv: 1 created, 0 already present, 1 refused`,
		`eve links.exported in "acme", as csv`, `local links.exported in "", as jsonl`,
	}
	if diff := cmp.Diff(want, in.logged("links")); diff != "" {
		t.Error(diff)
	}

	// Whichever commit fails, no link is left without an entry.
	interruptions(t, dump(30), func(in *installation) {
		if logged := in.logged("links"); len(logged) != 1 {
			t.Errorf("an interrupted import logged %q", logged)
		}
	})
}

// unwritable is a store that refuses every commit.
type unwritable struct {
	store.Store
	cause error
}

func (u unwritable) Commit(context.Context, store.Change) error { return u.cause }

func TestOnlyAnAdminExportsUnrecorded(t *testing.T) {
	in, eve := agency(t)
	for _, cause := range []error{store.ErrDiskFull, store.ErrUnavailable} {
		in.cfg.Store = unwritable{in.store, cause}
		in.export(CSV)
		if err := in.Export(t.Context(), eve, io.Discard, ExportOptions{Format: CSV}); !errors.Is(err, cause) {
			t.Errorf("an editor's export: got %v, want %v", err, cause)
		}
	}
}

func TestATransferEndsWithItsToken(t *testing.T) {
	in, _ := agency(t)
	ctx := t.Context()
	for _, asked := range []accounts.NewToken{{Name: "eves", User: "eve"}, {Name: "robot", Role: access.Admin}} {
		token := must(in.accounts.CreateToken(ctx, admin, asked))
		caller := must(in.accounts.Authenticate(ctx, token.Secret))
		in.exportAs(caller, ExportOptions{Format: CSV})

		// The request was let in just before the token was revoked.
		must(in.accounts.RevokeToken(ctx, admin, token.ID))
		_, importErr := in.Import(ctx, caller, strings.NewReader("https://example.com"), Options{})
		for _, err := range []error{importErr, in.Export(ctx, caller, io.Discard, ExportOptions{Format: CSV})} {
			if !fault.Is(err, fault.Unauthorized) {
				t.Errorf("with the revoked token %s: %v", asked.Name, err)
			}
		}
	}
}

func TestAnAdminsExportEndsWithADemotionToEditor(t *testing.T) {
	in, _ := agency(t)
	ctx := t.Context()
	must(in.accounts.AddUser(ctx, admin, accounts.NewUser{Name: "root", Role: access.Admin}))
	must(in.accounts.SetRole(ctx, admin, "eve", access.Admin))
	token := must(in.accounts.CreateToken(ctx, admin, accounts.NewToken{Name: "eves", User: "eve"}))
	caller := must(in.accounts.Authenticate(ctx, token.Secret))
	options := ExportOptions{Format: CSV, Workspace: "acme"}
	in.exportAs(caller, options)

	// The request was let in just before the demotion.
	must(in.accounts.SetRole(ctx, admin, "eve", access.Member))
	if err := in.Export(ctx, caller, io.Discard, options); !fault.Is(err, fault.Forbidden) {
		t.Errorf("the export with an admin's rights went on: %v", err)
	}
	in.exportAs(must(in.accounts.Authenticate(ctx, token.Secret)), options)
}
