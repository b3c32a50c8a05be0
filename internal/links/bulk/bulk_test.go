package bulk_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/accounts/audit"
	"hop/internal/links"
	"hop/internal/links/bulk"
	"hop/internal/server/servertest"
	"hop/store"
)

func read(as servertest.Client, code string) links.Link {
	return servertest.JSON[links.Link](as.API(http.MethodGet, "/links/"+code, "").Want(http.StatusOK))
}

func TestEachActionAndItsUndo(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, backEnd servertest.Store) {
		hop := backEnd.Start(t)
		hop.API(http.MethodPost, "/workspaces", `{"name": "acme"}`).Want(http.StatusCreated)
		bystander := hop.Create(`{"url": "https://old.example.com/", "tags": ["other"]}`)
		for i, c := range []struct{ prepare, action, want string }{
			{action: `"replace": {"from": "https://old.example.com/", "to": "https://new.example.com/"}`},
			{action: `"patch": {"title": "Spring", "maxClicks": 5}`, want: `"title":"Spring"`},
			{action: `"patch": {"password": "open sesame"}`, want: `"hasPassword":true`},
			{prepare: `{"password": "x"}`, action: `"patch": {"password": null}`, want: `"hasPassword":false`},
			{action: `"patch": {"workspace": "acme"}`, want: `"workspace":"acme"`},
			{prepare: `{"workspace": "acme"}`, action: `"patch": {"workspace": null}`, want: `"workspace":null`},
			{action: `"addTags": ["a", " b "]`, want: `"x","a","b"]`},
			{action: `"removeTags": ["x"]`, want: `"tags":["t7"]`},
			{action: `"disable": true`, want: `"status":"disabled"`},
			{prepare: `{"status": "disabled"}`, action: `"enable": true`, want: `"status":"active"`},
			{prepare: `{"status": "disabled"}`, action: `"delete": true`, want: `"status":"deleted"`},
			{prepare: `{"status": "deleted"}`, action: `"restore": true`, want: `"status":"active"`},
		} {
			code := hop.Create(fmt.Sprintf(`{"url": "https://old.example.com/a", "tags": ["t%d", "x"], "fallbackUrl": "https://old.example.com/b",
				"rules": [{"if": {"countries": ["DE"]}, "url": "https://old.example.com/c"}],
				"variants": [{"name": "a", "weight": 1, "url": "https://old.example.com/d"}]}`, i)).Code
			if c.prepare != "" {
				hop.API(http.MethodPatch, "/links/"+code, c.prepare).Want(http.StatusOK)
			}
			before := read(hop.Client, code)
			body := fmt.Sprintf(`{"filter": {"tag": "t%d", "status": "all"}, %s`, i, c.action)

			preview := servertest.JSON[bulk.Job](hop.API(http.MethodPost, "/bulk", body+`, "dryRun": true}`).Want(http.StatusAccepted))
			wantCounts(t, preview, bulk.Done, 1, 1, 0)
			if read(hop.Client, code).Version != before.Version {
				t.Fatalf("%s: the dry run has changed the link", c.action)
			}

			job := run(t, hop, hop.Client, "/bulk", body+"}")
			wantCounts(t, job, bulk.Done, 1, 1, 0)
			after := hop.API(http.MethodGet, "/links/"+code, "").Body
			if !strings.Contains(after, c.want) || job.Replace != nil && strings.Count(after, "https://new.example.com/") != 4 {
				t.Errorf("%s gives %s", c.action, after)
			}
			if !reflect.DeepEqual(job.Examples[0].Changes, preview.Examples[0].Changes) || strings.Contains(string(job.Patch), "sesame") {
				t.Errorf("%s: the dry run showed %s, and the job %s with %s", c.action, preview.Examples[0].Changes, job.Examples[0].Changes, job.Patch)
			}
			history := must(hop.Links.History(t.Context(), access.Local(), before.Ref(), links.AnyVersion, 1))
			if history[0].By != "admin-token" || history[0].Version != before.Version+1 {
				t.Errorf("%s: the history ends with %+v", c.action, history[0])
			}

			wantCounts(t, run(t, hop, hop.Client, undoPath(job), ""), bulk.Done, 1, 1, 0)
			wantCounts(t, run(t, hop, hop.Client, undoPath(job), ""), bulk.Done, 1, 0, 0)
			undone := read(hop.Client, code)
			undone.Version, undone.UpdatedAt = before.Version, before.UpdatedAt
			if !reflect.DeepEqual(undone, before) {
				t.Errorf("%s: the undo gives\n%s\nwant\n%s", c.action, must(json.Marshal(undone)), must(json.Marshal(before)))
			}
		}
		if read(hop.Client, bystander.Code).Version != 1 {
			t.Error("a link outside the filter was changed")
		}
	})
}

