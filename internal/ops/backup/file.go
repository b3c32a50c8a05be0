package backup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"hop/internal/platform/fault"
)

// partialInfix lies between a file's name and the random end of the name under
// which it is written.
const partialInfix = ".partial-"

// WriteFile stores at path the archive that write produces, readable by its
// owner alone. The file appears, or replaces an older one, only once it is
// whole, verified and durable. A symbolic link at path is followed.
func WriteFile(path string, write func(io.Writer) error) (_ Summary, err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return Summary{}, fault.New(fault.Invalid, "%q is not a regular file; name a file to write the backup to", path)
	}
	dir := filepath.Dir(path)
	f, err := os.CreateTemp(dir, filepath.Base(path)+partialInfix+"*")
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return Summary{}, fmt.Errorf("cannot write a backup in %q: %w", dir, cause.Err)
	}
	if err != nil {
		return Summary{}, fmt.Errorf("creating the backup's file: %w", err)
	}
	defer func() {
		if err != nil {
			_ = f.Close()
			_ = os.Remove(f.Name())
		}
	}()
	if err := write(f); err != nil {
		return Summary{}, err
	}
	if err := f.Sync(); err != nil {
		return Summary{}, fmt.Errorf("syncing the backup: %w", err)
	}
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return Summary{}, fmt.Errorf("rewinding the backup: %w", err)
	}
	summary, err := Verify(f)
	if err != nil {
		return Summary{}, fmt.Errorf("the new backup was discarded: %w", err)
	}
	if err := f.Close(); err != nil {
		return Summary{}, fmt.Errorf("closing the backup: %w", err)
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return Summary{}, fmt.Errorf("giving the backup its name: %w", err)
	}
	if err := syncDir(dir); err != nil {
		return Summary{}, fmt.Errorf("syncing the backup's directory: %w", err)
	}
	return summary, nil
}

func syncDir(dir string) error {
	if runtime.GOOS == "windows" { // has no such call
		return nil
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer d.Close()
	return d.Sync()
}
