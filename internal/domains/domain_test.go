package domains_test

import (
	"testing"

	"hop/internal/access"
	"hop/internal/domains"
	"hop/internal/platform/fault"
)

func TestWhatCannotBeAdded(t *testing.T) {
	s := open(t, storeWith(t), "https://example.com", "bücher.example.org")
	for name, want := range map[string]fault.Code{
		"EXAMPLE.com.": fault.Conflict, "xn--bcher-kva.example.org": fault.Conflict, " Bücher.example.org ": fault.Conflict,
		"": fault.Invalid, "https://example.org": fault.Invalid, "example.org/a": fault.Invalid,
		"example.org:8443": fault.Invalid, "*.example.org": fault.Invalid, "a..example.org": fault.Invalid,
	} {
		_, err := s.Add(t.Context(), admin, name, domains.DomainSettings{})
		if !fault.Is(err, want) || fault.From(err).Field != "host" {
			t.Errorf("adding %q gave %v, want %s", name, err, want)
		}
	}
	member := access.Caller{Name: "ada", Role: access.Member}
	if _, err := s.Add(t.Context(), member, "example.org", domains.DomainSettings{}); !fault.Is(err, fault.Forbidden) {
		t.Errorf("a member got %v", err)
	}
}

func TestARemovedDomainKeepsItsHost(t *testing.T) {
	const host, used = "brand.example.org", "used.example.org"
	ctx := t.Context()
	s := open(t, storeWith(t, link(used, "a", "https://example.org/")), "https://example.com", used)
	if err := s.Remove(ctx, admin, used); !fault.Is(err, fault.Conflict) {
		t.Errorf("removing a domain with a link gave %v", err)
	}
	settings := domains.DomainSettings{Fallback: true, RootURL: "https://example.org/"}
	if _, err := s.Add(ctx, admin, host, settings); err != nil {
		t.Fatal(err)
	}
	if err := s.Remove(ctx, admin, host); err != nil {
		t.Fatal(err)
	}

	for _, name := range []string{host, "www." + host} {
		if d := s.ForHost([]byte(name)); d.Host != host || d.Fallback || d.RootURL != "" {
			t.Errorf("%s is served as %+v", name, d)
		}
	}
	if list, err := s.List(ctx, admin); len(list) != 1 || list[0].Host != used {
		t.Errorf("the list is %+v, %v", list, err)
	}
	if _, err := s.Resolve(ctx, admin, host); !fault.Is(err, fault.Invalid) {
		t.Errorf("resolving it for a new link gave %v", err)
	}

	if _, err := s.Add(ctx, admin, host, settings); err != nil {
		t.Fatal(err)
	}
	if got, err := s.Resolve(ctx, admin, host); err != nil || got.Host != host {
		t.Errorf("once it is added again, it resolves to %v, %v", got, err)
	}
}

func TestTheBaseURLIsRemembered(t *testing.T) {
	st := storeWith(t).Store
	fallback := domains.Base{Scheme: "http", Host: "localhost:8080"}
	if got, err := domains.Recall(t.Context(), st, fallback); got != fallback || err != nil {
		t.Errorf("a new store recalls %v, %v", got, err)
	}
	for _, base := range []domains.Base{{Scheme: "https", Host: "example.com:8443", Path: "/s"}, {Scheme: "https", Host: "example.org"}} {
		if err := domains.Remember(t.Context(), st, base); err != nil {
			t.Fatal(err)
		}
		if got, err := domains.Recall(t.Context(), st, fallback); got != base || err != nil {
			t.Errorf("%v is recalled as %v, %v", base, got, err)
		}
	}
}
