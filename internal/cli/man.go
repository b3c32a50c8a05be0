package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"hop/internal/version"
)

// manCommand is for packagers, and so is hidden.
func (p *program) manCommand() *cobra.Command {
	return &cobra.Command{
		Use: "man DIR", Short: "Write a manual page for each command", Hidden: true, Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p.parsed = true
			if err := os.MkdirAll(args[0], 0o755); err != nil {
				return err
			}
			return p.writeManuals(cmd.Root(), args[0])
		},
	}
}

func (p *program) writeManuals(cmd *cobra.Command, dir string) error {
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			if err := p.writeManuals(sub, dir); err != nil {
				return err
			}
		}
	}
	p.showSettingsOf(cmd)
	var page strings.Builder
	if err := doc.GenMan(cmd, &doc.GenManHeader{Section: "1", Source: "hop " + version.String(), Manual: "hop manual"}, &page); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1"), []byte(page.String()), 0o644)
}
