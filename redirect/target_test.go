package redirect

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
	"pgregory.net/rapid"

	"hop/analytics"
	"hop/store"
)

// The model lists, for each condition, whether it holds, and takes the first rule with no false.
func TestTheFirstRuleThatWhollyHoldsDecides(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(values ...string) string { return rapid.SampledFrom(values).Draw(t, "value") }
		some := func(values ...string) []string {
			return rapid.SliceOfN(rapid.SampledFrom(values), 0, 2).Draw(t, "values")
		}
		second := func() time.Time { return time.Unix(rapid.Int64Range(0, 3).Draw(t, "second"), 0) }
		ref := pick("a", "b")
		who := traits{at: second(), acceptLanguage: pick("", "de", "fr"), query: new(fasthttp.Args), Visitor: analytics.Visitor{
			Country: analytics.Country(pick("", "DE", "FR")), Device: analytics.Device(pick("mobile", "tablet")),
			System: analytics.System(pick("iOS", "Linux")), Referrer: pick("", "a.example", "b.example"),
		}}
		who.query.Set("ref", ref)

		link, want := store.Link{URL: "own"}, "own"
		for i := range rapid.IntRange(0, 8).Draw(t, "rules") {
			c := store.Condition{Countries: some("DE", "FR"), Devices: some("mobile", "tablet"), Systems: some("iOS", "Linux"), Languages: some("de", "fr"), Referrers: some("a.example", "b.example")}
			var holds []bool
			for value, list := range map[*string][]string{
				(*string)(&who.Country): c.Countries, (*string)(&who.Device): c.Devices, (*string)(&who.System): c.Systems, &who.acceptLanguage: c.Languages, &who.Referrer: c.Referrers,
			} {
				holds = append(holds, len(list) == 0 || slices.Contains(list, *value))
			}
			switch pick("", "after", "before", "query") {
			case "after":
				c.After = new(second())
				holds = append(holds, who.at.Unix() >= c.After.Unix())
			case "before":
				c.Before = new(second())
				holds = append(holds, who.at.Unix() < c.Before.Unix())
			case "query":
				c.Query = map[string]string{"ref": pick("a", "b")}
				holds = append(holds, c.Query["ref"] == ref)
			}
			link.Rules = append(link.Rules, store.Rule{If: c, URL: fmt.Sprint(i)})
			if want == "own" && !slices.Contains(holds, false) {
				want = fmt.Sprint(i)
			}
		}
		if got := choose(&link, &who).url; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestVariantsFollowTheirWeights(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		link := store.Link{ID: store.LinkID(rapid.Uint64().Draw(t, "id")), Options: store.Options{Variants: []store.Variant{{Name: "first", Weight: 1}}}}
		for i, weight := range rapid.SliceOfN(rapid.IntRange(0, 100), 1, 4).Draw(t, "weights") {
			link.Variants = append(link.Variants, store.Variant{Name: fmt.Sprint(i), Weight: weight})
		}
		const visitors = 10_000
		got := map[string]float64{}
		for id := range uint64(visitors) {
			got[choose(&link, &traits{Visitor: analytics.Visitor{ID: id}}).variant]++
		}
		for _, v := range link.Variants {
			want := visitors * float64(v.Weight) / float64(totalWeight(link.Variants))
			if math.Abs(got[v.Name]-want) > 7*math.Sqrt(want) {
				t.Fatalf("%v got %v visitors, want about %v", v, got[v.Name], want)
			}
		}
	})
}
