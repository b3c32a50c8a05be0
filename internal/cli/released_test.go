package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hop/internal/testutil/released"
)

func TestReleasedCommands(t *testing.T) {
	var names []string
	p := &program{getenv: func(name string) string {
		if strings.HasPrefix(name, "HOP_") {
			names = append(names, "variable "+name)
		}
		if name == "HOP_CONFIG" {
			return os.DevNull
		}
		return map[string]string{"HOME": t.TempDir()}[name]
	}}
	root := p.root()
	// Loading the settings asks getenv for each variable that hop reads.
	load := p.run(nothing)
	if err := load(root, nil); err != nil {
		t.Fatal(err)
	}
	names = append(names, commandNames("", root)...)
	for name, code := range map[string]int{
		"done": exitDone, "failed": exitFailed, "usage": exitUsage,
		"not-found": exitNotFound, "conflict": exitConflict, "unavailable": exitUnavailable,
	} {
		names = append(names, fmt.Sprint("exit ", name, " ", code))
	}
	released.Check(t, "../../testdata/released/commands.txt", names)
}

func nothing(context.Context, []string) error { return nil }

// commandNames lists a command under each of its names, with its flags and subcommands.
func commandNames(parent string, cmd *cobra.Command) (names []string) {
	for _, name := range append([]string{cmd.Name()}, cmd.Aliases...) {
		path := parent + name
		names = append(names, "command "+path)
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			value := " VALUE"
			if f.NoOptDefVal != "" {
				value = ""
			}
			names = append(names, "flag "+path+" --"+f.Name+value)
			if f.Shorthand != "" {
				names = append(names, "flag "+path+" -"+f.Shorthand+" is --"+f.Name)
			}
		})
		for _, sub := range cmd.Commands() {
			names = append(names, commandNames(path+" ", sub)...)
		}
	}
	return names
}
