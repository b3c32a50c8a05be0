// Package testenv finds the programs and data that some tests need. A test
// that lacks one is skipped by name, or fails when CI=true.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Lacks skips the test for want of something, or fails it under CI=true.
func Lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is missing, and CI=true allows no skips", what)
	}
	t.Skipf("needs %s", what)
}

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Lacks(t, "the program "+name)
	return ""
}

// Corpus returns the path of a file of public test data in the folder that
// HOP_CORPUS names.
func Corpus(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("HOP_CORPUS")
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); dir == "" || err != nil {
		Lacks(t, name+" in the folder named by HOP_CORPUS")
	}
	return path
}
