package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"hop/internal/platform/localpath"
	"hop/internal/platform/version"
)

// manCommand is for packagers, and so is hidden.
func (p *program) manCommand() *cobra.Command {
	return &cobra.Command{
		Use: "man DIR", Short: "Write a manual page for each command", Hidden: true, Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p.parsed = true
			if err := localpath.Check(args[0]); err != nil {
				return err
			}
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
	cmd.InitDefaultHelpFlag()
	cmd.Use += " [flags]" // cobra leaves that out once they are hidden
	cmd.Long = cmp.Or(cmd.Long, cmd.Short) + takeOptions("OPTIONS", cmd.NonInheritedFlags()) + takeOptions("GLOBAL OPTIONS", cmd.InheritedFlags())
	var page strings.Builder
	if err := doc.GenMan(cmd, &doc.GenManHeader{Section: "1", Source: "hop " + version.String(), Manual: "hop manual"}, &page); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1"), []byte(page.String()), 0o644)
}

// takeOptions returns a section of Markdown that lists flags as the help does.
// It hides them from cobra, which would give each a default but no argument.
func takeOptions(title string, flags *pflag.FlagSet) string {
	if !flags.HasAvailableFlags() {
		return ""
	}
	var section strings.Builder
	fmt.Fprintf(&section, "\n\n# %s\n", title)
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		f.Hidden = true
		if f.Shorthand != "" {
			fmt.Fprintf(&section, "**-%s**, ", f.Shorthand)
		}
		fmt.Fprintf(&section, "**--%s**", f.Name)
		argument, usage := pflag.UnquoteUsage(f)
		if argument != "" {
			fmt.Fprintf(&section, " *%s*", argument)
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
			usage += " (default `" + strings.Trim(f.DefValue, "[]") + "`)"
		}
		fmt.Fprintf(&section, "\n: %s\n\n", usage)
	})
	return section.String()
}
