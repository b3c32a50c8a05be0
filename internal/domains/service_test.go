package domains_test

import (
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

var admin = access.Local()

func tryOpen(t *testing.T, c domains.Config, baseURL string) (s *domains.Service, err error) {
	c.Base, err = domains.ParseBase(baseURL)
	if err != nil {
		t.Fatal(err)
	}
	c.Now, c.Follow = time.Now, links.Follower(c.Store)
	s, err = domains.New(t.Context(), c)
	if err == nil {
		t.Cleanup(s.Close)
	}
	return s, err
}

func open(t *testing.T, c domains.Config, baseURL string, hosts ...string) *domains.Service {
	t.Helper()
	s, err := tryOpen(t, c, baseURL)
	if err != nil {
		t.Fatal(err)
	}
	for _, host := range hosts {
		if _, err := s.Add(t.Context(), admin, host, domains.DomainSettings{}); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

// storeWith returns a store with some links, and the configuration of a service on it.
func storeWith(t *testing.T, stored ...store.Link) domains.Config {
	st := pebbletest.New(t)
	for i := range stored {
		stored[i].ID, stored[i].Version = store.LinkID(i+1), 1
	}
	if err := st.Commit(t.Context(), store.Change{Creates: stored}); err != nil {
		t.Fatal(err)
	}
	return domains.Config{Store: st}
}

func link(domain, alias, url string) store.Link {
	return store.Link{Domain: domain, Codes: []store.Code{{Text: alias, Alias: true}}, URL: url}
}

func TestForHost(t *testing.T) {
	s := open(t, storeWith(t), "https://www.example.com",
		"example.com", "a.example.org", "www.b.example.org", "c.example.org", "www.c.example.org")
	for host, want := range map[string]string{
		"a.example.org": "a.example.org", "www.a.example.org.:8443": "a.example.org", "x.a.example.org": "",
		"b.example.org": "www.b.example.org", "c.example.org": "c.example.org", "www.c.example.org": "www.c.example.org",
		"www.example.com": "", "example.com": "example.com",
	} {
		header := []byte(host)
		var got *domains.Domain
		if allocs := testing.AllocsPerRun(10, func() { got = s.ForHost(header) }); got.Host != want || allocs > 0 {
			t.Errorf("ForHost(%s) = %q with %v allocations, want %q", host, got.Host, allocs, want)
		}
	}
	if _, _, own := s.Own("https://www.a.example.org/"); own {
		t.Error("a domain's www. name may be another site, yet it counts as hop's own")
	}
}

func TestEveryDomainHasTheBasePort(t *testing.T) {
	s := open(t, storeWith(t), "https://example.com:8443/s", "brand.example.org")
	if got := s.ShortURL(store.Key{Domain: "brand.example.org", Code: "a"}); got != "https://brand.example.org:8443/s/a" {
		t.Errorf("the short URL is %s", got)
	}
	if got, err := s.Resolve(t.Context(), admin, "brand.example.org:8443"); err != nil || got.Host != "brand.example.org" {
		t.Errorf("Resolve gave %v, %v", got, err)
	}
}

func TestLoopsAreRefused(t *testing.T) {
	const brand, other = "https://brand.example.org", "https://other.example.org"
	c := storeWith(t, link("brand.example.org", "help", "https://example.org/"), link("brand.example.org", "home", brand))
	s := open(t, c, "https://example.com", "brand.example.org")
	if _, err := s.Add(t.Context(), admin, "other.example.org", domains.DomainSettings{RootURL: other}); !fault.Is(err, fault.Loop) {
		t.Errorf("adding a domain that leads to itself gave %v", err)
	}
	if _, err := s.Add(t.Context(), admin, "other.example.org", domains.DomainSettings{RootURL: brand}); err != nil {
		t.Fatal(err)
	}
	for settings, field := range map[domains.DomainSettings]string{
		{RootURL: "http://BRAND.example.org./?x"}: "rootUrl",
		{RootURL: other}:                            "rootUrl",
		{RootURL: brand + "/home"}:                  "rootUrl",
		{NotFoundURL: brand + "/404"}:               "notFoundUrl",
		{NotFoundURL: brand}:                        "notFoundUrl",
		{RootURL: brand + "/x", NotFoundURL: brand}: "notFoundUrl",

		{RootURL: brand + "/404"}:                             "",
		{RootURL: brand + ":8443/"}:                           "",
		{RootURL: "https://www.brand.example.org/"}:           "",
		{NotFoundURL: brand + "/Help"}:                        "",
		{NotFoundURL: brand + "/-/login"}:                     "",
		{RootURL: "https://example.org/", NotFoundURL: brand}: "",
	} {
		_, err := s.Edit(t.Context(), admin, "brand.example.org", func(d *domains.DomainSettings) error {
			*d = settings
			return nil
		})
		if field == "" && err != nil || field != "" && (!fault.Is(err, fault.Loop) || fault.From(err).Field != field) {
			t.Errorf("%+v gave %v, want a loop in %q", settings, err, field)
		}
	}
}

func TestLoopsOfTheDefaultDomain(t *testing.T) {
	const base = "https://example.com/go"
	c := storeWith(t, link("", "help", base+"/unknown"))
	for _, row := range []struct{ root, notFound, flag string }{
		{base, "", "--root-url"},
		{"", base + "/404", "--not-found-url"},
		{"", base + "/", ""},
		{"", base + "/help", ""},
		{"https://example.com/", "https://example.com/404", ""},
	} {
		c.RootURL, c.NotFoundURL = row.root, row.notFound
		err := open(t, c, base).CheckDefault(t.Context())
		if (err == nil) != (row.flag == "") || err != nil && !strings.HasPrefix(err.Error(), row.flag) {
			t.Errorf("%+v gave %v", row, err)
		}
	}
}

func TestADomainBecomesTheBase(t *testing.T) {
	purged := link("used.example.org", "a", "")
	purged.State = store.Purged
	c := storeWith(t, purged)
	s := open(t, c, "https://example.com", "unused.example.org", "used.example.org", "live.example.org")
	for _, host := range []string{"unused.example.org", "used.example.org"} {
		if err := s.Remove(t.Context(), admin, host); err != nil {
			t.Fatal(err)
		}
	}
	s = open(t, c, "https://unused.example.org")
	for _, host := range []string{"unused.example.org", "www.unused.example.org"} {
		if d := s.ForHost([]byte(host)); d.Host != "" {
			t.Errorf("%s is served as %+v", host, d)
		}
	}
	for host, advice := range map[string]string{"used.example.org": "hop domain add", "live.example.org": "hop domain remove"} {
		if _, err := tryOpen(t, c, "https://"+host); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("starting on %s gave %v, want the advice %q", host, err, advice)
		}
	}
}
