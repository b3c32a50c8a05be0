package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hop/internal/testutil/released"
)

func TestReleasedCommands(t *testing.T) {
	names := append(commandNames("", new(program).root()), variableNames(t)...)
	for name, code := range map[string]int{
		"done": exitDone, "failed": exitFailed, "usage": exitUsage,
		"not-found": exitNotFound, "conflict": exitConflict, "unavailable": exitUnavailable,
	} {
		names = append(names, fmt.Sprint("exit ", name, " ", code))
	}
	released.Check(t, "../../testdata/released/commands.txt", names)
}

// variableNames lists the variables that loading the settings asks for.
func variableNames(t *testing.T) (names []string) {
	home := t.TempDir()
	load := func(name, value string) (asked []string, err error) {
		env := map[string]string{"HOME": home, "HOP_CONFIG": os.DevNull, name: value}
		p := &program{getenv: func(name string) string {
			asked = append(asked, name)
			return env[name]
		}}
		err = p.run(func(context.Context, []string) error { return nil })(p.root(), nil)
		return asked, err
	}
	asked, err := load("", "")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range asked {
		// Only a secret can come from a file. For other settings, NAME_FILE is ignored.
		if strings.HasSuffix(name, "_FILE") {
			if _, err := load(name, filepath.Join(home, "missing")); err == nil {
				continue
			}
		}
		if strings.HasPrefix(name, "HOP_") {
			names = append(names, "variable "+name)
		}
	}
	return names
}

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
