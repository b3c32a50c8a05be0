package dashboard

import (
	"regexp"
	"testing"

	"hop/internal/testutil/released"
)

func TestReleasedPages(t *testing.T) {
	// A wildcard's name is no part of an address.
	wildcard := regexp.MustCompile(`\{\w+\}`)
	var names []string
	for _, route := range new(Dashboard).routes() {
		names = append(names, wildcard.ReplaceAllString(route.Pattern, "{}"))
	}
	released.Check(t, "../../testdata/released/dashboard.txt", names)
}
