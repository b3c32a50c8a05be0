package links_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/links/destination"
	"hop/internal/platform/fault"
	"hop/internal/server/servertest"
	"hop/store"
)

const base = "https://example.com/go"

// hops counts the links that a visitor of url passes, up to one too many.
func hops(t *rapid.T, s *servertest.Hop, url string) (n int) {
	for ; n <= 3; n++ {
		domain, path, own := s.Domains.Own(url)
		if !own {
			break
		}
		match, err := s.Links.Find(t.Context(), domain, path)
		if err != nil {
			t.Fatal(err)
		}
		if match.Link == nil || match.Link.State >= store.Deleted {
			break
		}
		url = string(destination.AppendForwarded(nil, match.Link.URL, match.Rest, ""))
	}
	return n
}

func TestNoOrderOfChangesMakesALongChain(t *testing.T) {
	t.Parallel()
	s, admin, round := servertest.Start(t, "--base-url", base), access.Local(), 0
	rapid.Check(t, func(t *rapid.T) {
		round++
		pick := func(values ...string) string { return rapid.SampledFrom(values).Draw(t, "choice") }
		named := func(code string) string { return strings.ReplaceAll(code, "_", fmt.Sprint(round)) }
		var codes []string
		for range 12 {
			code := named(pick("a_", "b_", "c_", "d_", "a_/b_", "c_/b_"))
			fields := links.Fields{ForwardPath: rapid.Bool().Draw(t, "forwardPath"), URL: named(pick(
				base+"/a_?x", base+"/B_", base+"/c_.", base+"/%64_", base+"/a_/b_", base+"/c_/b_", base+"/d_/a_", base+"/", "https://example.org/"))}
			var err error
			switch ref := (links.Ref{Code: code}); {
			case !slices.Contains(codes, code):
				_, _, err = s.Links.Create(t.Context(), admin, links.Draft{Fields: fields, Alias: code}, links.Idempotency{})
				if err == nil {
					codes = append(codes, code)
				}
			case rapid.Bool().Draw(t, "edit"):
				_, err = s.Links.Update(t.Context(), admin, ref, links.AnyVersion, func(e *links.Edit) error { e.Fields = fields; return nil })
			default:
				_, err = s.Links.SetStatus(t.Context(), admin, ref, links.AnyVersion, store.Status(pick("deleted", "active")))
			}
			if err != nil && !fault.Is(err, fault.Loop) {
				t.Fatal(err)
			}
			for _, code := range codes {
				if hops(t, s, base+"/"+code) > 3 {
					t.Fatalf("%s starts a chain of more than three links", code)
				}
			}
		}
	})
}

func TestBacklinksGoWithTheirDestination(t *testing.T) {
	t.Parallel()
	h := servertest.Start(t, "--base-url", base)
	for _, c := range []struct {
		step      servertest.Step
		backlinks int
	}{
		{servertest.Step{Do: "POST /links", Body: `{"alias":"plain","url":"https://example.org/a"}`, Status: 201}, 0},
		{servertest.Step{Do: "POST /links", Body: `{"alias":"own","url":"` + base + `/a/b/A"}`, Status: 201}, 2},
		{servertest.Step{Do: "PATCH /links/own", Body: `{"url":"` + base + `/b"}`, Status: 200}, 1},
		{servertest.Step{Do: "DELETE /links/own", Status: 204}, 0},
		{servertest.Step{Do: "PATCH /links/own", Body: `{"status":"active"}`, Status: 200}, 1},
		{servertest.Step{Do: "DELETE /links/own?purge=true", Status: 204}, 0},
		{servertest.Step{Do: "POST /import", Body: "alias,url\nimported," + base + "/plain\n", Status: 200}, 1},
	} {
		h.Run([]servertest.Step{c.step})
		records, err := h.Store.Records(t.Context(), store.RecordRange{Kind: "mention"})
		if err != nil || len(records) != c.backlinks {
			t.Fatalf("after %s there are %d backlinks, want %d; %v", c.step.Do, len(records), c.backlinks, err)
		}
		// The key is stored: the start of the SHA-256 of the word, and a link's id.
		if c.step.Do == "POST /import" && !strings.HasPrefix(records[0].Key, "a116c9ed46d6207734a43317d30fd88f/") {
			t.Errorf("the key is %s", records[0].Key)
		}
	}
}

func TestOnlyALinkThatLeadsOnIsRefusedForAllBehindIt(t *testing.T) {
	t.Parallel()
	h := servertest.Start(t, "--base-url", base)
	draft := `{"url":"` + base + `/popular"}`
	h.API("POST", "/batch", `{"links":[`+strings.Repeat(draft+",", links.MaxBatch-1)+draft+`]}`).Want(200)
	h.Create(draft)
	h.Run([]servertest.Step{
		{Do: "POST /links", Body: `{"alias":"popular","url":"` + base + `/other"}`, Status: 400, Has: "over 1000"},
		{Do: "POST /links", Body: `{"alias":"popular","url":"https://example.org/"}`, Status: 201},
	})
}
