package links

import (
	"testing"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

// imported is an ImportResult whose error is nil if there is none.
type imported struct {
	ImportResult
	err error
}

func importOne(t *testing.T, s *Service, caller access.Caller, l store.Link) imported {
	result := imported{ImportResult: must(s.Import(t.Context(), caller, []Imported{{Link: l}}, false))[0]}
	if result.Err != nil {
		result.err = result.Err
	}
	return result
}

func coded(code, url string) store.Link {
	return store.Link{URL: url, Codes: []store.Code{{Text: code, Alias: true}}}
}

func TestAnEditorImportsOnlyIntoTheirWorkspace(t *testing.T) {
	withWorkspaces(t, func(t *testing.T, s *Service) {
		const url = "https://example.org/"
		giveBrand(t, s, "globex")
		create(t, s, gil, draft("", "theirs", true))

		own := coded("ours", url)
		own.Owner = "ada"
		for _, want := range []Outcome{Created, Present} {
			got := importOne(t, s, gus, own)
			if got.Outcome != want || access.Link(&got.Link) != (access.Target{Owner: "gus", Workspace: "acme"}) {
				t.Errorf("got %+v, want the outcome %d", got, want)
			}
		}
		if got := importOne(t, s, gus, store.Link{URL: url}); got.Outcome != Present || got.Link.Workspace != "acme" {
			t.Errorf("a link without a code is taken for %+v", got)
		}

		for what, row := range map[string]struct {
			link    store.Link
			refusal fault.Code
		}{
			"another workspace":              {store.Link{URL: url, Workspace: "globex"}, fault.NotFound},
			"another's domain":               {store.Link{URL: url, Domain: brand}, fault.Invalid},
			"another's code":                 {coded("theirs", "https://example.net/"), fault.AliasTaken},
			"another's code and URL":         {coded("theirs", url), fault.AliasTaken},
			"another's code in other case":   {coded("Theirs", url), fault.AliasTaken},
			"a path that another's link has": {coded("theirs/a", url), fault.InvalidAlias},
			"a reserved word":                {coded("login", url), fault.InvalidAlias},
		} {
			got := importOne(t, s, gus, row.link)
			wantRefusal(t, what, got.err, row.refusal, url)
			if got.Outcome != Refused {
				t.Errorf("%s has the outcome %d", what, got.Outcome)
			}
		}
		wantRefusal(t, "a personal link", importOne(t, s, eve, coded("mine", url)).err, fault.Forbidden)
	})
}

func TestAnAdminsImportOnAWorkspacesDomain(t *testing.T) {
	withWorkspaces(t, func(t *testing.T, s *Service) {
		giveBrand(t, s, "acme")
		rows := []Imported{
			{Link: store.Link{URL: "https://example.org/new", Domain: brand}},
			{Link: store.Link{URL: "https://example.org/kept", Domain: brand}, KeepHolder: true},
			{Link: store.Link{URL: "https://example.org/other", Domain: brand, Workspace: "globex"}},
		}
		got := must(s.Import(t.Context(), admin, rows, false))
		if got[0].Link.Workspace != "acme" || got[1].Outcome != Created || got[1].Link.Workspace != "" || got[2].Outcome != Refused {
			t.Errorf("the results are %+v", got)
		}
	})
}
