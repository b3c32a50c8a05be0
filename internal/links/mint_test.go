package links

import (
	"testing"

	"hop/internal/testutil/pebbletest"
)

func TestTwoMintsNeverShareANumber(t *testing.T) {
	s := pebbletest.New(t)
	mints, seen := [2]mint{{store: s}, {store: s}}, map[string]bool{}
	for i := range 6 * reservation {
		m := &mints[i%2]
		_, code, err := m.take(t.Context())
		if err != nil || seen[code] {
			t.Fatalf("take %d gave %q again, or %v", i, code, err)
		}
		if seen[code] = true; m.next == m.end && m.spare == nil {
			t.Fatalf("after take %d the range is used up, and the next has not been asked for", i)
		}
	}
}
