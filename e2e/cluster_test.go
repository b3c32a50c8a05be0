//go:build linux

package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hop/internal/testutil/pgtest"
)

// startNodes starts a node for each URL, all at once on a database that is still empty.
func startNodes(t *testing.T, urls []string, flags ...string) []*node {
	t.Helper()
	var nodes []*node
	for _, url := range urls {
		nodes = append(nodes, onPostgres(t, url).launch("", flags...))
	}
	for _, n := range nodes {
		n.awaitListener()
	}
	token := nodes[0].newToken()
	for _, n := range nodes {
		n.token = token
	}
	return nodes
}

func three(url string) []string { return []string{url, url, url} }

// change is something done on one node that a request to another can see.
type change struct {
	name  string
	make  func(n *node)
	shows func(n *node) bool
}

// prepareChanges makes what the changes act on, and has the other nodes cache it.
func prepareChanges(on *node, others ...*node) []change {
	t := on.t
	t.Helper()
	edited, disabled := on.create(to(page("edited", 0))), on.create(to(page("disabled", 0)))
	token := on.hop("token", "create", "doomed")
	changes := []change{
		{
			"an edit",
			func(n *node) { n.call(http.MethodPatch, "/links/"+edited, to(page("edited", 1))) },
			func(n *node) bool { return n.visit(edited).location == page("edited", 1) },
		}, {
			"a disable",
			func(n *node) { n.hop("disable", disabled) },
			func(n *node) bool { return n.visit(disabled).status == http.StatusGone },
		}, {
			"a new domain",
			func(n *node) {
				n.hop("domain", "add", otherDomain)
				n.create(fmt.Sprintf(`{"url":%q,"alias":"there","domain":%q}`, page("there", 0), otherDomain))
			},
			func(n *node) bool { return n.visit("there", "Host", otherDomain).location == page("there", 0) },
		}, {
			"a revoked token",
			func(n *node) { n.hop("token", "revoke", "doomed") },
			func(n *node) bool {
				return n.with(token).api(http.MethodGet, "/links", "").status == http.StatusUnauthorized
			},
		},
	}
	changes = append(changes, prepareLosses(on)...)
	// News of the creates empties caches, so they are filled once it has arrived.
	awaitChanges(on, others...)
	for _, n := range others {
		for _, c := range changes {
			equal(t, c.name+" shows before it is made", c.shows(n), false)
		}
	}
	return changes
}

// prepareLosses returns the ways in which someone loses access to a workspace.
func prepareLosses(on *node) []change {
	on.t.Helper()
	on.call(http.MethodPost, "/workspaces", `{"name":"acme"}`)
	on.call(http.MethodPost, "/workspaces", `{"name":"wiki","open":true}`)
	// refuses adds a manager of acme, and returns whether a node gives her a status at a path.
	refuses := func(name, path string, status int) func(*node) bool {
		on.call(http.MethodPost, "/users", fmt.Sprintf(`{"name":%q}`, name))
		on.call(http.MethodPut, "/workspaces/acme/members/"+name, `{"role":"manager"}`)
		token := on.hop("token", "create", "own", "--user", name)
		return func(n *node) bool { return n.with(token).api(http.MethodGet, path, "").status == status }
	}
	return []change{
		{
			"leaving a workspace",
			func(n *node) { n.call(http.MethodDelete, "/workspaces/acme/members/leaver", "") },
			refuses("leaver", "/workspaces/acme", http.StatusNotFound),
		}, {
			"a lower role in a workspace",
			func(n *node) { n.call(http.MethodPut, "/workspaces/acme/members/demoted", `{"role":"viewer"}`) },
			refuses("demoted", "/audit", http.StatusForbidden),
		}, {
			"closing an open workspace",
			func(n *node) { n.call(http.MethodPatch, "/workspaces/wiki", `{"open":false}`) },
			refuses("colleague", "/workspaces/wiki", http.StatusNotFound),
		}, {
			"a removed user",
			func(n *node) { n.call(http.MethodDelete, "/users/removed", "") },
			refuses("removed", "/workspaces/acme", http.StatusUnauthorized),
		},
	}
}

