package links

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"hop/internal/access"
	"hop/internal/domains"
	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
	"hop/store"
)

func TestShadowing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ada, bob Draft
		refusal  fault.Code
		// path is visited on the brand, and must still lead to ada's link.
		path string
	}{
		"a shorter forwarding link": {draft("", "docs/guide", false), draft(brand, "docs", true), "", "Docs/guide."},
		"above a forwarding link":   {draft("", "docs/guide", true), draft(brand, "docs", true), "", "docs/guide/x"},
		"under the brand's link":    {draft(brand, "docs", true), draft("", "docs/guide", false), fault.AliasTaken, "docs/guide"},
		"under the default's link":  {draft("", "docs", true), draft(brand, "DOCS/guide", false), fault.AliasTaken, "docs/guide"},
		"the brand's code":          {draft(brand, "Docs", false), draft("", "docs", true), "", "docs"},
		"with a selector":           {draft(brand, "yo♥", false), draft(brand, "yo♥\ufe0f", false), fault.AliasTaken, "yo♥\ufe0f"},
		"without a selector":        {draft("", "yo♥\ufe0f", false), draft("", "yo♥", false), fault.AliasTaken, "yo♥"},
	} {
		s := newService(t, pebbletest.New(t))
		hers := create(t, s, ada, c.ada)
		_, _, err := s.Create(t.Context(), bob, c.bob, Idempotency{})
		if c.refusal == "" && err != nil || c.refusal != "" && !fault.Is(err, c.refusal) {
			t.Errorf("%s: bob got %v, want %q", name, err, c.refusal)
		}
		match := must(s.Find(t.Context(), s.domains.ForHost([]byte(brand)), domains.EscapeCode(c.path)))
		if match.Link == nil || match.Link.ID != hers.ID {
			t.Errorf("%s: %s leads to %+v", name, c.path, match.Link)
		}
	}
}

func TestNoAliasShadowsAGeneratedCode(t *testing.T) {
	t.Parallel()
	s := newService(t, pebbletest.New(t))
	generated := store.Link{ID: 1, Version: 1, Owner: ada.Name, Codes: []store.Code{{Text: "Ab3xYz9"}}}
	generated.ForwardPath = true
	if err := s.store.Commit(t.Context(), store.Change{Creates: []store.Link{generated}}); err != nil {
		t.Fatal(err)
	}
	create(t, s, bob, draft("", "ab3xyz9/x", false))
	create(t, s, bob, draft(brand, "ab3xyz9", true))
	for _, path := range []string{"Ab3xYz9", "Ab3xYz9.", "Ab3xYz9/x", "Ab3xYz9/y"} {
		for _, host := range []string{"", brand} {
			if match := must(s.Find(t.Context(), s.domains.ForHost([]byte(host)), path)); match.Link.ID != generated.ID {
				t.Errorf("%s/%s leads to %v", host, path, match.Link.Codes)
			}
		}
	}
}

// Whatever two members do, a path that led to one of them never starts to lead to
// the other. Turning on a fallback moves only visitors who name a longer code.
func TestNoMemberTakesAnothersVisitors(t *testing.T) {
	t.Parallel()
	s, round := newService(t, pebbletest.New(t)), 0
	aliases := []string{"a", "A", "a/b", "A/b", "a/B/c", "a♥", "a♥\ufe0f", "a‼", "A‼", "a♥/b"}
	var paths []string
	for _, alias := range aliases {
		paths = append(paths, alias, strings.ToUpper(alias)+".", alias+"/x")
	}
	setFallback := func(on bool) {
		must(s.domains.Edit(t.Context(), admin, brand, func(d *domains.DomainSettings) error {
			d.Fallback = on
			return nil
		}))
	}
	rapid.Check(t, func(t *rapid.T) {
		round++
		prefix := fmt.Sprint(round, "-")
		visitAll := func() map[store.Key]Match {
			matches := map[store.Key]Match{}
			for _, host := range []string{"", brand} {
				for _, path := range paths {
					domain := s.domains.ForHost([]byte(host))
					matches[store.Key{Domain: host, Code: path}] = must(s.Find(t.Context(), domain, domains.EscapeCode(prefix+path)))
				}
			}
			return matches
		}
		fallbackFrom := rapid.IntRange(0, 3).Draw(t, "the step that turns on the fallback")
		setFallback(false)
		var made []Link
		before := visitAll()
		for step := range 8 {
			alias := prefix + rapid.SampledFrom(aliases).Draw(t, "alias")
			forward := rapid.Bool().Draw(t, "forwardPath")
			var err error
			switch {
			case step == fallbackFrom:
				setFallback(true)
			case len(made) == 0 || rapid.Bool().Draw(t, "create"):
				member := rapid.SampledFrom([]access.Caller{ada, bob}).Draw(t, "member")
				host := rapid.SampledFrom([]string{"", brand}).Draw(t, "domain")
				var link Link
				link, _, err = s.Create(t.Context(), member, draft(host, alias, forward), Idempotency{})
				if err == nil {
					made = append(made, link)
				}
			default:
				link := made[rapid.IntRange(0, len(made)-1).Draw(t, "link")]
				owner := access.Caller{Name: link.Owner, Role: access.Member}
				_, err = s.Update(t.Context(), owner, link.Ref(), AnyVersion, func(e *Edit) error {
					if forward {
						e.ForwardPath = true
					} else {
						e.Alias = alias
					}
					return nil
				})
			}
			if fault.Is(err, fault.Internal) {
				t.Fatal(err)
			}
			after := visitAll()
			for key, was := range before {
				is := after[key]
				if was.Link == nil || !differentHolders(was.Link, is.Link) {
					continue
				}
				// The domain's own link keeps each path that is exactly one of its codes.
				if step != fallbackFrom || was.Link.HasCode(prefix+key.Code) || len(is.Rest) > len(was.Rest) {
					t.Fatalf("%v led to %s's %v, and now to %s's %v", key, was.Link.Owner, was.Link.Codes, is.Link.Owner, is.Link.Codes)
				}
			}
			before = after
		}
	})
}
