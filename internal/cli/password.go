package cli

import (
	"bufio"
	"fmt"
	"os"

	"golang.org/x/term"

	"hop/internal/platform/fault"
)

// readPassword asks twice on a terminal, and otherwise takes the first line of standard input.
func (p *program) readPassword() (string, error) {
	file, ok := p.stdin.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		lines := bufio.NewScanner(p.stdin)
		if !lines.Scan() || lines.Text() == "" {
			return "", fault.New(fault.Invalid, "a password is needed: type it at a terminal, or give it as a line on standard input")
		}
		return lines.Text(), nil
	}
	var typed [2]string
	for i, prompt := range []string{"Password: ", "Again: "} {
		fmt.Fprint(p.stderr, prompt)
		line, err := term.ReadPassword(int(file.Fd()))
		fmt.Fprintln(p.stderr)
		if err != nil {
			return "", err
		}
		typed[i] = string(line)
	}
	if typed[0] != typed[1] || typed[0] == "" {
		return "", fault.New(fault.Invalid, "the two passwords differ, or are empty")
	}
	return typed[0], nil
}