// awaitChanges returns once the other nodes have heard of all that was done so far.
func awaitChanges(on *node, others ...*node) {
	on.t.Helper()
	code := on.create(to(page("news", 0)))
	for _, n := range others {
		n.redirectsTo(code, page("news", 0))
	}
	on.call(http.MethodPatch, "/links/"+code, to(page("news", 1)))
	for _, n := range others {
		eventually(on.t, "news to arrive", func() bool { return n.visit(code).location == page("news", 1) })
	}
}

func TestChangesReachEveryNode(t *testing.T) {
	t.Parallel()
	for name, address := range map[string]func(testing.TB) string{
		"directly":          pgtest.URL,
		"through PgBouncer": func(t testing.TB) string { return pgtest.Bouncer(t, pgtest.URL(t)) },
	} {
		t.Run(name, func(t *testing.T) {
			nodes := startNodes(t, three(address(t)))
			for i := range 30 {
				alias, maker, other := fmt.Sprint("Fresh", i), nodes[i%3], nodes[(i+1)%3]
				spellings := []string{alias, strings.ToLower(alias)}
				for _, code := range spellings {
					equal(t, "a code that is not made yet", other.visit(code).status, http.StatusNotFound)
				}
				maker.create(fmt.Sprintf(`{"url":%q,"alias":%q}`, page("fresh", i), alias))
				for _, code := range spellings {
					other.redirectsTo(code, page("fresh", i))
				}
			}
			for _, c := range prepareChanges(nodes[0], nodes[1:]...) {
				c.make(nodes[0])
				equal(t, c.name+" shows on its own node", c.shows(nodes[0]), true)
				took := eventually(t, c.name, func() bool { return c.shows(nodes[1]) && c.shows(nodes[2]) })
				t.Logf("%s reached the others in %v", c.name, took)
			}
		})
	}
}

func TestCutOffNodeCatchesUp(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	relay := pgtest.NewRelay(t, url)
	nodes := startNodes(t, []string{url, relay.URL})
	near, far := nodes[0], nodes[1]
	changes := prepareChanges(near, far)

	relay.Cut()
	for _, c := range changes {
		c.make(near)
	}
	code := near.create(to(page("meanwhile", 0)))
	far.awaitLog("the database is unavailable")
	equal(t, "a link made meanwhile", far.visit(code).status, http.StatusServiceUnavailable)
	equal(t, "an edit shows across the cut", changes[0].shows(far), false)

	relay.Mend()
	took := eventually(t, "the node to catch up", func() bool {
		return !slices.ContainsFunc(changes, func(c change) bool { return !c.shows(far) })
	})
	t.Logf("it caught up %v after its return", took)
	far.redirectsTo(code, page("meanwhile", 0))
}

