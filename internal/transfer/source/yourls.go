package source

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"hop/internal/platform/fault"
	"hop/internal/platform/text"
	"hop/internal/transfer/spill"
)

// The names of YOURLS's two tables end in these, after a prefix that each installation chooses.
const linksSuffix, logSuffix = "url", "log"

// maxLogTables bounds the click logs whose unreadable rows are counted.
const maxLogTables = 1000

// The columns of YOURLS's two tables, for a dump that does not name them.
var (
	urlColumns = []string{"keyword", "url", "title", "timestamp", "ip", "clicks"}
	logColumns = []string{"click_id", "click_time", "shorturl", "referrer", "user_agent", "ip_address", "country_code"}
)

// Visit is one row of a click log.
type Visit struct {
	Time time.Time
	// Referrer is empty for a direct visit.
	Referrer, UserAgent, Address, Country string
}

// is reports whether the table is YOURLS's of this suffix, and returns its prefix.
func (t *sqlTable) is(suffix string, needs ...string) (prefix string, ok bool) {
	prefix, ok = strings.CutSuffix(t.name, suffix)
	for _, name := range needs {
		ok = ok && (t.columns == nil || slices.Contains(t.columns, name))
	}
	return prefix, ok
}

// namesOr returns the table's columns, or else the usual ones. Plugins add
// theirs at the end.
func (t *sqlTable) namesOr(usual []string) []string {
	if t.columns == nil {
		return usual
	}
	return t.columns
}

func (t tuple) check(names []string) error {
	if t.tooLarge != nil {
		return t.tooLarge
	}
	if len(t.values) < len(names) || t.table.columns != nil && len(t.values) > len(names) {
		return fmt.Errorf("the row has %d values, but the table has %d columns", len(t.values), len(names))
	}
	return t.err
}

// openDump prepares to read a YOURLS database. The click log may come before
// or after the links, so this pass indexes it by code, on disk.
func (f *File) openDump(ctx context.Context) error {
	// The number of links is not known yet, so it is estimated from the file's size.
	f.visits = spill.NewMap(f.opts.TempDir, int(min(f.size/256, 1<<22)))
	var links, prefix string
	type damage struct {
		rows  int
		first Place
	}
	unreadable := map[string]damage{}
	err := f.tuples(ctx, func(row tuple) error {
		if p, ok := row.table.is(linksSuffix, "keyword", "url"); ok && (row.table.columns != nil || row.tooLarge != nil || len(row.values) >= len(urlColumns)) {
			if links != "" && links != row.table.name {
				return invalid("%v: the dump holds the links of two installations, in %s and %s; dump one pair of tables at a time", row.at, fault.Quote(links), fault.Quote(row.table.name))
			}
			links, prefix = row.table.name, p
		}
		p, ok := row.table.is(logSuffix, "click_time", "shorturl")
		if !ok {
			return nil
		}
		code, visit, ok := f.packVisit(row)
		if ok {
			return f.visits.Add(p+"\x00"+code, visit)
		}
		if d, seen := unreadable[p]; seen {
			unreadable[p] = damage{d.rows + 1, d.first}
		} else if len(unreadable) < maxLogTables {
			unreadable[p] = damage{1, row.at}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if links == "" {
		return invalid("this SQL dump has no rows of a YOURLS links table, such as yourls_url; dump that table with its data")
	}
	if d, ok := unreadable[prefix]; ok {
		f.note("rows of the click log that cannot be read and are left out of the history: %d, the first on %v", d.rows, d.first)
	}
	f.Format, f.logPrefix = "yourls-sql", prefix+"\x00"
	f.scan = func(ctx context.Context, yield func(*record) error) error {
		var l *layout
		return f.tuples(ctx, func(row tuple) error {
			if row.table.name != links {
				return nil
			}
			if names := row.table.namesOr(urlColumns); l == nil || !slices.Equal(l.names, names) {
				l = newLayout(names)
				l.origin = yourls
				// Whatever columns plugins have added, these two are YOURLS's own.
				l.index[colCode], l.index[colURL], l.index[colShortURL] = slices.Index(names, "keyword"), slices.Index(names, "url"), -1
				f.noteUnread(l)
			}
			r := l.record(row.at, row.values)
			r.err = cmp.Or(row.check(l.names), r.err)
			return yield(r)
		})
	}
	return nil
}

// maxVisitText bounds each text of a visit. YOURLS's own columns are shorter.
const maxVisitText = 1000

// packVisit returns a log row's code, and the rest as Unix seconds followed by
// four texts, each ended by a NUL.
func (f *File) packVisit(row tuple) (code string, packed []byte, ok bool) {
	names := row.table.namesOr(logColumns)
	if row.check(names) != nil {
		return "", nil, false
	}
	value := func(name string) string {
		if i := slices.Index(names, name); i >= 0 {
			return strings.ReplaceAll(row.values[i], "\x00", "")
		}
		return ""
	}
	at, err := f.dateParser.parse(value("click_time"), false)
	if err != nil || at.IsZero() {
		return "", nil, false
	}
	packed = binary.LittleEndian.AppendUint64(make([]byte, 0, 256), uint64(at.Unix()))
	for _, name := range logColumns[3:] {
		packed = append(append(packed, text.Truncate(value(name), maxVisitText)...), 0)
	}
	return parseCode(value("shorturl"), "", false).Text, packed, true
}

// Visits calls fn for each logged visit of a code, in the reverse of the file's
// order, until fn returns an error. Only a YOURLS dump has any.
func (f *File) Visits(code string, fn func(Visit) error) error {
	if f.visits == nil {
		return nil
	}
	return f.visits.Each(f.logPrefix+code, func(packed []byte) error {
		texts := strings.Split(string(packed[8:]), "\x00")
		if texts[0] == "direct" {
			texts[0] = ""
		}
		return fn(Visit{time.Unix(int64(binary.LittleEndian.Uint64(packed)), 0).UTC(), texts[0], texts[1], texts[2], texts[3]})
	})
}
