package ratelimit

import (
	"net/netip"
	"strings"
	"testing"

	"hop/internal/access"
)

func TestWhoMeetsWhichRule(t *testing.T) {
	admin := access.Caller{Name: "root", Role: access.Admin, Credential: "roottoken"}
	viewer := access.Caller{Name: "vic", Role: access.Viewer, Credential: "victoken"}
	const unlimited = 1000
	for _, c := range []struct {
		rules       string
		caller      access.Caller
		api, create int
	}{
		{``, member, 20, unlimited},
		{``, viewer, 20, unlimited},
		{``, visitor, unlimited, 60},
		{``, admin, unlimited, unlimited},
		{``, access.Caller{Name: "shop", Role: access.Admin, Confined: "acme", Credential: "shoptoken"}, 20, unlimited},
		{`{name="burst", limit=0}`, member, unlimited, unlimited},
		{`{name="burst", on="api", limit=0}`, member, unlimited, unlimited},
		{`{name="daily", limit=7}`, member, 20, 7},
		{`{name="burst", on="api", per="token", roles=["member"], limit=5, window="1s"}`, viewer, unlimited, unlimited},
		{`{name="all", on="api", per="user", limit=5, window="1h"}`, member, 5, unlimited},
		{`{name="all", on="api", per="user", limit=5, window="1h"}`, visitor, 5, 60},
		{`{name="all", on="api", per="user", limit=5, window="1h"}`, access.Local(), unlimited, unlimited},
		{`{name="top", on="api", per="token", roles=["admin"], limit=5, window="2d"}`, access.Local(), 5, unlimited},
		{`{name="burst", key="anntoken", limit=50}`, member, 50, unlimited},
		{`{name="burst", key="anntoken", limit=50}`, viewer, 20, unlimited},
		{`{name="burst", key="ANN", limit=0}`, member, unlimited, unlimited},
		{`{name="burst", key="ann", limit=3}, {name="burst", key="anntoken", limit=4}`, member, 4, unlimited},
		{`{name="daily", key="ann", limit=3}, {name="daily", limit=0}`, member, 20, 3},
		{`{name="one", key="ann", on="create", per="user", limit=2, window="1m"}`, member, 20, 2},
		{`{name="anonymous", key="203.0.0.0/8", limit=70}, {name="anonymous", key="203.0.113.9", limit=80}`, visitor, unlimited, 80},
		{`{name="anonymous", key="2001:db8::1", limit=2}`, access.Nobody(netip.MustParseAddr("2001:db8::2")), unlimited, 2},
		{`{name="anonymous-host", key="Bücher.example.com", limit=4}`, visitor, unlimited, 4},
		{`{name="anonymous-host", key="bu\u0308cher.example.com", limit=4}`, visitor, unlimited, 4},
		{`{name="daily", limit=7, window="1w"}`, member, 20, 7},
	} {
		l := limiter(t, nil, new(clock).now, c.rules)
		api := admitted(func() bool { return l.API(c.caller).Err == nil })
		create := admitted(func() bool { return l.Create(c.caller, 1, []string{"xn--bcher-kva.example.com"}).Err == nil })
		if api != c.api || create != c.create {
			t.Errorf("%s under [%s]: %d calls and %d links, want %d and %d", c.caller.Name, c.rules, api, create, c.api, c.create)
		}
	}
}

func TestBadRules(t *testing.T) {
	for rules, want := range map[string]string{
		`{limit=1}`:              "number 1 needs a name",
		`{name="brust",limit=0}`: "not one of the defaults",
		`{name="a\"b", on="api", per="user", limit=1, window="1s"}`:                                   "needs a name of",
		`{name="x", on="visit", per="user", limit=1, window="1s"}`:                                    `on = "visit"`,
		`{name="x", on="api", per="host", limit=1, window="1s"}`:                                      `per = "host"`,
		`{name="x", on="api", per="user", limit=1}`:                                                   `window = ""`,
		`{name="burst", window="1m"}`:                                                                 "needs a limit",
		`{name="burst", limit=1, window="500ms"}`:                                                     "whole seconds",
		`{name="burst", limit=1, window="99999999d"}`:                                                 "whole seconds",
		`{name="burst", limit=1, roles=["owner"]}`:                                                    `role "owner"`,
		`{name="burst", limit=1, block=true}`:                                                         "only a rule on miss",
		`{name="login", limit=1, roles=["member"]}`:                                                   "before any role",
		`{name="burst", limit=1}, {name="burst", limit=2}`:                                            "given twice",
		`{name="burst", limit=1, key="ann", per="user"}`:                                              "must be on api and per token",
		`{name="anonymous-host", limit=1, key="example.com:8080"}`:                                    "use a host",
		`{name="misses", limit=1, key="office"}`:                                                      "use an address",
		`{name="anonymous-host", limit=1, key="*.example.com"}`:                                       "use a host",
		`{name="misses", limit=1, key="203.0.113.9"}, {name="misses", limit=2, key="203.0.113.9/32"}`: "twice for the key",
	} {
		if err := Validate(parse(t, rules)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", rules, err, want)
		}
	}
}
