package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hop/analytics"
	"hop/internal/platform/fault"
	"hop/web/api"
)

const topRows = 5

func (p *program) statsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "stats [CODE]", Short: "Show the clicks of a link, or of all links", Args: arguments(0, 1),
		Example: "  hop stats spring --from 2026-12-01 --interval week\n  hop stats --country DE --device mobile",
	}
	params := queryFlags(cmd, map[string]string{
		"from": "the first `DATE` (default 29 days before --to)", "to": "the last `DATE` (default today)",
		"tz":        "the time `ZONE`, such as Europe/Berlin (default the local one)",
		"interval":  "the `INTERVAL` of the chart: hour, day, week or month (default day)",
		"workspace": "count only the links in the workspace `NAME`",
	})
	filters := filterFlags(cmd)
	return p.linkCommand(cmd, func(c *client, link linkRef, _ []string) error {
		query := params()
		maps.Copy(query, filters())
		query["tz"] = cmp.Or(query["tz"], p.localZone())
		subject := "All links"
		if workspace := query["workspace"]; workspace != "" {
			subject = "The links in " + workspace
		}
		switch oneLink := cmd.Flags().NArg() > 0; {
		case oneLink && query["workspace"] != "":
			return fault.New(fault.Invalid, "give either a CODE or --workspace, not both")
		case oneLink:
			return show(c, link.at(get("/stats")).with(query), func(r analytics.Report) { c.printReport(link.code, query, &r) })
		}
		err := show(c, get("/stats").with(query), func(r analytics.Report) { c.printReport(subject, query, &r) })
		if err != nil || c.settings.JSON {
			return err
		}
		query["limit"] = fmt.Sprint(topRows)
		return show(c, get("/stats/links").with(query), func(top api.TopLinks) {
			var rows []analytics.Row
			for _, t := range top.Links {
				rows = append(rows, analytics.Row{Name: strings.TrimPrefix(t.Link.Domain+"/"+t.Link.Code, "/"), Clicks: t.Clicks})
			}
			c.printBreakdown("Top links", rows)
		})
	})
}

// localZone names this machine's zone for the server. Go does not keep the
// name, so without one the present offset has to do.
func (p *program) localZone() string {
	name := strings.TrimPrefix(p.getenv("TZ"), ":")
	if name == "" {
		name, _ = os.Readlink("/etc/localtime")
	}
	if _, below, ok := strings.Cut(name, "zoneinfo/"); ok {
		name = below
	}
	if _, err := time.LoadLocation(name); err == nil && name != "" && name != "Local" {
		return name
	}
	if _, offset := p.now().Zone(); offset != 0 {
		return p.now().Format("-07:00")
	}
	return "UTC"
}

func (p *program) printReport(subject string, query map[string]string, r *analytics.Report) {
	if len(r.Series) == 0 {
		return
	}
	from, to := cmp.Or(query["from"], r.Series[0].Time.Format(time.DateOnly)), cmp.Or(query["to"], "today")
	fmt.Fprintf(p.stdout, "%s, %s to %s (%s)\n\n", safe(subject), safe(from), safe(to), safe(query["tz"]))
	totals := []string{count(r.Clicks, "click")}
	if r.Visitors != nil {
		totals = append(totals, count(*r.Visitors, "visitor"))
	}
	fmt.Fprintf(p.stdout, "  %s   %s\n", strings.Join(totals, "   "), count(r.Bots, "bot"))
	if r.Bots > 0 {
		fmt.Fprintln(p.stdout, "  Bots are counted apart from clicks: curl, crawlers, link previews and prefetches.")
	}
	if r.Clicks == 0 {
		return
	}
	fmt.Fprintln(p.stdout)
	layout := time.DateOnly
	if query["interval"] == "hour" {
		layout = "2006-01-02 15:04"
	}
	for _, line := range chart(r.Series, layout, cmp.Or(terminalWidth(p.stdout), 80)) {
		fmt.Fprintln(p.stdout, line)
	}
	for _, d := range analytics.Dimensions() {
		if d.Informative(r) {
			p.printBreakdown(d.Title, d.Rows(r))
		}
	}
}

func (p *program) printBreakdown(title string, rows []analytics.Row) {
	if len(rows) == 0 {
		return
	}
	if len(rows) > topRows+1 {
		rest := analytics.Row{Name: fmt.Sprintf("(%d more)", len(rows)-topRows)}
		for _, row := range rows[topRows:] {
			rest.Clicks += row.Clicks
		}
		rows = append(rows[:topRows:topRows], rest)
	}
	fmt.Fprintf(p.stdout, "\n%s\n", title)
	for _, line := range bars(rows) {
		fmt.Fprintln(p.stdout, line)
	}
}
