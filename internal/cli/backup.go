package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"hop/internal/ops/backup"
	"hop/internal/platform/fault"
	"hop/internal/platform/localpath"
	"hop/internal/server"
	"hop/internal/transfer/spill"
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
	if err := localpath.Check(args[0]); err != nil {
		return err
	}
	download := func(ctx context.Context, w io.Writer) error {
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
		// Signals are not caught here: a write to a full pipe would not notice one, and there is no file to remove.
		return download(ctx, p.stdout)
	}
	ctx, stop := untilSignal(ctx)
	defer stop()
	summary, err := backup.WriteFile(args[0], func(w io.Writer) error { return download(ctx, w) })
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
		Long: `Load an archive that "hop backup" wrote. It is verified before anything is written.
With - in place of FILE, the archive comes from standard input, and is first
saved in the system's temporary directory.`,
		RunE: p.run(p.restore),
	}
}

func (p *program) restore(ctx context.Context, args []string) error {
	if err := p.onThisMachine("restore"); err != nil {
		return err
	}
	file, err := p.openInput(args[0])
	if err != nil {
		return err
	}
	defer file.Close()
	// An archive is read more than once, so one from a pipe is saved first.
	archive, seekable := file.ReadCloser.(io.ReadSeeker)
	if !seekable || file.size < 0 {
		saved, err := spill.Create("")
		if err != nil {
			return err
		}
		defer saved.Close()
		size, err := io.Copy(saved, file)
		if err != nil {
			return fmt.Errorf("saving the archive: %w", err)
		}
		archive = io.NewSectionReader(saved, 0, size)
	}
	ctx, stop := untilSignal(ctx)
	defer stop()
	summary, err := server.Restore(ctx, &p.settings, p.host(), archive)
	if err != nil {
		return err
	}
	return report(p, summary, "Restored %s as of %s", count(summary.Links, "link"), moment(&summary.Time))
}
