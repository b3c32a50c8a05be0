package source

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"hop/internal/platform/fault"
)

// wholeLine is the separator of a file with one column, whose URLs may hold commas.
const wholeLine = "\n"

// openDelimited prepares to read CSV, TSV or a plain list.
func (f *File) openDelimited(head []byte) error {
	t, separator, err := findTable(head)
	if err != nil {
		return err
	}
	f.container = "csv"
	if t.header == 0 && separator == wholeLine {
		f.Format = "url-list"
	}
	for _, name := range t.names {
		if err := checkText(Place{Line: t.header}, name); err != nil {
			return err
		}
	}
	f.noteUnread(t.layout)
	f.scan = func(ctx context.Context, yield func(*record) error) error {
		text, err := f.text(ctx)
		if err != nil {
			return err
		}
		rows := splitter{newLines(text), separator}
		for row, ok := rows.next(); ok; row, ok = rows.next() {
			if r := t.record(row); r != nil {
				if err := yield(r); err != nil {
					return err
				}
			}
		}
		return rows.err
	}
	return nil
}

// findTable picks the separator under which the file's start makes most sense.
func findTable(head []byte) (best *table, separator string, err error) {
	separators := []string{"\t", ",", ";", "|", wholeLine}
	heads := map[string][]gridRow{}
	known := 0
	for _, s := range separators {
		rows := splitter{newLines(bytes.NewReader(head)), s}
		for row, ok := rows.next(); ok && len(heads[s]) < headRows; row, ok = rows.next() {
			heads[s] = append(heads[s], row)
		}
		if len(heads[s]) > 0 && fault.Is(heads[s][0].err, fault.TooLarge) {
			return nil, "", located(heads[s][0].at, heads[s][0].err)
		}
		t, n := findHeader(heads[s])
		if t != nil && (n > known || n == known && len(t.names) > len(best.names)) {
			best, separator, known = t, s, n
		}
	}
	if best != nil {
		if len(best.names) == 1 {
			separator = wholeLine
		}
		return best, separator, nil
	}
	for _, s := range separators {
		split, links, first := 0, 0, gridRow{}
		for _, row := range heads[s] {
			for i, value := range row.values {
				if isURL(Trim(value)) {
					links++
					if len(row.values) > 1 {
						split++
					}
					// "https://example.com/a,b" may be one URL, or one with its alias.
					if i == 0 && s != "\t" && first.values == nil && !isEmpty(row.values[1:]) {
						first = row
					}
					break
				}
			}
		}
		if s != wholeLine && split*2 <= links {
			continue
		}
		if first.values != nil {
			return nil, "", needsHeader(first.at, strings.Join(first.values, s))
		}
		if t, err := withoutHeader(heads[s]); t != nil || err != nil {
			return t, s, err
		}
	}
	return nil, "", notLinks()
}

// splitter splits text into rows as RFC 4180 does. Unlike encoding/csv it
// allows padding after a quoted cell, and a quote that is never closed costs
// one row and not the rest of the file.
type splitter struct {
	*lines
	separator string
}

// maxCellLines bounds the lines of one row, and so the search for a closing quote.
const maxCellLines = 100

var errOpenQuote = errors.New("a cell starts with a quote that is not closed within the limit of 100 lines or 4 MiB")

func (s splitter) next() (gridRow, bool) {
	for {
		l, ok := s.lines.next()
		if !ok {
			return gridRow{}, false
		}
		row := gridRow{at: Place{Line: l.number}, err: errLongLine}
		if !l.tooLong {
			row.values, row.err = s.split(l.text)
		}
		if row.err != nil || !isEmpty(row.values) {
			return row, true
		}
	}
}

func (s splitter) split(text string) ([]string, error) {
	if !strings.Contains(text, `"`) {
		if err := columnLimit.check(strings.Count(text, s.separator) + 1); err != nil {
			return nil, err
		}
		return strings.Split(text, s.separator), nil
	}
	var values []string
	joined := 0
	for more := true; more; {
		if err := columnLimit.check(len(values) + 1); err != nil {
			return nil, err
		}
		var value string
		if inside, quoted := strings.CutPrefix(strings.TrimLeft(text, " "), `"`); quoted {
			value, rest, lines, closed := s.quoted(inside, joined)
			rest = strings.TrimLeft(rest, " ")
			if after, ok := strings.CutPrefix(rest, s.separator); closed && (ok || rest == "") {
				values, text, more, joined = append(values, value), after, ok, lines
				continue
			}
			if !closed || lines > joined {
				return nil, errOpenQuote
			}
			// In `"Best" of 2024` the quotes are part of the text.
		}
		value, text, more = strings.Cut(text, s.separator)
		values = append(values, value)
	}
	s.skip(joined)
	return values, nil
}

// quoted reads up to a closing quote, which may be on a later line. It is told
// and returns how many following lines belong to the row.
func (s splitter) quoted(text string, joined int) (value, rest string, lines int, closed bool) {
	var cell strings.Builder
	for {
		before, after, found := strings.Cut(text, `"`)
		cell.WriteString(before)
		switch {
		case !found:
			next, ok := s.peek(joined)
			if !ok || next.tooLong || joined == maxCellLines || s.aheadSize(joined+1) > maxValue {
				return "", "", joined, false
			}
			cell.WriteByte('\n')
			text, joined = next.text, joined+1
		case strings.HasPrefix(after, `"`):
			cell.WriteByte('"')
			text = after[1:]
		default:
			return cell.String(), after, joined, true
		}
	}
}
