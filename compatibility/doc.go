// Package compatibility tests that a program written against a release of hop
// still finds what it uses. Each test compares a running server with a list in
// testdata/released.
//
// The other lists there are checked by TestReleasedCommands in internal/cli, by
// TestReleasedPages in web/dashboard and, for Go names, by tools/goapi.
// "make compatibility" runs all the checks. At a release, "make renew-released"
// adds the new names to the lists.
package compatibility
