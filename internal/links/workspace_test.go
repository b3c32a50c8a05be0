package links

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/accounts/audit"
	"hop/internal/links/health"
	"hop/internal/platform/fault"
	"hop/store"
)

func TestWhereANewLinkLands(t *testing.T) {
	withWorkspaces(t, func(t *testing.T, s *Service) {
		giveBrand(t, s, "acme")
		confined := eve
		confined.Confined = "acme"
		inBoth := in("gwen", access.Guest, mia.Workspaces)
		for _, row := range []struct {
			caller       access.Caller
			named, lands store.Workspace
			domain       string
			refusal      fault.Code
		}{
			{caller: eve},
			{caller: eve, named: "acme", lands: "acme"},
			{caller: eve, domain: brand, lands: "acme"},
			{caller: admin, domain: brand, lands: "acme"},
			{caller: gus, lands: "acme"},
			{caller: confined, lands: "acme"},
			{caller: inBoth, domain: brand, lands: "acme"},
			{caller: inBoth, refusal: fault.Forbidden},
			{caller: mia, named: "globex", domain: brand, refusal: fault.Invalid},
			{caller: eve, named: "globex", refusal: fault.NotFound},
			{caller: admin, named: "initech", refusal: fault.NotFound},
			{caller: ada, domain: brand, refusal: fault.Invalid},
			{caller: val, named: "acme", refusal: fault.Forbidden},
		} {
			d := draftIn(row.named, row.domain, "")
			d.Confirm = true // an option, which a guest may set only by the role in the workspace
			link, _, err := s.Create(t.Context(), row.caller, d, Idempotency{})
			what := fmt.Sprintf("%s's create in %q on %q", row.caller.Name, row.named, row.domain)
			if row.refusal != "" {
				wantRefusal(t, what, err, row.refusal)
			} else if err != nil || link.Workspace != row.lands {
				t.Errorf("%s landed in %q, want %q; %v", what, link.Workspace, row.lands, err)
			}
		}
	})
}

func TestALinkBelongsToItsWorkspace(t *testing.T) {
	withWorkspaces(t, func(t *testing.T, s *Service) {
		ctx := t.Context()
		for _, made := range []struct {
			by        access.Caller
			workspace store.Workspace
			alias     string
		}{{eve, "", "own"}, {eve, "acme", "eves"}, {gus, "acme", "guss"}, {gil, "globex", "gils"}} {
			d := draftIn(made.workspace, "", made.alias)
			d.Tags = []string{made.alias}
			create(t, s, made.by, d)
		}
		wantCodes(t, s, eve, Filter{}, "own eves guss")
		wantCodes(t, s, eve, Filter{Selection: Selection{Personal: true}}, "own")
		wantCodes(t, s, eve, Filter{Selection: Selection{Workspace: "acme"}}, "eves guss")
		wantCodes(t, s, eve, Filter{Selection: Selection{Owner: "gil"}}, "")
		wantCodes(t, s, eve, Filter{Selection: Selection{Tag: "gils"}}, "")
		wantCodes(t, s, gus, Filter{Selection: Selection{Personal: true}}, "")
		wantCodes(t, s, admin, Filter{Selection: Selection{Personal: true, Owner: "eve"}}, "own")
		wantCodes(t, s, admin, Filter{Selection: Selection{Workspace: "globex"}}, "gils")
		wantRefusal(t, "listing another workspace", errOf(s.List(ctx, eve, Filter{Selection: Selection{Workspace: "globex"}})), fault.NotFound)
		wantRefusal(t, "listing no workspace", errOf(s.List(ctx, admin, Filter{Selection: Selection{Workspace: "initech"}})), fault.NotFound)
		wantRefusal(t, "listing another's personal links", errOf(s.List(ctx, eve, Filter{Selection: Selection{Personal: true, Owner: "mia"}})), fault.Forbidden)
		if got := fmt.Sprint(must(s.Tags(ctx, eve, Within{Workspace: "acme"}))); got != "[{eves 1} {guss 1}]" {
			t.Errorf("acme's tags are %s", got)
		}

		disable := func(caller access.Caller) error {
			return errOf(s.SetStatus(ctx, caller, Ref{Code: "eves"}, AnyVersion, store.StatusDisabled))
		}
		left := in("eve", access.Member, nil)
		wantCodes(t, s, left, Filter{}, "own")
		wantRefusal(t, "an edit by its maker, who has left", disable(left), fault.NotFound, "acme")
		wantRefusal(t, "a viewer's edit", disable(val), fault.Forbidden)
		if err := disable(gus); err != nil {
			t.Errorf("a colleague's edit gave %v", err)
		}
	})
}

