//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"testing"
	"time"

	"hop/internal/testutil/pgtest"
)

var failovers = flag.Int("failovers", 1, "how often to take a cluster through its failures")

func TestFailover(t *testing.T) {
	t.Parallel()
	for range *failovers {
		t.Run("", failover)
	}
}

func failover(t *testing.T) {
	primary := pgtest.New(t)
	standby := primary.Standby(t)
	url := pgtest.MultiHostURL(primary, standby)
	nodes := startNodes(t, three(url), "--flush-interval=100ms")
	survivors, doomed := nodes[:2], nodes[2]

	l := newWorkload(t)
	l.writesMayGet, l.visitsMayGet, l.lagging = []int{http.StatusServiceUnavailable}, []int{http.StatusServiceUnavailable}, true
	stops := []func(){l.load(nodes[0]), l.load(nodes[1]), l.load(doomed)}
	recovers := func(from string) {
		t.Helper()
		start := time.Now()
		for _, n := range survivors {
			eventually(t, "a write after "+from, func() bool {
				return n.api(http.MethodPost, "/links", to(page("probe", 0))).status == http.StatusCreated
			})
		}
		t.Logf("both nodes took writes %v after %s", time.Since(start).Round(time.Millisecond), from)
		l.awaitProgress(100)
	}
	l.awaitProgress(100)

	l.kill(doomed)
	stops[2]()
	recovers("a node's death")
	equal(t, "requests refused before the database failed", l.refusals.Load(), 0)

	primary.Restart(t)
	recovers("the database's restart")

	primary.Crash()
	refused := l.refusals.Load()
	eventually(t, "refusals", func() bool { return l.refusals.Load() > refused+50 })
	standby.Promote(t)
	recovers("the promotion")

	stops[0]()
	stops[1]()
	for _, n := range survivors {
		n.stop()
	}
	n := onPostgres(t, url).serve(doomed.token)
	lost, _ := l.verifyStored(n)
	counted := map[string]int{}
	for _, r := range n.stats("").Referrers {
		counted[r.Name] = r.Clicks
	}
	for _, s := range survivors {
		equal(t, "the site's clicks from a surviving node", counted[referrerOf(s)], l.clicksOn(s))
	}
	n.hop("check")
	t.Logf("%v were acknowledged and %d requests refused; the killed node lost %d clicks", l, l.refusals.Load(), lost)
}

func TestDatabaseDown(t *testing.T) {
	t.Parallel()
	database := pgtest.New(t)
	relay := pgtest.NewRelay(t, database.URL())
	for _, c := range []struct {
		name       string
		fail, mend func(t *testing.T)
	}{
		{"crashed", func(*testing.T) { database.Crash() }, func(t *testing.T) { database.Start(t) }},
		{"silent", func(*testing.T) { relay.Cut() }, func(*testing.T) { relay.Mend() }},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := onPostgres(t, relay.URL)
			token, codes := m.hop("token", "create", c.name), m.createMany("kept", 2)
			cached, uncached := codes[0], codes[1]
			n := m.serve(token, "--flush-interval=100ms")
			n.redirectsTo(cached, page("kept", 0))
			equal(t, "clicks", n.link(cached).Clicks, 1)

			c.fail(t)
			// The first requests meet the outage before the node knows of it.
			for _, when := range []string{"at first", "later"} {
				start := time.Now()
				concurrently(12, func(i int) bool {
					switch i % 3 {
					case 0:
						n.fails("a create", n.api(http.MethodPost, "/links", to(page("refused", i))), 503, "unavailable")
					case 1:
						equal(t, "an uncached link", n.visit(uncached).status, http.StatusServiceUnavailable)
					default:
						equal(t, "an unknown code", n.visit(fmt.Sprint("unknown", i)).status, http.StatusServiceUnavailable)
					}
					return true
				})
				t.Logf("%s, the refusals took %v", when, time.Since(start).Round(time.Millisecond))
				for range 50 {
					n.redirectsTo(cached, page("kept", 0))
				}
				n.awaitLog("the database is unavailable")
			}
			n.fails("readiness", n.visit("-/ready"), 503, "unavailable")
			equal(t, "health", n.visit("-/health").status, http.StatusOK)
			m.refuses(5, "try again", "create", page("refused", 0))
			n.awaitLog("clicks wait in memory")

			c.mend(t)
			n.awaitReady()
			n.awaitLog("the database is back")
			n.redirectsTo(uncached, page("kept", 1))
			equal(t, "an unknown code", n.visit("unknown").status, http.StatusNotFound)
			n.redirectsTo(n.create(to(page("fresh", 0))), page("fresh", 0))
			n.stop()
			equal(t, "clicks, those of the outage included", m.serve(token).link(cached).Clicks, 101)
		})
	}
}

func TestReadReplica(t *testing.T) {
	t.Parallel()
	primary := pgtest.New(t)
	direct := onPostgres(t, primary.URL())
	token, codes := direct.newToken(), direct.createMany("kept", 10)
	replica, relay := primary.Replica(t), pgtest.NewRelay(t, primary.URL())
	n := onPostgres(t, relay.URL).serve(token, "--database-replica="+replica.URL())
	// A node trusts a replica that shows the empty entry which it has written.
	pgtest.Await(t, replica.URL(), `select exists (select from hop.changes where entry = '{}') and exists (select from pg_stat_activity where application_name = 'hop')`)

	// A replica that lags neither hides a new link nor revives an old destination.
	pgtest.Exec(t, replica.URL(), "select pg_wal_replay_pause()")
	n.redirectsTo(direct.createMany("fresh", 1)[0], page("fresh", 0))
	n.call(http.MethodPatch, "/links/"+codes[0], to(page("edited", 0)))
	n.redirectsTo(codes[0], page("edited", 0))
	n.redirectsTo(codes[1], page("kept", 1))
	direct.hop("disable", codes[1])
	eventually(t, "the disable to show", func() bool { return n.visit(codes[1]).status == http.StatusGone })
	equal(t, "an unknown code", n.visit("unknown").status, http.StatusNotFound)
	pgtest.Exec(t, replica.URL(), "select pg_wal_replay_resume()")

	// With the primary out of reach, only the replica can have answered.
	relay.Cut()
	eventually(t, "the replica to answer", func() bool { return n.visit(codes[2]).location == page("kept", 2) })
	equal(t, "a code that the replica lacks", n.visit("unknown").status, http.StatusServiceUnavailable)
	// Otherwise the node could find itself ready first, and notice the outage only afterwards.
	n.awaitLog("the database is unavailable")
	relay.Mend()
	n.awaitReady()

	replica.Crash()
	for i := 3; i < len(codes); i++ {
		n.redirectsTo(codes[i], page("kept", i))
	}
}
