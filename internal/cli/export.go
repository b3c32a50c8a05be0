package cli

import (
	"github.com/spf13/cobra"

	"hop/internal/server"
)

func (p *program) exportCommand() *cobra.Command {
	var format, workspace string
	cmd := &cobra.Command{
		Use: "export", Short: "Write all links to standard output", Args: arguments(0, 0),
		Long: `Write all links as JSON Lines, with their domains, history and statistics, or
as CSV for a spreadsheet. "hop import" reads both. An admin's export holds
the hashes of links' passwords. No export holds accounts or keys.`,
		Example: "  hop export > links.jsonl\n  hop export --format csv > links.csv",
		RunE: p.withClient(server.MustExist, func(c *client, _ []string) error {
			return c.download(get("/export").with(map[string]string{"format": format, "workspace": workspace}), "the export")
		}),
	}
	cmd.Flags().StringVar(&format, "format", "jsonl", "jsonl or csv")
	cmd.Flags().StringVar(&workspace, "workspace", "", "write only the links of the workspace `NAME`")
	return cmd
}
