package conversions_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"hop/internal/reports/conversions"
	"hop/internal/server/servertest"
)

// longName is too long for a click id to hold.
var longName = strings.Repeat("é", 60)

func variants(weightOfA int) string {
	return fmt.Sprintf(`"variants": [{"name": "a", "weight": %d, "url": "https://shop.example/a"},
		{"name": %q, "weight": 1, "url": "https://shop.example/b"}]`, weightOfA, longName)
}

func experiment(hop *servertest.Hop, query string) conversions.Experiment {
	return servertest.JSON[conversions.Experiment](hop.API(http.MethodGet, "/links/test/experiment?"+query, "").Want(http.StatusOK))
}

// visit clicks as one of many people, and returns whether they got the variant a, with their click id.
func visit(hop *servertest.Hop, person int) (gotA bool, id string) {
	to := must(url.Parse(hop.Visit("/test", fmt.Sprint("User-Agent: ", servertest.Firefox, person)).Header.Get("Location")))
	return to.Path == "/a", to.Query().Get("hop_id")
}

func TestAnExperimentCountsVisitorsAndStartsAfresh(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, backEnd servertest.Store) {
		hop := backEnd.Start(t)
		hop.Create(`{"alias": "test", ` + variants(1) + `, ` + shop + `}`)
		var onA, onB []int
		var earlyID string
		for person := 0; len(onA) < 30 || len(onB) < 30; person++ {
			if gotA, id := visit(hop, person); gotA {
				onA, earlyID = append(onA, person), id
			} else {
				onB = append(onB, person)
			}
		}
		// One visitor who keeps coming back decides nothing.
		for range 30 {
			_, id := visit(hop, onA[0])
			report(hop.Client, id, `"name": "purchase"`).Want(http.StatusCreated)
		}
		got := experiment(hop, "")
		if a := got.Variants[0]; got.Winner != nil || a.Converted != 1 || a.Visitors+1 < uint64(len(onA)) || a.Visitors > uint64(len(onA)) {
			t.Errorf("with %d visitors of a: %s", len(onA), text(got))
		}
		hop.API(http.MethodPost, "/links/test/experiment/end", "").Want(http.StatusConflict)

		for _, person := range onB[:30] {
			_, id := visit(hop, person)
			report(hop.Client, id, `"name": "signup"`).Want(http.StatusCreated)
		}
		hop.Restart()
		hop.API(http.MethodPatch, "/links/test", `{"title": "No change to the test"}`).Want(http.StatusOK)
		again := experiment(hop, "")
		if b := again.Variants[1]; again.Winner == nil || *again.Winner != longName || again.Variants[0] != got.Variants[0] || b.Interval[0] >= b.Rate {
			t.Errorf("after 30 sign-ups: %s", text(again))
		}
		if got := experiment(hop, "conversion=purchase"); got.Winner != nil || got.Variants[1].Converted != 0 {
			t.Errorf("by purchases: %s", text(got))
		}

		hop.API(http.MethodPost, "/links/test/experiment/end", "").Want(http.StatusOK)
		if gotA, _ := visit(hop, onA[0]); gotA {
			t.Error("a visitor still gets the variant that lost")
		}
		hop.API(http.MethodPatch, "/links/test", `{`+variants(2)+`}`).Want(http.StatusOK)
		visit(hop, onB[0])
		hop.API(http.MethodPatch, "/links/test", `{`+variants(1)+`}`).Want(http.StatusOK)
		report(hop.Client, earlyID, `"name": "late"`).Want(http.StatusCreated)
		must(0, hop.Conversions.Flush(t.Context()))
		for _, v := range experiment(hop, "").Variants {
			if v.Visitors != 0 || v.Converted != 0 {
				t.Errorf("the new test starts with %+v", v)
			}
		}
	})
}
