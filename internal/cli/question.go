package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// interactive reports whether a person can see a question and answer it.
func (p *program) interactive() bool {
	in, ok := p.stdin.(*os.File)
	out, alsoOK := p.stderr.(*os.File)
	return ok && alsoOK && term.IsTerminal(int(in.Fd())) && term.IsTerminal(int(out.Fd()))
}

// confirm asks a question. Any answer but yes is no.
func (p *program) confirm(question string) bool {
	answer := strings.ToLower(p.ask(question + " [y/N]"))
	return answer == "y" || answer == "yes"
}

// ask returns the line that is typed in answer to a question.
func (p *program) ask(question string) string {
	fmt.Fprint(p.stderr, question, " ")
	answers := bufio.NewScanner(p.stdin)
	answers.Scan()
	return strings.TrimSpace(answers.Text())
}
