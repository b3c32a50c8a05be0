package redirect_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"hop/internal/links"
	"hop/internal/server/servertest"
)

var ticketField = regexp.MustCompile(`name="ticket" value="([^"]+)"`)

// openForm loads a link's form, and returns the body that submits it with the password "secret".
func openForm(t *testing.T, c servertest.Client, path string) string {
	t.Helper()
	ticket := ticketField.FindStringSubmatch(c.Visit(path).Want(200).Body)
	if ticket == nil {
		t.Fatalf("the form of %s has no ticket", path)
	}
	return "password=secret&ticket=" + ticket[1]
}

func submit(c servertest.Client, path, body string) int {
	return c.With("").Do("POST", path, body, "User-Agent: "+servertest.Firefox).Status
}

// startNodes returns two nodes on PostgreSQL, and on the embedded store the one node twice.
func startNodes(t *testing.T, store servertest.Store) [2]*servertest.Hop {
	if store == servertest.Pebble {
		h := store.Start(t)
		return [2]*servertest.Hop{h, h}
	}
	first := store.Start(t)
	return [2]*servertest.Hop{first, servertest.Start(t, "--database", first.Settings.Database)}
}

func wantClicks(t *testing.T, nodes [2]*servertest.Hop, code string, want uint64) {
	t.Helper()
	for _, node := range nodes {
		if err := node.Clicks.Flush(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if link := servertest.JSON[links.Link](nodes[0].API("GET", "/links/"+code, "")); link.Clicks != want {
		t.Errorf("%s has %d clicks, want %d", code, link.Clicks, want)
	}
}

func TestARepeatedFormGetsThroughAndCountsOnce(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		nodes := startNodes(t, store)
		h := nodes[0]
		for code, options := range map[string]string{
			"confirm-once": `,"confirm":true,"maxClicks":1`, "password-once": `,"password":"secret","maxClicks":1`,
			"confirm": `,"confirm":true`, "password": `,"password":"secret"`, "twice": `,"confirm":true,"maxClicks":2`,
		} {
			h.Run([]step{create(code, options)})
			body := openForm(t, h.Client, "/"+code)
			got := servertest.Parallel(4, func(i int) int { return submit(nodes[i%2].Client, "/"+code, body) })
			got[submit(nodes[1].Client, "/"+code, body)]++
			if got[303] != 5 {
				t.Errorf("%s: five submits got %v", code, got)
			}
			wantClicks(t, nodes, code, 1)
		}
		h.Run([]step{{Do: "GET /links/twice", Status: 200, Has: `"clicksLeft":1`}})
		submit(h.Client, "/confirm", openForm(t, h.Client, "/confirm"))
		wantClicks(t, nodes, "confirm", 2)
	})
}

func TestAReceiptAdmitsOnlyItsVisitorAndNotForLong(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t)
		h.Run([]step{
			create("x", `,"password":"secret","maxClicks":1`),
			create("other", `,"maxClicks":1`), {Do: "/other", Status: 302},
		})
		mine, theirs := openForm(t, h.Client, "/x"), openForm(t, h.Client, "/x")
		again := step{Do: "visit POST /x", Body: mine, Status: 303, To: dest}
		h.Run([]step{
			again, again,
			{Do: "visit POST /x", Body: theirs, Status: 410, Has: "used up"},
			{Do: "visit POST /x", Body: mine, Headers: with(visitor), Status: 410},
			{Do: "visit POST /x", Body: mine, Headers: with(iPhone), Status: 410},
			{Do: "visit POST /x", Body: "password=wrong&" + mine, Status: 401},
			{Do: "visit POST /x?" + mine, Body: "password=secret", Status: 410},
			{Do: "/x?" + mine, Status: 410},
			{Do: "visit POST /other", Body: mine, Status: 410},
			patch("x", `{"status":"disabled"}`), {Do: "visit POST /x", Body: mine, Status: 410},
			patch("x", `{"status":"active"}`),
		})
		h.Advance(time.Minute + time.Second)
		h.Run([]step{{Do: "visit POST /x", Body: mine, Status: 410}})
	})
}

func TestDoubleClicksNeverExceedTheLimit(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		nodes := startNodes(t, store)
		const people, limit = 20, 3
		nodes[0].Run([]step{create("x", fmt.Sprintf(`,"confirm":true,"maxClicks":%d`, limit))})
		var bodies [people]string
		for i := range bodies {
			bodies[i] = openForm(t, nodes[0].Client, "/x")
		}
		type answer struct{ person, status int }
		answers := servertest.Parallel(2*people, func(i int) answer {
			return answer{i / 2, submit(nodes[i%2].Client, "/x", bodies[i/2])}
		})
		statuses := map[int]int{}
		for a, times := range answers {
			if times != 2 {
				t.Errorf("person %d got %d for only one of two submits", a.person, a.status)
			}
			statuses[a.status]++
		}
		if statuses[303] != limit || statuses[410] != people-limit {
			t.Errorf("the people got %v", statuses)
		}
		wantClicks(t, nodes, "x", limit)
	})
}
