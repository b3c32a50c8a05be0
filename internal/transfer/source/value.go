package source

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// isBlank reports whether a cell says that it has no value.
func isBlank(cell string) bool {
	if len(cell) > len("unlimited") {
		return false
	}
	switch strings.ToLower(cell) {
	case "", "-", "–", "—", "n/a", "null", `\n`, "none", "never", "unlimited", "[]", "{}":
		return true
	}
	return false
}

var (
	// A count is whole, so a mark before three digits can only group thousands.
	groupedCount = regexp.MustCompile(`^([1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?:\.\d{3})+|(?:[ '’]\d{3})+))(?:[.,]00?)?$`)
	decimalCount = regexp.MustCompile(`^\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?$`)
	zeroFraction = regexp.MustCompile(`[.,]0+$`)
	errCount     = errors.New("is not a whole number")
)

// maxCount is the largest count that every JSON reader holds exactly.
const maxCount = 1<<53 - 1

func parseCount(cell string) (uint64, error) {
	if isBlank(cell) {
		return 0, nil
	}
	if n, err := strconv.ParseUint(cell, 10, 53); err == nil {
		return n, nil
	}
	cell = norm.NFKC.String(cell)
	if m := groupedCount.FindStringSubmatch(cell); m != nil {
		cell = strings.Map(func(r rune) rune {
			if r < '0' || r > '9' {
				return -1
			}
			return r
		}, m[1])
	}
	n, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	if err != nil || !decimalCount.MatchString(cell) || n != math.Trunc(n) || n > maxCount {
		return 0, errCount
	}
	return uint64(n), nil
}

// keyword reduces a cell that holds one of a few known words to lower case.
func keyword(cell string) string {
	return strings.TrimSuffix(strings.ToLower(norm.NFKC.String(cell)), ".")
}

func parseFlag(cell string, unset bool) (bool, error) {
	if isBlank(cell) {
		return unset, nil
	}
	// A tool that reads a column of 0 and 1 as decimals saves them as 0.0 and 1.0.
	switch zeroFraction.ReplaceAllString(keyword(cell), "") {
	case "true", "t", "yes", "y", "1", "on", "x":
		return true, nil
	case "false", "f", "no", "n", "0", "off":
		return false, nil
	}
	return false, errors.New("is neither yes nor no")
}

// isSet reports whether a cell holds anything but a plain no. It reads cells
// such as "password" and "banned", where an unclear value must keep the link closed.
func isSet(cell string) bool {
	set, err := parseFlag(cell, false)
	return set || err != nil
}

// parseStatus reports whether a status is one of a link that leads nowhere.
// Archiving or hiding a link only takes it off a list.
func parseStatus(cell string) (closed bool, err error) {
	switch keyword(cell) {
	case "", "active", "enabled", "live", "ok", "on", "public", "published", "visible", "archived", "hidden", "200", "301", "302", "307", "308":
		return false, nil
	case "disabled", "inactive", "deactivated", "off", "paused", "draft", "private", "expired", "deleted", "removed", "purged",
		"banned", "blocked", "flagged", "suspended", "spam", "quarantined", "404", "410":
		return true, nil
	}
	return false, errors.New(`is unknown; write "active" or "disabled", or rename the column`)
}
