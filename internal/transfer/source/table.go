package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hop/internal/platform/fault"
)

// headRows is how many rows are searched for a table's header.
const headRows = 100

// gridRow is a row of delimited text or of a worksheet that is not blank.
type gridRow struct {
	at     Place
	values []string
	err    error
}

// table turns the rows of a grid into records.
type table struct {
	*layout
	// header is the line of the names, or 0 if there is none.
	header int
	// variableWidth is set for a worksheet, where a row's length means nothing.
	variableWidth bool
}

// findHeader returns the table whose header is the row that names the most
// known columns before the first link, and how many it names. A title above
// the header may well be "Links".
func findHeader(head []gridRow) (best *table, known int) {
	for _, row := range head {
		if slices.ContainsFunc(row.values, func(v string) bool { return isURL(Trim(v)) }) {
			if best != nil {
				break
			}
			continue
		}
		names := make([]string, len(row.values))
		for i, value := range row.values {
			names[i] = Trim(value)
		}
		l := newLayout(names)
		n := 0
		for c := range columnCount {
			if l.has(c) {
				n++
			}
		}
		if l.has(colURL) && n >= known {
			best, known = &table{layout: l, header: row.at.Line}, n
		}
	}
	return best, known
}

// withoutHeader returns the table for rows that are each a URL, or a code and
// a URL. For other rows with URLs it returns an error, and for none, nil.
func withoutHeader(head []gridRow) (*table, error) {
	var t *table
	for _, row := range head {
		var filled, urls []int
		for i, value := range row.values {
			value = Trim(value)
			if isURL(value) {
				urls = append(urls, i)
			} else if value != "" {
				filled = append(filled, i)
			}
		}
		if len(urls) == 0 || isCommentOrTotal(row.values) {
			continue
		}
		if t == nil {
			t = &table{layout: newLayout(nil)}
			t.index[colURL] = urls[0]
		}
		if len(filled) == 1 && !t.has(colCode) {
			t.index[colCode] = filled[0]
		}
		if len(urls) > 1 || len(filled) > 1 || urls[0] != t.index[colURL] ||
			len(filled) == 1 && (filled[0] != t.index[colCode] || strings.Contains(Trim(row.values[filled[0]]), " ")) {
			return nil, needsHeader(row.at, strings.Join(row.values, ", "))
		}
		t.names = make([]string, max(len(t.names), len(row.values)))
	}
	if t != nil && t.has(colCode) {
		// Two words above the first link are a header in another language.
		if first := head[0]; len(first.values) > 1 && !slices.ContainsFunc(first.values, func(v string) bool { return isURL(Trim(v)) }) {
			return nil, needsHeader(first.at, strings.Join(first.values, ", "))
		}
	}
	return t, nil
}

func needsHeader(at Place, text string) error {
	return invalid(`%v: hop cannot tell what the parts of %s are; start the file with a line that names its columns, such as "url,alias,title", or just "url" if each line is one URL`, at, fault.Quote(text))
}

func notLinks() error {
	return invalid(`hop finds no links in this file: it needs a column named "url" or the like, a URL on each line, or another shortener's export; if the text is not UTF-8, name its encoding with --encoding`)
}

// noteUnread tells the user of columns that are skipped, in case one holds the
// codes or restricts links.
func (f *File) noteUnread(l *layout) {
	if unread := l.unread(); len(unread) > 0 {
		f.note("columns that were not read: %s", strings.Join(unread[:min(len(unread), 20)], ", "))
	}
}

// record returns nil for a row that is no link: the header, a comment or a total.
func (t *table) record(row gridRow) *record {
	switch {
	case row.at.Line <= t.header:
		return nil
	case row.err != nil:
		return &record{at: row.at, err: row.err}
	}
	r := t.layout.record(row.at, row.values)
	if url := r.cells[colURL]; !isURL(url) {
		repeatsHeader := t.header > 0 && url == t.names[t.index[colURL]]
		if repeatsHeader || t.origin != hop && isCommentOrTotal(row.values) {
			return nil
		}
	}
	if !t.variableWidth {
		r.err = cmp.Or(t.checkWidth(row.values), r.err)
	}
	return r
}

func (t *table) checkWidth(values []string) error {
	if len(values) > len(t.names) && !isEmpty(values[len(t.names):]) {
		return fmt.Errorf("the row has %d cells, but the table has %d columns; put quotes around a value that holds the separator", len(values), len(t.names))
	}
	if t.lastRestriction >= len(values) {
		return errors.New("the row ends early, before the cells that say whether its link is open")
	}
	return nil
}

func isEmpty(values []string) bool {
	return !slices.ContainsFunc(values, func(v string) bool { return Trim(v) != "" })
}

// isCommentOrTotal reports whether a row is a comment, a code fence or a line of sums.
func isCommentOrTotal(values []string) bool {
	for _, value := range values {
		value = Trim(value)
		if value != "" {
			return strings.HasPrefix(value, "# ") || value == "#" || strings.HasPrefix(value, "```") ||
				slices.Contains([]string{"total", "totals", "grandtotal", "sum"}, plainName(value))
		}
	}
	return false
}
