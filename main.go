// Command hop is a URL shortener in one binary.
package main

import (
	"os"

	"hop/internal/cli"
)

func main() { os.Exit(cli.Main()) }