func TestAListByHealthKeepsToTheCallersLinks(t *testing.T) {
	withWorkspaces(t, func(t *testing.T, s *Service) {
		for _, caller := range []access.Caller{gus, gil} {
			link := create(t, s, caller, draftIn("", "", string(caller.Name)))
			markBroken(t, s, must(s.store.LinkByID(t.Context(), link.ID)))
		}
		wantCodes(t, s, admin, Filter{Selection: Selection{Health: health.Broken}}, "gus gil")
		wantCodes(t, s, val, Filter{Selection: Selection{Health: health.Broken}}, "gus")
		wantCodes(t, s, mia, Filter{Selection: Selection{Health: health.Broken, Workspace: "globex"}}, "gil")
	})
}

func TestRemovingAUserLeavesTheirWorkspaceLinks(t *testing.T) {
	withWorkspaces(t, func(t *testing.T, s *Service) {
		ctx := t.Context()
		must(s.accounts.AddUser(ctx, admin, accounts.NewUser{Name: "eve"}))
		link := create(t, s, eve, draftIn("acme", "", "kept"))
		if err := s.accounts.RemoveUser(ctx, admin, "eve"); err != nil {
			t.Fatal(err)
		}
		if got := must(s.Get(ctx, gus, link.Ref())); got.Status != store.StatusActive || got.Version != 1 {
			t.Errorf("the link is now %+v", got)
		}
		// A later account of that name must not find the link among its own.
		if moved := must(tryMove(t, s, admin, link, "")); moved.Owner != admin.Name {
			t.Errorf("made personal, the link belongs to %s", moved.Owner)
		}
	})
}

func TestWhoMayMoveALink(t *testing.T) {
	withWorkspaces(t, func(t *testing.T, s *Service) {
		must(s.accounts.AddUser(t.Context(), admin, accounts.NewUser{Name: "eve"}))
		for _, row := range []struct {
			by       access.Caller
			from, to store.Workspace
			owner    store.Owner
			refusal  fault.Code
		}{
			{by: eve, to: "acme"},
			{by: mia, from: "acme", to: "globex"},
			{by: mia, from: "acme", owner: "mia"},
			{by: admin, from: "acme"},
			{by: eve, to: "globex", refusal: fault.NotFound},
			{by: admin, to: "initech", refusal: fault.NotFound},
			{by: eve, from: "acme", refusal: fault.Forbidden},
			{by: mia, from: "globex", to: "acme", refusal: fault.Forbidden},
			{by: gil, from: "globex", refusal: fault.Forbidden},
			{by: gil, from: "globex", to: "acme", refusal: fault.NotFound},
		} {
			link := create(t, s, in("eve", access.Member, mia.Workspaces), draftIn(row.from, "", ""))
			what := fmt.Sprintf("%s's move from %q to %q", row.by.Name, row.from, row.to)
			_, err := tryMove(t, s, row.by, link, row.to)
			want := access.Target{Owner: cmp.Or(row.owner, "eve"), Workspace: row.to}
			if row.refusal != "" {
				wantRefusal(t, what, err, row.refusal)
				want.Workspace = row.from
			}
			if got := must(s.GetByID(t.Context(), admin, link.ID)); got.Target() != want {
				t.Errorf("after %s the link is with %v, want %v; %v", what, got.Target(), want, err)
			}
		}
	})
}

func TestAMovedLinkKeepsItsPastAndNamesNoOtherWorkspace(t *testing.T) {
	withWorkspaces(t, func(t *testing.T, s *Service) {
		ctx := t.Context()
		link := create(t, s, eve, draftIn("acme", "", "a"))
		if err := s.store.Commit(ctx, store.Change{Tallies: []store.Tally{{Link: link.ID, Clicks: 7}}}); err != nil {
			t.Fatal(err)
		}
		if moved := must(tryMove(t, s, mia, link, "globex")); moved.Clicks != 7 {
			t.Errorf("the moved link has %d clicks", moved.Clicks)
		}
		wantCodes(t, s, eve, Filter{}, "")
		wantAudit(t, s, audit.LinkMoved,
			"mia https://example.com/a globex into this workspace", "mia https://example.com/a acme out of this workspace")

		moves := func(reader access.Caller, from uint64) string {
			var found []string
			for _, entry := range must(s.History(ctx, reader, link.Ref(), from, 10)) {
				for _, change := range entry.Changes {
					if change.Field == "workspace" {
						found = append(found, fmt.Sprintf("%s>%s", change.From, change.To))
					}
				}
			}
			return strings.Join(found, " ")
		}
		for _, row := range [][2]string{
			{moves(mia, AnyVersion), `"acme">"globex" null>"acme"`},
			{moves(gil, AnyVersion), `"(another workspace)">"globex" null>"(another workspace)"`},
			{moves(gil, 1), `null>"(another workspace)"`},
		} {
			if row[0] != row[1] {
				t.Errorf("the history has the moves %s, want %s", row[0], row[1])
			}
		}
		for _, caller := range []access.Caller{gil, admin} {
			if reverted := must(s.Revert(ctx, caller, link.Ref(), AnyVersion, 1)); reverted.Workspace != "globex" {
				t.Errorf("%s's revert moved the link to %q", caller.Name, reverted.Workspace)
			}
		}
	})
}

