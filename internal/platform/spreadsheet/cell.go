// Package spreadsheet keeps users' text from being run or converted when a spreadsheet opens a CSV file.
package spreadsheet

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// FormulaStarts holds the characters that make a cell a formula.
	FormulaStarts = "=+-@＝＋－＠"
	// cellBreaks start a new cell in a spreadsheet that expects another
	// separator than the comma, whatever the quotes.
	cellBreaks = ";\t\r\n"
)

// converted matches what a spreadsheet would turn into a number, a date or a
// truth value, and save back changed.
var converted = regexp.MustCompile(`(?i)^(?:[\d.(][\d.,:/ e%)+-]*|true|false|(?:\d+[-/ .]?)?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/ .]?\d+|\d+[-/ .]?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)$`)

// EscapeCell returns text as hop's CSV holds it: with an apostrophe wherever a
// spreadsheet could see the start of a formula or of a value to convert.
// UnescapeCell takes them away again.
func EscapeCell(text string) string {
	var cell strings.Builder
	if first, _ := utf8.DecodeRuneInString(text); !needsApostrophe(text) && (unicode.IsSpace(first) || converted.MatchString(text)) {
		cell.WriteByte('\'')
	}
	for text != "" {
		part := firstPart(text)
		if needsApostrophe(part) {
			cell.WriteByte('\'')
		}
		cell.WriteString(part)
		text = text[len(part):]
	}
	return cell.String()
}

// UnescapeCell returns the text that EscapeCell was given.
func UnescapeCell(cell string) string {
	var text strings.Builder
	for cell != "" {
		part := firstPart(cell)
		text.WriteString(strings.TrimPrefix(part, "'"))
		cell = cell[len(part):]
	}
	return text.String()
}

// firstPart returns text up to and including its first cell break.
func firstPart(text string) string {
	if i := strings.IndexAny(text, cellBreaks); i >= 0 {
		return text[:i+1]
	}
	return text
}

func needsApostrophe(text string) bool {
	part := firstPart(text)
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(part, func(r rune) bool { return r == '"' || unicode.IsSpace(r) }))
	return strings.HasPrefix(part, "'") || strings.ContainsRune(FormulaStarts, first)
}
