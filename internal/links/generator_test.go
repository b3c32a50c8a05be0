package links

import (
	"testing"

	"hop/internal/testutil/pebbletest"
)

func TestTwoGeneratorsNeverShareANumber(t *testing.T) {
	s := pebbletest.New(t)
	generators, seen := [2]codeGenerator{{store: s}, {store: s}}, map[string]bool{}
	for i := range 6 * rangeSize {
		g := &generators[i%2]
		_, code, err := g.take(t.Context())
		if err != nil || seen[code] {
			t.Fatalf("take %d gave %q again, or %v", i, code, err)
		}
		seen[code] = true
		if g.next == g.end && g.prefetched == nil {
			t.Fatalf("after take %d the range is used up, and the next has not been asked for", i)
		}
	}
}
