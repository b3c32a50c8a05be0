//go:build unix

package clicklog

import (
	"bufio"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// A pipe that nobody reads is a disk that has stopped.
func TestStuckFileDropsAndCounts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	l := open(t, path)
	stop := run(l)

	const visits = 100_000
	for range visits {
		record(l, "a")
	}
	dropped := l.Dropped()
	if dropped == 0 || dropped > visits-20_000 {
		t.Errorf("%d of %d lines were dropped", dropped, visits)
	}
	lines := bufio.NewScanner(pipe)
	for range visits - dropped {
		if !lines.Scan() {
			t.Fatal(lines.Err())
		}
	}
	stop()
	if l.Written()+l.Dropped() != visits {
		t.Errorf("%d written and %d dropped, of %d", l.Written(), l.Dropped(), visits)
	}
}
