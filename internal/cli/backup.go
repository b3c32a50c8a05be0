package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"hop/internal/backup"
	"hop/internal/fault"
	"hop/internal/server"
	"hop/store"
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

// report prints a result under --json, and otherwise a message about it.
func report[T any](p *program, result T, format string, args ...any) error {
	if p.settings.JSON {
		return printJSON(p, result)
	}
	fmt.Fprintln(p.stderr, safe(fmt.Sprintf(format, args...)))
	return nil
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

func (p *program) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use: "check", Short: "Verify the store and its indexes", Args: arguments(0, 0),
		RunE: p.withClient(server.MustExist, func(c *client, _ []string) error {
			result, _, err := call[store.CheckReport](c, get("/check"))
			if err != nil {
				return err
			}
			if c.settings.JSON {
				err = printJSON(c.program, result)
			} else {
				fmt.Fprintf(c.stdout, "Checked %s, %s, %s and %s: %s\n", count(result.Links, "link"), count(result.Codes, "code"),
					count(result.Rollups, "rollup"), count(result.Records, "record"), count(uint64(len(result.Problems)), "problem"))
				for _, problem := range result.Problems {
					fmt.Fprintln(c.stdout, " ", safe(problem))
				}
			}
			if len(result.Problems) > 0 {
				return errors.New(`the store is damaged; "hop restore" loads a backup into a new directory`)
			}
			return err
		}),
	}
}

func (p *program) copyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "copy DIR|URL", Short: "Copy the whole installation to an empty data directory or database", Args: arguments(1, 1),
		Long: `Copy links, statistics, accounts and keys from the store that --data or
--database names to an empty one, and verify the copy. Stop every server first.`,
		Example: "  hop copy postgres://hop@db.example.com/hop\n  hop copy /var/lib/hop --database postgres://hop@db.example.com/hop",
		RunE: p.run(func(ctx context.Context, args []string) (err error) {
			if err := p.onThisMachine("copy"); err != nil {
				return err
			}
			to := p.settings
			to.Database, to.DatabaseReplica = args[0], ""
			if !strings.Contains(args[0], "://") {
				to.Database = ""
				if to.Data, err = filepath.Abs(args[0]); err != nil {
					return err
				}
			}
			ctx, stop := untilSignal(ctx)
			defer stop()
			counts, err := server.Copy(ctx, &p.settings, &to, p.host())
			if err != nil {
				return err
			}
			return report(p, counts, "Copied and verified %s, %s and %s", count(counts.Links, "link"), count(counts.Rollups, "rollup"), count(counts.Records, "record"))
		}),
	}
}
