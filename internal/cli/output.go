package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"
)

// unsafeRune reports whether a terminal could take r for an instruction.
func unsafeRune(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escapeUnsafe(s string, escape func(rune) string) string {
	var out strings.Builder
	for _, r := range s {
		if unsafeRune(r) {
			out.WriteString(escape(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// safe escapes the characters in users' text that a terminal would act on, including line breaks.
func safe(s string) string {
	return escapeUnsafe(s, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// safeLines is safe for text of several lines.
func safeLines(s string) string {
	lines := strings.Split(s, "\n")
	for i := range lines {
		lines[i] = safe(lines[i])
	}
	return strings.Join(lines, "\n")
}

// printRaw prints JSON. It also escapes the control characters that JSON allows unescaped.
func (p *program) printRaw(reply []byte) {
	fmt.Fprintln(p.stdout, escapeUnsafe(strings.TrimSpace(string(reply)), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
}

func printJSON[T any](p *program, value T) error {
	var line strings.Builder
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	err := enc.Encode(value)
	if err == nil {
		p.printRaw([]byte(line.String()))
	}
	return err
}

// report prints a result under --json, and otherwise a message about it.
func report[T any](p *program, result T, format string, args ...any) error {
	if p.settings.JSON {
		return printJSON(p, result)
	}
	fmt.Fprintln(p.stderr, safe(fmt.Sprintf(format, args...)))
	return nil
}

// errorTrackingFile remembers its first error, so that a command whose output is lost fails.
type errorTrackingFile struct {
	file *os.File
	err  error
}

func (w *errorTrackingFile) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	w.err = cmp.Or(w.err, err)
	return n, err
}

func (w *errorTrackingFile) Fd() uintptr { return w.file.Fd() }

// terminalWidth returns 0 if w is not a terminal.
func terminalWidth(w io.Writer) int {
	if f, ok := w.(interface{ Fd() uintptr }); ok {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil {
			return width
		}
	}
	return 0
}

// printTable prints rows under a header, or the message on stderr if there are
// none. On a terminal, lines are cut to its width, so the longest column goes last.
func (p *program) printTable(header []string, rows [][]string, none string) {
	if len(rows) == 0 {
		fmt.Fprintln(p.stderr, none)
		return
	}
	t := table.NewWriter()
	t.SetStyle(table.Style{Box: table.BoxStyle{PaddingRight: "  "}})
	if header != nil {
		rows = append([][]string{header}, rows...)
	}
	for _, cells := range rows {
		row := make(table.Row, len(cells))
		for i, cell := range cells {
			row[i] = safe(cell)
		}
		t.AppendRow(row)
	}
	width := terminalWidth(p.stdout)
	for line := range strings.Lines(t.Render()) {
		line = strings.TrimRight(line, " \n")
		if width > 0 && header != nil {
			line = text.Snip(line, width, "…")
		}
		fmt.Fprintln(p.stdout, line)
	}
}

// printNextPage says which flags show the rest of a list, if there is a next cursor.
func (p *program) printNextPage(flags, next string) {
	if next != "" {
		fmt.Fprintf(p.stderr, "There are more: add %s %s\n", flags, safe(next))
	}
}

func number(n uint64) string { return humanize.Comma(int64(n)) }

// count gives a number with its noun: "1 click", "2 clicks".
func count(n uint64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// moment shows a time in the local zone, and nil as "never".
func moment(t *time.Time) string {
	if t == nil {
		return "never"
	}
	return t.Local().Format("2006-01-02 15:04")
}
