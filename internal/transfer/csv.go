package transfer

import (
	"cmp"
	"context"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"hop/internal/platform/spreadsheet"
	"hop/internal/transfer/source"
	"hop/store"
)

// The last column holds, as JSON, what the others do not show. It repeats a link's
// restrictions, such as its expiry, so that one emptied cell does not lift them.
var csvHeader = []string{
	"code", "domain", "shortUrl", "url", "title", "tags", "status", "protected", "owner", "createdAt", "expiresAt", "maxClicks", "clicks", "hop",
}

// workspaceColumn is where the column "workspace" goes, if there are workspaces.
var workspaceColumn = slices.Index(csvHeader, "owner") + 1

func (x *exporter) writeCSV(ctx context.Context, out io.Writer) error {
	// Without the byte-order mark, Excel takes the text for a legacy encoding.
	if _, err := io.WriteString(out, "\ufeff"); err != nil {
		return err
	}
	w := csv.NewWriter(out)
	w.UseCRLF = true
	write := func(workspace string, cells []string) error {
		if len(x.workspaces) > 0 {
			cells = slices.Insert(slices.Clip(cells), workspaceColumn, workspace)
		}
		return w.Write(cells)
	}
	if err := write("workspace", csvHeader); err != nil {
		return err
	}
	err := x.eachLink(ctx, func(l *store.Link, tally store.Tally) error {
		rest := linkEntryOf(l, tally)
		rest.Type, rest.URL, rest.Tags, rest.Owner, rest.CreatedAt, rest.Clicks = "", "", nil, "", time.Time{}, 0
		if oneLine(l.Title) == l.Title {
			rest.Title = ""
		}
		protected, maxClicks := "no", ""
		if l.Guarded() {
			protected = "yes"
		}
		if l.MaxClicks > 0 {
			maxClicks = strconv.FormatUint(l.MaxClicks, 10)
		}
		text := spreadsheet.EscapeCell
		return write(text(string(l.Workspace)), []string{
			text(oneLine(l.Codes[0].Text)), text(l.Domain), text(x.cfg.Domains.ShortURL(l.Key())), text(l.URL), text(oneLine(l.Title)),
			text(tagsCell(l.Tags)), string(l.Status()), protected, text(string(l.Owner)), timeCell(l.CreatedAt), timeCell(l.ExpiresAt),
			maxClicks, strconv.FormatUint(tally.Clicks, 10), text(compactJSON(rest)),
		})
	})
	w.Flush()
	return cmp.Or(err, w.Error())
}

// oneLine returns text as a cell can keep it: without line ends or padding.
func oneLine(text string) string {
	return source.Trim(strings.Join(strings.FieldsFunc(text, unicode.IsControl), " "))
}

func tagsCell(tags []string) string {
	if slices.ContainsFunc(tags, func(tag string) bool { return strings.ContainsAny(tag, ",[") || oneLine(tag) != tag }) {
		return compactJSON(tags)
	}
	return strings.Join(tags, ", ")
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}

func compactJSON[T linkEntry | []string](value T) string {
	var text strings.Builder
	_ = newEncoder(&text).Encode(value) // a stored link always makes JSON
	return strings.TrimSuffix(text.String(), "\n")
}

// restoreCSV completes a link from the JSON in the last column of hop's own CSV.
// Where a plain cell is filled too, that cell wins, because a person may have edited it.
func restoreCSV(c *candidate, row *source.Row) error {
	l := &c.link
	l.Owner, l.Workspace = store.Owner(row.Own.Owner), store.Workspace(row.Own.Workspace)
	c.namesWorkspaces = row.Own.HasWorkspaces
	status := store.Status(row.Own.Status)
	if row.Own.Rest != "" {
		rest, err := decode[linkEntry]([]byte(row.Own.Rest))
		if err != nil {
			return err
		}
		saved, err := rest.link()
		if err != nil {
			return err
		}
		if len(c.codes) == 1 && c.codes[0].Text == oneLine(saved.Codes[0].Text) {
			l.ID, l.Version, l.UpdatedAt = saved.ID, saved.Version, saved.UpdatedAt
			c.codes = oldCodes(cmp.Or(row.Host, saved.Domain), c.codes[0].folder(), saved.Codes)
		}
		if l.Title == oneLine(saved.Title) {
			l.Title = saved.Title
		}
		saved.ExpiresAt, saved.MaxClicks = cmp.Or(l.ExpiresAt, saved.ExpiresAt), cmp.Or(l.MaxClicks, saved.MaxClicks)
		l.Workspace = cmp.Or(l.Workspace, saved.Workspace)
		l.Options, l.Quarantined = saved.Options, saved.Quarantined
		c.totals.Bots, c.totals.Spent = rest.Bots, rest.Spent
		status = cmp.Or(status, saved.Status())
	}
	if status == store.StatusQuarantined {
		status = store.StatusActive
		l.Quarantined = true
	}
	if state := slices.Index(states, status); state >= 0 {
		l.State = store.State(state)
	}
	return nil
}