func TestNodesAgree(t *testing.T) {
	t.Parallel()
	nodes := startNodes(t, three(pgtest.URL(t)), "--flush-interval=100ms")
	first := nodes[0]
	on := func(i int) *node { return nodes[i%len(nodes)] }

	// Each of 20 visitors comes to every node.
	code := first.create(to(page("shared", 0)))
	concurrently(60, func(i int) bool {
		for range 10 {
			equal(t, "a visit", on(i).visit(code, "X-Forwarded-For", fmt.Sprint("192.0.2.", i/3)).status, http.StatusFound)
		}
		return true
	})
	for _, n := range nodes {
		eventually(t, "clicks to add up", func() bool { return n.link(code).Clicks >= 600 })
		got := n.stats("/links/" + code)
		equal(t, "clicks", got.Clicks, 600)
		// The sketch may take two visitors for one.
		if got.Visitors < 19 || got.Visitors > 20 {
			t.Errorf("20 visitors were counted as %d", got.Visitors)
		}
	}

	limited := first.create(`{"url":"https://example.com/limited","maxClicks":25}`)
	statuses := concurrently(90, func(i int) int { return on(i).visit(limited).status })
	equal(t, "90 visits of a link with 25 clicks", fmt.Sprint(statuses), "map[302:25 410:65]")

	statuses = concurrently(30, func(i int) int {
		return on(i).api(http.MethodPost, "/links", fmt.Sprintf(`{"url":%q,"alias":"wanted"}`, page("wanted", i))).status
	})
	equal(t, "30 creates of one alias", fmt.Sprint(statuses), "map[201:1 409:29]")

	before := len(first.allLinks())
	replies := concurrently(30, func(i int) answer {
		return on(i).api(http.MethodPost, "/links", to(page("retried", 0)), "Idempotency-Key", "once")
	})
	equal(t, "different answers to one idempotency key", len(replies), 1)
	first.fails("the key with another body", on(1).api(http.MethodPost, "/links", to(page("retried", 1)), "Idempotency-Key", "once"), 422, "idempotency_mismatch")
	statuses = concurrently(30, func(i int) int {
		return on(i).api(http.MethodPost, "/links", `{"url":"https://example.com/reused","reuse":true}`).status
	})
	equal(t, "30 creates with reuse", fmt.Sprint(statuses), "map[200:29 201:1]")
	equal(t, "links made by the key and by reuse", len(first.allLinks())-before, 2)

	first.hopWithInput("sample password\n", "user", "add", "ada")
	first.create(`{"url":"https://example.com/secret","alias":"secret","password":"sample password"}`)
	for _, path := range []string{"/secret", "/-/login"} {
		statuses = concurrently(24, func(i int) int { return on(i).submit(path, "name=ada&password=wrong").status })
		equal(t, "24 guesses at "+path, fmt.Sprint(statuses), "map[401:10 429:14]")
		equal(t, "the right password after them", on(2).submit(path, signIn).status, http.StatusTooManyRequests)
	}
}

func TestOneNodeAtATimeMakesBackups(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	// Each has a directory of its own, so only the lease can hold it back.
	dirs := map[*node]string{}
	for range 3 {
		dir := tempDir(t)
		dirs[onPostgres(t, url).serve("", "--backup-dir="+dir, "--backup-interval=1s")] = dir
	}
	awaitLeaseHolder := func() (holder *node) {
		t.Helper()
		took := eventually(t, "a node to make backups", func() bool {
			for n, dir := range dirs {
				if len(scheduledBackups(t, dir)) > 0 {
					holder = n
				}
			}
			return holder != nil
		})
		t.Logf("a node began to make backups after %v", took)
		eventually(t, "more backups", func() bool { return len(scheduledBackups(t, dirs[holder])) >= 3 })
		delete(dirs, holder)
		for _, dir := range dirs {
			equal(t, "backups by another node", len(scheduledBackups(t, dir)), 0)
		}
		return holder
	}
	awaitLeaseHolder().stop()
	second := awaitLeaseHolder()
	t.Run("the second holder is killed", needsLong)
	if *long {
		second.kill()
		awaitLeaseHolder()
	}
}

// ordinaryRole hands a database to a new role that is no superuser, and returns its URL.
func ordinaryRole(t *testing.T, admin string) string {
	address, err := url.Parse(admin)
	must(t, err)
	name, password := strings.TrimPrefix(address.Path, "/"), rand.Text()
	pgtest.Exec(t, admin, fmt.Sprintf("create role %[1]s login password '%[2]s'; alter database %[1]s owner to %[1]s", name, password))
	address.User = url.UserPassword(name, password)
	return address.String()
}

func TestCopyToPostgresAndBack(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	n, s := newSample(m)
	url := ordinaryRole(t, pgtest.URL(t))
	m.refuses(4, "stop it first", "copy", url)
	n.stop()
	next := m.nextCode()

	m.hop("copy", url)
	m.refuses(4, "not empty", "copy", url)
	there, back := onPostgres(t, url), newMachine(t)
	there.hop("copy", back.data)
	archive := filepath.Join(tempDir(t), "archive")
	there.hop("backup", archive)
	s.check(restored(t, archive))
	equal(t, "the next code on PostgreSQL", s.check(there), next)
	equal(t, "the next code back on Pebble", s.check(back), next)
}
