package isolation

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"hop/internal/access"
	"hop/internal/server/servertest"
)

func TestEveryRouteIsClassified(t *testing.T) {
	t.Parallel()
	served := servedRoutes(t, servertest.Start(t))
	for route := range served {
		if _, ok := routes[route]; !ok {
			t.Errorf("%s has no row in routes_test.go", route)
		}
	}
	for route := range routes {
		if _, ok := served[route]; !ok {
			t.Errorf("%s is not served", route)
		}
	}
}

// call is a request with the row that it came from.
type call struct {
	request
	route string
	row
}

// calls returns the requests of the routes with these effects, in a fixed order.
func (s *site) calls(effects ...effect) []call {
	served := servedRoutes(s.t, s.Hop)
	var calls []call
	for _, route := range slices.Sorted(maps.Keys(routes)) {
		if r := routes[route]; slices.Contains(effects, r.effect) {
			for _, request := range requestsFor(route, r, served[route]) {
				calls = append(calls, call{request, route, r})
			}
		}
	}
	return calls
}

func TestOutsidersFindNoTraceOfAWorkspace(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, backEnd servertest.Store) {
		s := newSite(t, backEnd)
		outsiders, hidden := s.addOutsiders()
		for _, c := range s.calls(reads, isAudited) {
			s.tryAsOutsiders(outsiders, c, hidden)
		}
		s.checkNoCountMoves(outsiders, s.calls(reads))
		s.checkNoCountMoves(outsiders, s.calls(isAudited))

		before := s.stateOf(hidden)
		for _, c := range s.calls(writes) {
			s.tryAsOutsiders(outsiders, c, hidden)
		}
		if after := s.stateOf(hidden); after != before {
			t.Errorf("an outsider changed the workspace: %s", difference(before, after))
		}
		s.checkNotifications()
	})
}

// addOutsiders returns four kinds of outsider, and a workspace that they may not see.
func (s *site) addOutsiders() ([]*person, names) {
	member := s.addUser("a member", "ada", access.Member, "ours")
	guest := s.addUser("a guest", "gus", access.Guest, "ours")
	leaver := s.addUser("someone who has just left", "lea", access.Member, "ours")
	confined := &person{about: "an admin's token that is confined to another workspace", name: "root"}
	s.addUser("an admin", "boss", access.Admin)
	s.giveTokens(confined, `"user": "boss", "workspace": "ours"`)
	for _, p := range []*person{member, leaver} {
		s.post(s.With(p.token), "/channels", `{"kind": "inbox", `+linkEvents+`}`)
		s.post(s.With(p.token), "/links", `{"url": "https://example.com/mine", "alias": "`+p.name+`"}`)
	}

	hidden := s.addHidden(leaver)
	s.settle()
	// These leave the workspace in any cache that the server has.
	for _, path := range []string{"/api/v1/links", "/api/v1/inbox", "/-/links", shlinkPrefix + "/short-urls", yourlsPrefix + "stats&limit=9"} {
		if got, _ := s.send(leaver, request{method: http.MethodGet, target: path}, nil); !strings.Contains(got.text, marker) {
			s.t.Fatalf("before leaving, a manager finds nothing of the workspace in %s: %s", path, got.text)
		}
	}
	s.API(http.MethodDelete, hidden.fill("/workspaces/$workspace/members/lea"), "").Want(http.StatusNoContent)
	return []*person{member, guest, leaver, confined}, hidden
}

// tryAsOutsiders makes a call about the hidden workspace, and the same call about things that do not exist.
// The first answer must name nothing of the workspace, and the two answers must be the same.
func (s *site) tryAsOutsiders(outsiders []*person, c call, hidden names) {
	for _, p := range outsiders {
		got, tried := s.sendAndSettle(p, c, hidden)
		if !tried {
			continue
		}
		if at := strings.Index(got.text, marker); at >= 0 {
			s.t.Errorf("%s: %s finds %q", c, p.about, around(got.text, at))
		}
		if got.status >= http.StatusInternalServerError && got.status != http.StatusNotImplemented || got.status == http.StatusTooManyRequests {
			s.t.Errorf("%s: %s gets %d, which tells nothing", c, p.about, got.status)
		}
		if c.kind == adminOnly && got.status != http.StatusForbidden && got.status != http.StatusNotFound {
			s.t.Errorf("%s: %s gets %d from a route for admins", c, p.about, got.status)
		}
		if strings.HasSuffix(c.route, "/logout") {
			s.signIn(p)
		}
		if c.kind == public || !strings.Contains(c.String(), "$") {
			continue
		}
		want, _ := s.sendAndSettle(p, c, hidden.unused())
		// What two writes create has different ids.
		bothWritten := c.effect == writes && got.status < http.StatusBadRequest && got.status == want.status
		if got != want && !bothWritten {
			s.t.Errorf("%s: %s can tell that it exists: %s", c, p.about, difference(got, want))
		}
	}
}