func TestBadRequestsChangeNothing(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	createMany(t, hop, 2)
	var steps []servertest.Step
	for body, has := range map[string]string{
		`{"delete": true}`:                                                 "no condition",
		`{"filter": {}, "delete": true}`:                                   "no condition",
		`{"filter": null, "delete": true}`:                                 "no condition",
		`{"filter": {"all": false}, "delete": true}`:                       "no condition",
		`{"filter": {"status": "all"}, "delete": true}`:                    "no condition",
		`{"filter": {"ids": null}, "delete": true}`:                        "ids must be",
		`{"filter": {"tag": ""}, "delete": true}`:                          "tag is empty",
		`{"filter": {"all": true, "hots": "x"}, "delete": true}`:           "hots",
		`{"filter": {"all": true}, "delete": true, "dryrun": true}`:        "dryrun",
		`{"filter": {"all": true}}`:                                        "say what to do",
		`{"filter": {"all": true}, "delete": false, "addTags": []}`:        "say what to do",
		`{"filter": {"all": true}, "delete": true, "purge": true}`:         "delete and purge",
		`{"filter": {"all": true}, "patch": {}}`:                           "empty",
		`{"filter": {"all": true}, "patch": []}`:                           "must be an object",
		`{"filter": {"all": true}, "patch": {"titel": null}}`:              "titel",
		`{"filter": {"all": true}, "patch": {"alias": "x"}}`:               "belongs to one link",
		`{"filter": {"all": true}, "patch": {"url": "javascript:x"}}`:      "never allowed",
		`{"filter": {"all": true}, "addTags": [" "]}`:                      "may not be empty",
		`{"filter": {"all": true}, "replace": {"from": "", "to": "x:"}}`:   "from must be",
		`{"filter": {"all": true}, "replace": {"from": "https://a.test"}}`: "to must be",
	} {
		steps = append(steps, servertest.Step{Do: "POST /bulk", Body: body, Status: http.StatusBadRequest, Has: has})
	}
	hop.Run(append(steps, []servertest.Step{
		{Do: "POST /bulk?dryRun=true", Body: `{"filter": {"all": true}, "delete": true}`, Status: http.StatusBadRequest, Has: "dryRun"},
		{Do: "POST /bulk", Body: `{"filter": {"all": true}, "purge": true, "expect": 1}`, Status: http.StatusPreconditionFailed, Has: "now 2, not 1"},
		{Do: "GET /bulk", Status: http.StatusOK, Has: `"jobs":[]`},
		{Do: "GET /bulk/%00", Status: http.StatusNotFound},
		{Do: "GET /bulk?cursor=%00", Status: http.StatusBadRequest},
		{Do: "POST /bulk", Body: `{"filter": {"ids": []}, "delete": true}`, Status: http.StatusAccepted, Has: `"status":"done","matched":0`},
		{Do: "GET /links?status=all", Status: http.StatusOK, Has: `"version":1`, Lacks: `"version":2`},
	}...))
}

