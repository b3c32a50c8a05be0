// Package released checks that the names which a release offered to other
// programs still exist. The lists of those names are in testdata/released.
package released

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Check fails the test for each line of a list that is not among the current
// names. New names are allowed.
//
// Under HOP_RENEW_RELEASED=true, which "make renew-released" sets, it adds the
// new names to the list. It never removes a line.
func Check(t testing.TB, list string, current []string) {
	t.Helper()
	text, err := os.ReadFile(list)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, name := range promised {
		if !slices.Contains(current, name) {
			t.Errorf("a release had this, and programs may rely on it: %s", name)
		}
	}
	if os.Getenv("HOP_RENEW_RELEASED") != "true" {
		if len(promised) == 0 {
			t.Errorf("%s is empty", filepath.Base(list))
		}
		return
	}
	all := slices.Concat(promised, current)
	slices.Sort(all)
	if err := os.WriteFile(list, []byte(strings.Join(slices.Compact(all), "\n")+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}
