package cli

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"hop/internal/ops/backup"
	"hop/internal/platform/fault"
	"hop/internal/server"
)

func (p *program) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Write everything to one checksummed archive", Args: arguments(1, 1),
		Long: `Write links, statistics, accounts and keys to one consistent archive, with or
without a running server. FILE appears only once it is whole and verified.
With - in place of FILE, the archive goes to standard output.`,
		RunE: p.run(p.backup),
	}
}

func (p *program) backup(ctx context.Context, args []string) error {
	ctx, stop := untilSignal(ctx)
	defer stop()
	download := func(w io.Writer) error {
		return p.connect(ctx, server.MustExist, func(c *client) error {
			archive, err := c.open(get("/backup"))
			if err != nil {
				return err
			}
			defer archive.Close()
			_, err = io.Copy(w, archive)
			return err
		})
	}
	if args[0] == "-" {
		if terminalWidth(p.stdout) > 0 {
			return fault.New(fault.Invalid, "an archive is not for a terminal; name a file, or use a pipe")
		}
		return download(p.stdout)
	}
	summary, err := backup.WriteFile(args[0], download)
	if err != nil {
		return err
	}
	return report(p, summary, "Backed up %s to %s", count(summary.Links, "link"), args[0])
}

// onThisMachine refuses --server for a command that opens a store itself.
func (p *program) onThisMachine(command string) error {
	if p.settings.Server != "" {
		return fault.New(fault.Invalid, "%s works on a store directly, and takes no --server", command)
	}
	return nil
}

func (p *program) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use: "restore FILE", Short: "Load a backup into an empty data directory or database", Args: arguments(1, 1),
		RunE: p.run(func(ctx context.Context, args []string) error {
			if err := p.onThisMachine("restore"); err != nil {
				return err
			}
			archive, err := os.Open(args[0])
			if err != nil {
				return fault.New(fault.Invalid, "%v", err)
			}
			defer archive.Close()
			ctx, stop := untilSignal(ctx)
			defer stop()
			summary, err := server.Restore(ctx, &p.settings, p.host(), archive)
			if err != nil {
				return err
			}
			return report(p, summary, "Restored %s as of %s", count(summary.Links, "link"), moment(&summary.Time))
		}),
	}
}
