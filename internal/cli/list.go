package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"hop/internal/links"
	"hop/internal/platform/text"
	"hop/internal/server"
	"hop/web/api"
)

type listOptions struct {
	text, tag, status, health, sort, owner, domain, cursor string
	limit                                                  int
	all                                                    bool
}

func (p *program) listCommand() *cobra.Command {
	var o listOptions
	cmd := &cobra.Command{Use: "list [TEXT]", Short: "List and search links", Args: arguments(0, 1), RunE: p.withClient(server.MustExist, o.run)}
	f := cmd.Flags()
	f.StringVarP(&o.text, "search", "q", "", "only links with this `TEXT` in a code, destination, title or tag")
	f.StringVar(&o.tag, "tag", "", "only links with this `TAG`")
	f.StringVar(&o.status, "status", "", "only links with this `STATUS`: active, disabled, quarantined, deleted or all (default all but deleted)")
	f.StringVar(&o.health, "health", "", "only links whose destination has this `HEALTH`: ok, moved, broken or unknown")
	f.StringVar(&o.owner, "owner", "", "only the links of the owner with this `NAME`")
	f.StringVar(&o.domain, "domain", "", "only the links of the domain with this `HOST`")
	f.StringVar(&o.sort, "sort", "", "the `ORDER`: newest, oldest or clicks (default newest)")
	f.IntVar(&o.limit, "limit", links.DefaultPage, "show `N` links, up to 1000")
	f.StringVar(&o.cursor, "cursor", "", "start at the `CURSOR` that an earlier page gave")
	f.BoolVar(&o.all, "all", false, "show every page; with --json, one on each line")
	return cmd
}

func (o *listOptions) run(c *client, args []string) error {
	if len(args) > 0 {
		o.text = args[0]
	}
	if o.all {
		o.limit = links.MaxPage
	}
	header := []string{"SHORT URL", "CLICKS", "STATUS", "CREATED", "DESTINATION"}
	withHealth := false
	for {
		page, reply, err := call[links.Page](c, get("/links").with(map[string]string{
			"q": o.text, "tag": o.tag, "status": o.status, "health": o.health, "owner": o.owner, "domain": o.domain,
			"sort": o.sort, "limit": strconv.Itoa(o.limit), "cursor": o.cursor,
		}))
		if err != nil {
			return err
		}
		if header != nil && anyHealth(page.Links) {
			header = slices.Insert(header, healthColumn, "HEALTH")
			withHealth = true
		}
		if c.settings.JSON {
			c.printRaw(reply)
		} else {
			c.printTable(header, c.linkRows(page.Links, withHealth), `No links match. "hop create URL" makes one.`)
		}
		if !o.all && !c.settings.JSON {
			c.printNextPage("--all, or --cursor", page.Next)
		}
		if !o.all || page.Next == "" {
			return nil
		}
		o.cursor = page.Next
		header = nil // only the first page has one
	}
}

const healthColumn = 3

func (c *client) linkRows(page []links.Link, withHealth bool) (rows [][]string) {
	for i := range page {
		l := &page[i]
		created, _, _ := strings.Cut(moment(&l.CreatedAt), " ")
		row := []string{l.ShortURL, number(l.Clicks), c.status(l), created, l.URL}
		if withHealth {
			row = slices.Insert(row, healthColumn, healthCell(l.Health))
		}
		rows = append(rows, row)
	}
	return rows
}

func (p *program) missedCommand() *cobra.Command {
	return &cobra.Command{
		Use: "missed", Short: "List the unknown codes that are visited most", Args: arguments(0, 0),
		RunE: p.withClient(server.MustExist, func(c *client, _ []string) error {
			return show(c, get("/missed"), func(list api.Missed) {
				var rows [][]string
				for _, m := range list.Missed {
					rows = append(rows, []string{number(m.Visits), moment(&m.LastSeen), m.Domain + "/" + text.EscapeInvisible(m.Code)})
				}
				c.printTable([]string{"VISITS", "LAST SEEN", "CODE"}, rows, "No unknown code has been visited lately.")
			})
		}),
	}
}
