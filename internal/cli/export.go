package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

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
			export, err := c.open(get("/export").with(map[string]string{"format": format, "workspace": workspace}))
			if err != nil {
				return err
			}
			defer export.Close()
			if terminalWidth(c.stdout) > 0 {
				err = copyToTerminal(c.stdout, export)
			} else {
				_, err = io.Copy(c.stdout, export)
			}
			if err != nil {
				return fmt.Errorf("the export is not whole: %w", err)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&format, "format", "jsonl", "jsonl or csv")
	cmd.Flags().StringVar(&workspace, "workspace", "", "write only the links of the workspace `NAME`")
	return cmd
}

// copyToTerminal copies lines that hold users' text.
func copyToTerminal(w io.Writer, r io.Reader) error {
	lines := bufio.NewReader(r)
	for {
		line, err := lines.ReadString('\n')
		if line != "" {
			fmt.Fprintln(w, safe(strings.TrimRight(line, "\r\n")))
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
