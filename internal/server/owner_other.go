//go:build !unix

package server

// actAsOwner does nothing where new files take their directory's permissions.
func actAsOwner(string) (undo func() error, err error) { return nil, nil }
