package testenv

import (
	"fmt"
	"os"
	"os/exec"
)

// InstallHop puts the hop program at path. It copies the one that
// HOP_TEST_BINARY names, which "make test" builds once for all packages.
// Without that variable it builds the program.
func InstallHop(path string) error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags", "-s -w", "-o", path, "hop")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if built := os.Getenv("HOP_TEST_BINARY"); built != "" {
		// Another process does the copying. A file that this one had open for
		// writing could leak into a child, and would then be refused as "busy".
		cmd = exec.Command("cp", built, path)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
