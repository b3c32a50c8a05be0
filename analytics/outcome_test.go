package analytics

import (
	"fmt"
	"slices"
	"testing"

	"hop/store"
)

func TestOutcomesOfNamesPastAFullBreakdownCountAsOther(t *testing.T) {
	referrers := Dimensions()[slices.IndexFunc(Dimensions(), func(d Dimension) bool { return d.Filter == "referrer" })]
	for _, hasOther := range []bool{true, false} {
		var r Report
		for i := range maxRows {
			r.Referrers = append(r.Referrers, Row{Name: fmt.Sprint("site", i), Clicks: 9})
		}
		if hasOther {
			r.Referrers = append(r.Referrers, Row{Name: store.Other, Clicks: 9})
		}
		referrers.SetOutcomes(&r, map[string]*Outcomes{"site0": {Count: 1}, "rare": {Count: 2}, "rarer": {Count: 4}})
		first, last := r.Referrers[0], r.Referrers[len(r.Referrers)-1]
		if len(r.Referrers) != maxRows+1 || first.Conversions.Count != 1 || last.Name != store.Other || last.Conversions.Count != 6 {
			t.Errorf("of %d rows, the first has %+v and %q has %+v", len(r.Referrers), first.Conversions, last.Name, last.Conversions)
		}
	}
}
