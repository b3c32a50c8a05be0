package released

import (
	"os"
	"path/filepath"
	"testing"
)

// recorder counts a check's complaints in place of failing the test.
type recorder struct {
	testing.TB
	complaints int
}

func (r *recorder) Errorf(string, ...any) { r.complaints++ }

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		name, renew, before, after string
		current                    []string
		complaints                 int
	}{
		{name: "a new name", before: "b\n", current: []string{"a", "b"}, after: "b\n"},
		{name: "a lost name", before: "a\nb\n", current: []string{"b"}, after: "a\nb\n", complaints: 1},
		{name: "an empty list", current: []string{"a"}, complaints: 1},
		{name: "renewing adds", renew: "true", before: "b\n", current: []string{"b", "a"}, after: "a\nb\n"},
		{name: "renewing keeps a lost name", renew: "true", before: "b\n", current: []string{"a"}, after: "a\nb\n", complaints: 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("HOP_RENEW_RELEASED", c.renew)
			list := filepath.Join(t.TempDir(), "list.txt")
			if err := os.WriteFile(list, []byte(c.before), 0o644); err != nil {
				t.Fatal(err)
			}
			r := &recorder{TB: t}
			Check(r, list, c.current)
			after, _ := os.ReadFile(list)
			if r.complaints != c.complaints || string(after) != c.after {
				t.Errorf("got %d complaints and the list %q, want %d and %q", r.complaints, after, c.complaints, c.after)
			}
		})
	}
}
