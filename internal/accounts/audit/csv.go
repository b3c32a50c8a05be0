package audit

import (
	"context"
	"fmt"
	"io"
	"time"

	"hop/internal/access"
	"hop/internal/platform/spreadsheet"
)

// WriteCSV writes every entry that matches the filter, newest first, so that a
// spreadsheet takes no text for a formula. It ignores the filter's Limit, and
// holds one page in memory. If the caller or the filter is refused, it writes nothing.
func (l *Log) WriteCSV(ctx context.Context, caller access.Caller, f Filter, out io.Writer) error {
	w := spreadsheet.NewWriter(out, []string{"time", "actor", "action", "target", "workspace", "detail"})
	var rows [][]string
	f.Limit = MaxPage
	for {
		page, err := l.List(ctx, caller, f)
		if err != nil {
			return err
		}
		for _, e := range page.Entries {
			rows = append(rows, e.cells())
		}
		if err := w.WriteAll(rows); err != nil {
			return fmt.Errorf("writing the audit log: %w", err)
		}
		if page.Next == "" {
			return nil
		}
		rows = rows[:0]
		f.Cursor = page.Next
	}
}

func (e Entry) cells() []string {
	cells := []string{e.Time.Format(time.RFC3339)}
	for _, text := range []string{string(e.Actor), string(e.Action), e.Target, string(e.Workspace), e.Detail} {
		cells = append(cells, spreadsheet.EscapeCell(text))
	}
	return cells
}
