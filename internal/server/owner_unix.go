//go:build unix

package server

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// actAsOwner makes a process that runs as root act as the owner of dir until
// undo is called, so that it leaves no file there that the service cannot open.
// undo is nil if nothing had to change.
func actAsOwner(dir string) (undo func() error, err error) {
	info, statErr := os.Stat(dir)
	if statErr != nil || os.Geteuid() != 0 {
		return nil, nil //nolint:nilerr // opening the store says what is wrong with the directory
	}
	owner, group := info.Sys().(*syscall.Stat_t), os.Getegid()
	if owner.Uid == 0 {
		return nil, nil
	}
	if err := errors.Join(syscall.Setegid(int(owner.Gid)), syscall.Seteuid(int(owner.Uid))); err != nil {
		return nil, fmt.Errorf("cannot act as the owner of %s: %w", dir, err)
	}
	return func() error { return errors.Join(syscall.Seteuid(0), syscall.Setegid(group)) }, nil
}
