package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

// download writes a reply that holds lines of users' text to standard output. An error calls the reply what.
func (c *client) download(r request, what string) error {
	body, err := c.open(r)
	if err != nil {
		return err
	}
	defer body.Close()
	if terminalWidth(c.stdout) > 0 {
		err = copyToTerminal(c.stdout, body)
	} else {
		_, err = io.Copy(c.stdout, body)
	}
	if err != nil {
		return fmt.Errorf("%s is not whole: %w", what, err)
	}
	return nil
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
