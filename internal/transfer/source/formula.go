package source

import (
	"regexp"
	"strings"

	"hop/internal/platform/spreadsheet"
)

// convertedCode matches what a spreadsheet saves in place of a code such as 1e5 or mar2.
var convertedCode = regexp.MustCompile(`^(?:\d(?:[.,]\d+)?E\+\d\d+|\d\d?-(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec))$`)

// unescape removes the apostrophes that the origin adds to keep a spreadsheet from running formulas.
func (o *origin) unescape(cell string) string {
	switch {
	case !strings.Contains(cell, "'"):
	case o == hop:
		return spreadsheet.UnescapeCell(cell)
	case len(cell) > 1 && cell[0] == '\'' && strings.ContainsAny(cell[1:2], spreadsheet.FormulaStarts) && o != yourls:
		return cell[1:]
	}
	return cell
}