func TestRefusedLinksAreListedWithTheReason(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, backEnd servertest.Store) {
		hop := backEnd.Start(t)
		createMany(t, hop, 600)
		hop.API(http.MethodPatch, "/links/n0", `{"fallbackUrl": "https://example.com/"}`).Want(http.StatusOK)
		job := run(t, hop, hop.Client, "/bulk", `{"filter": {"tag": "many"}, "patch": {"fallbackWhenBroken": true}}`)
		wantCounts(t, job, bulk.Done, 600, 1, 599)
		seen := map[string]bool{}
		for cursor, more := "", true; more; more = cursor != "" {
			path := "/bulk/" + string(job.ID) + "/failures?cursor=" + cursor
			page := servertest.JSON[bulk.FailurePage](hop.API(http.MethodGet, path, "").Want(http.StatusOK))
			for _, failure := range page.Failures {
				if seen[failure.ShortURL] || !strings.Contains(failure.Detail, "needs a fallbackUrl") {
					t.Fatalf("unexpected or repeated: %+v", failure)
				}
				seen[failure.ShortURL] = true
			}
			cursor = page.Next
		}
		if len(seen) != 599 || len(job.Failures) != 20 {
			t.Errorf("%d failures are listed, and %d are in the job", len(seen), len(job.Failures))
		}
	})
}

func TestLinksOfOneBatchCannotFormALoop(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t, "--base-url", "https://hop.example")
	hop.Create(`{"alias": "a", "url": "https://old.example.com/b"}`)
	hop.Create(`{"alias": "b", "url": "https://old.example.com/a"}`)
	job := run(t, hop, hop.Client, "/bulk", `{"filter": {"all": true}, "replace": {"from": "https://old.example.com/", "to": "https://hop.example/"}}`)
	wantCounts(t, job, bulk.Done, 2, 1, 1)
}

func TestAMembersPurgeIsOneRequestAndOneAuditEntry(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, backEnd servertest.Store) {
		hop := backEnd.Start(t)
		mia := hop.As("mia", access.Member)
		createMany(t, hop, 600)
		run(t, hop, hop.Client, "/bulk", `{"filter": {"tag": "many"}, "patch": {"owner": "mia"}}`)
		others := hop.Create(`{"url": "https://example.com/", "tags": ["many"]}`)
		job := run(t, hop, mia, "/bulk", `{"filter": {"tag": "many"}, "purge": true, "expect": 600}`)
		wantCounts(t, job, bulk.Done, 600, 600, 0)
		mia.Run([]servertest.Step{
			{Do: "POST " + undoPath(job), Status: http.StatusConflict, Has: "cannot be undone"},
			{Do: "/n5", Status: http.StatusGone},
			{Do: "/" + others.Code, Status: http.StatusFound},
			{Do: "POST /links", Body: `{"url": "https://example.com/", "alias": "n5"}`, Status: http.StatusConflict},
		})
		log := servertest.JSON[struct{ Entries []audit.Entry }](hop.API(http.MethodGet, "/audit?action="+string(audit.LinkPurged), "")).Entries
		if len(log) != 1 || log[0].Target != "600 links" || log[0].Actor != "mia" {
			t.Errorf("the audit log has %+v", log)
		}
		if report := must(hop.Store.Check(t.Context())); len(report.Problems) > 0 {
			t.Error(report.Problems)
		}
	})
}