func TestAPurgeInAWorkspace(t *testing.T) {
	withWorkspaces(t, func(t *testing.T, s *Service) {
		ctx := t.Context()
		link := create(t, s, eve, draftIn("acme", "", "a"))
		wantRefusal(t, "its maker's purge", s.Purge(ctx, eve, link.Ref(), AnyVersion), fault.Forbidden)
		if err := s.Purge(ctx, mia, link.Ref(), AnyVersion); err != nil {
			t.Fatal(err)
		}
		wantAudit(t, s, audit.LinkPurged, "mia https://example.com/a acme")
		if tombstone := must(s.store.LinkByID(ctx, link.ID)); tombstone.Workspace != "acme" {
			t.Errorf("the tombstone is in %q", tombstone.Workspace)
		}
		left := in("eve", access.Member, nil)
		wantRefusal(t, "reading it after leaving", errOf(s.Get(ctx, left, link.Ref())), fault.NotFound, "purged")
		wantRefusal(t, "an outsider's alias", tryCreate(t, s, gil, draftIn("", "", "a")), fault.AliasTaken, "purged")
	})
}

func TestAnotherWorkspacesDomainLooksUnknown(t *testing.T) {
	withWorkspaces(t, func(t *testing.T, s *Service) {
		ctx := t.Context()
		giveBrand(t, s, "acme")
		create(t, s, eve, draftIn("", brand, "a"))
		create(t, s, ada, draftIn("", "", "b"))
		answers := func(host string) string {
			page, err := s.List(ctx, ada, Filter{Selection: Selection{Text: "https://" + host + "/b"}})
			return strings.ReplaceAll(fmt.Sprintln(
				len(page.Links), err,
				tryCreate(t, s, ada, draftIn("", host, "")),
				errOf(s.Get(ctx, ada, Ref{Domain: host, Code: "a"})),
				errOf(s.Get(ctx, ada, Ref{Code: "https://" + host + "/a"})),
				errOf(s.List(ctx, ada, Filter{Selection: Selection{Domain: &host}})),
			), host, "HOST")
		}
		if hidden, unknown := answers(brand), answers("unknown.example.org"); hidden != unknown {
			t.Errorf("an outsider is told\n%sand of an unknown domain\n%s", hidden, unknown)
		}
	})
}

func TestLinksStayWhenTheirDomainIsGivenAway(t *testing.T) {
	withWorkspaces(t, func(t *testing.T, s *Service) {
		ctx := t.Context()
		link := create(t, s, gil, draftIn("", brand, "old"))
		giveBrand(t, s, "acme")
		wantCodes(t, s, mia, Filter{Selection: Selection{Workspace: "acme"}}, "")
		wantCodes(t, s, gil, Filter{Selection: Selection{Domain: new(brand)}}, "old")
		for _, ref := range []Ref{link.Ref(), {Code: link.ShortURL}} {
			must(s.SetStatus(ctx, gil, ref, AnyVersion, store.StatusDeleted))
			must(s.Revert(ctx, gil, ref, AnyVersion, 1))
		}
		wantRefusal(t, "a further code", errOf(s.AddCode(ctx, gil, link.Ref(), "new")), fault.Forbidden, "acme")
		forwardPath := func(e *Edit) error { e.ForwardPath = true; return nil }
		wantRefusal(t, "further paths", errOf(s.Update(ctx, gil, link.Ref(), AnyVersion, forwardPath)), fault.Forbidden, "acme")
		wantRefusal(t, "a further link", tryCreate(t, s, gil, draftIn("", brand, "new")), fault.Invalid, "acme")
		wantRefusal(t, "a move elsewhere", errOf(tryMove(t, s, in("gil", access.Member, gil.Workspaces), link, "")), fault.Invalid, "acme")

		must(tryMove(t, s, admin, link, "acme"))
		must(s.AddCode(ctx, eve, link.Ref(), "new"))
		wantRefusal(t, "a move off the domain's workspace", errOf(tryMove(t, s, admin, link, "globex")), fault.Invalid)
	})
}