// sendAndSettle also waits for the notifications of a write that succeeded.
// They would otherwise reach the writer's inbox between two answers that are compared.
func (s *site) sendAndSettle(p *person, c call, n names) (answer, bool) {
	got, tried := s.send(p, c.request, n)
	if tried && c.effect == writes && got.status < http.StatusBadRequest {
		s.settle()
	}
	return got, tried
}

// checkNoCountMoves checks that no answer to an outsider changes when another workspace is added and used.
func (s *site) checkNoCountMoves(outsiders []*person, calls []call) {
	calls = slices.DeleteFunc(calls, func(c call) bool { return c.kind == neutral || strings.Contains(c.String(), "$") })
	answers := func() (all []answer) {
		for _, c := range calls {
			for _, p := range outsiders {
				got, _ := s.send(p, c.request, nil)
				all = append(all, got)
			}
		}
		return all
	}
	before := answers()
	s.addHidden(nil)
	s.settle()
	for i, after := range answers() {
		if after != before[i] {
			s.t.Errorf("%s: another workspace changes what %s gets: %s",
				calls[i/len(outsiders)], outsiders[i%len(outsiders)].about, difference(before[i], after))
		}
	}
}

// stateOf returns what an admin sees of a workspace. The audit log covers its members, tokens, domains and channels.
func (s *site) stateOf(n names) answer {
	var state answer
	for _, path := range []string{"/links?status=all&", "/audit?", "/missed?", "/deliveries?"} {
		state.text += s.API(http.MethodGet, path+n.fill("workspace=$workspace"), "").Want(http.StatusOK).Body
	}
	return state
}

func (s *site) checkNotifications() {
	s.settle()
	s.mu.Lock()
	defer s.mu.Unlock()
	all := strings.Join(s.received, "\n")
	if !strings.Contains(all, "example.com/ours") {
		s.t.Errorf("the webhook has not heard of its own workspace's link: %s", all)
	}
	if at := strings.Index(all, marker); at >= 0 {
		s.t.Errorf("another workspace's webhook got %q", around(all, at))
	}
}

// A row proves nothing if its requests would be refused to anyone, or if it is wrongly marked as neutral.
func TestEveryRowReachesTheWorkspaceForAnAdmin(t *testing.T) {
	t.Parallel()
	s := newSite(t, servertest.Pebble)
	admin := s.addUser("an admin", "boss", access.Admin)
	s.post(s.With(admin.token), "/channels", `{"kind": "inbox", `+linkEvents+`}`)
	hidden := s.addHidden(nil)
	s.settle()

	reached := map[string]bool{}
	for _, c := range slices.Concat(s.calls(reads, isAudited), s.calls(writes)) {
		if reached[c.route] || c.kind == adminOnly {
			continue
		}
		if c.effect == writes && c.kind != neutral {
			hidden = s.addHidden(nil)
			s.flush()
		}
		other, _ := s.send(admin, c.request, hidden.unused())
		before := s.stateOf(hidden)
		got, _ := s.send(admin, c.request, hidden)
		differs := got.status != other.status || c.kind != neutral && got != other
		reached[c.route] = differs || strings.Contains(got.text, marker) || s.stateOf(hidden) != before
		if c.kind == counted {
			s.addHidden(nil)
			s.flush()
			after, _ := s.send(admin, c.request, hidden)
			reached[c.route] = after != got
		}
		if strings.HasSuffix(c.route, "/logout") {
			s.signIn(admin)
		}
	}
	for route, did := range reached {
		if did == (routes[route].kind == neutral) {
			t.Errorf("%s: reaching the workspace is %t, which its row does not say", route, did)
		}
	}
}