func TestWhoSeesAJob(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t, servertest.Config(t, servertest.NoBurstLimit))
	ctx, admin := t.Context(), access.Local()
	token := func(in accounts.NewToken) servertest.Client {
		in.Name = in.User + string(in.Workspace) + string(in.Scope)
		return hop.With(must(hop.Accounts.CreateToken(ctx, admin, in)).Secret)
	}
	for _, name := range []string{"mia", "max"} {
		must(hop.Accounts.AddUser(ctx, admin, accounts.NewUser{Name: name, Role: access.Member}))
	}
	for _, name := range []store.Workspace{"acme", "beta"} {
		must(hop.Accounts.AddWorkspace(ctx, admin, accounts.NewWorkspace{Name: string(name)}))
		must(hop.Accounts.SetMember(ctx, admin, name, "mia", access.WorkspaceEditor))
	}
	mia := token(accounts.NewToken{User: "mia"})
	mia.Create(`{"url": "https://example.com/", "workspace": "acme"}`)
	job := run(t, hop, mia, "/bulk", `{"filter": {"all": true}, "addTags": ["x"]}`)
	path := "/bulk/" + string(job.ID)
	hidden := []servertest.Step{
		{Do: "GET " + path, Status: http.StatusNotFound}, {Do: "POST " + undoPath(job), Status: http.StatusNotFound},
		{Do: "GET /bulk", Status: http.StatusOK, Lacks: string(job.ID)},
	}
	visible := []servertest.Step{{Do: "GET " + path, Status: http.StatusOK}, {Do: "GET /bulk", Status: http.StatusOK, Has: string(job.ID)}}
	hop.Run(visible)
	mia.Run(append(visible, servertest.Step{Do: "POST /bulk", Body: `{"filter": {"all": true}, "purge": true, "dryRun": true}`,
		Status: http.StatusAccepted, Has: "role manager"}))
	token(accounts.NewToken{User: "mia", Scope: access.ScopeRead}).Run(append(visible,
		servertest.Step{Do: "POST " + undoPath(job), Status: http.StatusForbidden}, servertest.Step{Do: "DELETE " + path, Status: http.StatusForbidden}))
	token(accounts.NewToken{User: "max"}).Run(hidden)
	token(accounts.NewToken{User: "mia", Workspace: "beta"}).Run(hidden)

	must(0, hop.Accounts.RemoveMember(ctx, admin, "acme", "mia"))
	mia.Run(hidden)
	hop.Advance(bulk.Lifetime + time.Second)
	hop.Run(hidden)
}

func TestJobsArePagedNewestFirst(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	mia := hop.As("mia", access.Member)
	for i := range 3 {
		hop.Advance(time.Second)
		run(t, hop, mia, "/bulk", fmt.Sprintf(`{"filter": {"all": true}, "addTags": ["%d"]}`, i))
	}
	for _, as := range []servertest.Client{mia, hop.Client} {
		var got string
		for cursor, more := "", true; more; more = cursor != "" {
			page := servertest.JSON[bulk.Page](as.API(http.MethodGet, "/bulk?limit=2&cursor="+cursor, ""))
			for _, job := range page.Jobs {
				got += job.AddTags[0]
			}
			cursor = page.Next
		}
		if got != "210" {
			t.Errorf("the jobs come as %q", got)
		}
	}
}

func TestErasureLeavesNoNameInAJob(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	mia := hop.As("miranda", access.Member)
	mia.Create(`{"url": "https://example.com/"}`)
	run(t, hop, mia, "/bulk", `{"filter": {"owner": "miranda"}, "addTags": ["x"]}`)
	run(t, hop, hop.Client, "/bulk", `{"filter": {"all": true}, "patch": {"owner": "miranda"}}`)
	hop.API(http.MethodDelete, "/users/miranda?erase=true", "")
	jobs := must(hop.Store.Records(t.Context(), store.RecordRange{Kind: "bulk-job"}))
	for _, job := range jobs {
		if strings.Contains(string(job.Value), "miranda") {
			t.Errorf("the name is still in %s", job.Value)
		}
	}
	if len(jobs) != 2 {
		t.Errorf("%d jobs are left", len(jobs))
	}
}

func TestAnEmptyDomainOrWorkspaceIsNoFilter(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	createMany(t, hop, 2)
	hop.Run([]servertest.Step{
		{Do: "POST /bulk", Body: `{"filter": {"domain": ""}, "purge": true}`, Status: 400},
		{Do: "POST /bulk", Body: `{"filter": {"workspace": "", "domain": ""}, "purge": true}`, Status: 400},
		{Do: "POST /bulk", Body: `{"filter": {"domain": "", "all": true}, "purge": true, "dryRun": true}`, Status: 202, Has: `"matched":2`},
	})
}