func TestReuseAndReplayKeepToAWorkspace(t *testing.T) {
	withWorkspaces(t, func(t *testing.T, s *Service) {
		ctx := t.Context()
		var drafts []Draft
		for _, workspace := range []store.Workspace{"", "acme", "globex"} {
			drafts = append(drafts, Draft{Fields: plainFields(), Workspace: workspace, Reuse: true})
		}
		for _, wantReused := range []bool{false, true} {
			for i, r := range must(s.CreateAll(ctx, mia, drafts, Idempotency{})) {
				if r.Reused != wantReused || r.Link.Workspace != drafts[i].Workspace {
					t.Errorf("asked for %q, got %+v, reused: %t", drafts[i].Workspace, r.Link, r.Reused)
				}
			}
		}

		repeat := func(caller access.Caller, workspace store.Workspace) (Link, error) {
			link, _, err := s.Create(ctx, caller, draftIn(workspace, "", ""), Idempotency{Key: "k", Request: "r"})
			return link, err
		}
		first := must(repeat(eve, "acme"))
		if again := must(repeat(eve, "acme")); again.ID != first.ID || again.Workspace != "acme" {
			t.Errorf("a repeat gave %+v", again)
		}
		wantRefusal(t, "a repeat after leaving", errOf(repeat(in("eve", access.Member, nil), "acme")), fault.NotFound)
		confined := in("eve", access.Member, gil.Workspaces)
		confined.Confined = "globex"
		if other := must(repeat(confined, "")); other.Workspace != "globex" {
			t.Errorf("a token of another workspace got %+v", other)
		}
		must(tryMove(t, s, mia, first, "globex"))
		wantRefusal(t, "a repeat after a move", errOf(repeat(eve, "acme")), fault.NotFound)
	})
}

func TestVisitorsBelongToAWorkspace(t *testing.T) {
	withWorkspaces(t, func(t *testing.T, s *Service) {
		giveBrand(t, s, "acme")
		docs := draft("", "docs", true)
		docs.Workspace = "acme"
		create(t, s, mia, docs)
		create(t, s, gus, draftIn("acme", "", "docs/colleague"))
		wantRefusal(t, "its maker's link elsewhere", tryCreate(t, s, mia, draftIn("globex", "", "docs/a")), fault.InvalidAlias, "acme")

		create(t, s, gus, draft(brand, "shop", true))
		wantRefusal(t, "a code that acme's domain falls back to",
			tryCreate(t, s, gil, draftIn("", "", "shop/a")), fault.AliasTaken, brand, "acme", "gus")
	})
}

func TestALoopNamesNoLinkOfAnotherWorkspace(t *testing.T) {
	withWorkspaces(t, func(t *testing.T, s *Service) {
		giveBrand(t, s, "acme")
		// Only stored links can loop among themselves, as after a change of the base URL.
		looping := store.Link{
			ID: 1, Version: 1, Workspace: "acme", Owner: "eve", Domain: brand, URL: "https://" + brand + "/secret",
			Codes: []store.Code{{Text: "secret", Alias: true}, {Text: "public", Alias: true}},
		}
		if err := s.store.Commit(t.Context(), store.Change{Creates: []store.Link{looping}}); err != nil {
			t.Fatal(err)
		}
		d := Draft{Fields: Fields{URL: "https://" + brand + "/public"}}
		wantRefusal(t, "an outsider's link into the loop", tryCreate(t, s, gil, d), fault.Loop, "secret")
		if err := tryCreate(t, s, gus, d); !strings.Contains(fmt.Sprint(err), "/secret") {
			t.Errorf("a member is told only %v", err)
		}
	})
}

func TestNothingEntersAWorkspaceThatIsBeingRemoved(t *testing.T) {
	withWorkspaces(t, func(t *testing.T, s *Service) {
		ctx := t.Context()
		personal := create(t, s, eve, draftIn("", "", ""))
		slow := &interrupted{Store: s.store}
		s.store = slow
		for what, enter := range map[string]func() error{
			"a create": func() error { return tryCreate(t, s, eve, draftIn("acme", "", "")) },
			"a move":   func() error { return errOf(tryMove(t, s, eve, personal, "acme")) },
			"an import": func() error {
				return importOne(t, s, eve, store.Link{URL: "https://example.org/", Workspace: "acme"}).err
			},
		} {
			slow.before = func() {
				if err := s.accounts.RemoveWorkspace(ctx, admin, "acme"); err != nil {
					t.Errorf("a removal during %s gave %v", what, err)
				}
			}
			wantRefusal(t, what, enter(), fault.NotFound)
			addWorkspaces(t, s, "acme")
		}

		// Now the link arrives after the removal has looked for links.
		s.accounts.AddRemovalCheck(func(context.Context, store.Workspace) (string, error) {
			return "", tryCreate(t, s, eve, draftIn("acme", "", "late"))
		})
		wantRefusal(t, "the removal", s.accounts.RemoveWorkspace(ctx, admin, "acme"), fault.Conflict)
		wantCodes(t, s, admin, Filter{Selection: Selection{Workspace: "acme"}}, "late")
	})
}
