package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"hop/internal/platform/fault"
	"hop/store"
)

const (
	// nameLayout names a scheduled backup after its time in UTC.
	nameLayout = "hop-auto-20060102T150405Z.backup"
	// retryInterval follows a failure, unless the schedule's own is shorter.
	retryInterval = 10 * time.Minute
	// longestWait is how often the clock is read, since a timer stops while the machine sleeps.
	longestWait = time.Minute
)

// Schedule describes regular backups. Its directory must be one installation's alone.
type Schedule struct {
	Dir      string
	Interval time.Duration
	// Keep is how many backups to keep, at least 1.
	Keep int
	// Flush, if set, moves pending clicks into the store before each backup. If
	// it fails, as on a full disk, the backup is made without them.
	Flush func(context.Context) error
	// Made, if set, is given the file name of each new backup.
	Made func(name string)
	// Failed, if set, is told of each backup that fails.
	Failed func(error)
	Now    func() time.Time
	Log    *slog.Logger
}

// Validate says what is wrong with the settings, if anything.
func (s Schedule) Validate() error {
	switch {
	case s.Dir == "":
		return fault.New(fault.Invalid, "scheduled backups need a directory")
	case s.Interval < time.Second:
		return fault.New(fault.Invalid, "the interval between backups must be a second or more, not %v", s.Interval)
	case s.Keep < 1:
		return fault.New(fault.Invalid, "at least one backup must be kept, not %d", s.Keep)
	}
	return nil
}

// Run makes a backup whenever the newest in the directory is an interval old,
// until ctx ends. It logs failures and tries again, so it returns an error only
// for an invalid schedule. It removes an old backup only after making a new one.
func Run(ctx context.Context, from store.Store, s Schedule) error {
	if err := s.Validate(); err != nil {
		return err
	}
	for ctx.Err() == nil {
		wait, err := s.step(ctx, from)
		if err != nil && ctx.Err() == nil {
			wait = min(s.Interval, retryInterval)
			s.Log.Error("the scheduled backup failed", "dir", s.Dir, "error", err, "retry", wait)
			if s.Failed != nil {
				s.Failed(err)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	return nil
}

// step makes a backup if one is due, and otherwise says how long to wait.
func (s Schedule) step(ctx context.Context, from store.Store) (time.Duration, error) {
	now := s.Now()
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return 0, fmt.Errorf("creating the backup directory: %w", err)
	}
	earlier, partial, err := s.listBackups(now)
	if err != nil {
		return 0, fmt.Errorf("listing earlier backups: %w", err)
	}
	if len(earlier) > 0 {
		if wait := earlier[len(earlier)-1].Add(s.Interval).Sub(now); wait > 0 {
			return min(wait, longestWait), nil
		}
	}
	for _, name := range partial {
		s.remove(name)
	}
	if s.Flush != nil {
		if err := s.Flush(ctx); err != nil {
			s.Log.Warn("the scheduled backup will lack the latest clicks", "error", err)
		}
	}
	path := filepath.Join(s.Dir, now.UTC().Format(nameLayout))
	summary, err := WriteFile(path, func(w io.Writer) error {
		_, err := Write(ctx, w, from, now)
		return err
	})
	if err != nil {
		return 0, err
	}
	s.Log.Info("wrote a backup", "file", path, "links", summary.Links)
	if s.Made != nil {
		s.Made(filepath.Base(path))
	}
	for _, at := range earlier[:max(len(earlier)+1-s.Keep, 0)] {
		s.remove(at.Format(nameLayout))
	}
	return 0, nil
}

// Newest returns the time of the latest scheduled backup in dir, or the zero time if there is none.
func Newest(dir string, now time.Time) (time.Time, error) {
	earlier, _, err := Schedule{Dir: dir}.listBackups(now)
	if len(earlier) > 0 {
		return earlier[len(earlier)-1], nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return time.Time{}, err
}

// listBackups returns the times of the schedule's backups, oldest first, and the
// names of those that a crash left unfinished. Backups from the future are left
// out: a clock that was once wrong must not stop the schedule or fill its quota.
func (s Schedule) listBackups(now time.Time) (earlier []time.Time, partial []string, err error) {
	files, err := os.ReadDir(s.Dir)
	if err != nil {
		return nil, nil, err
	}
	for _, file := range files {
		name, _, unfinished := strings.Cut(file.Name(), partialInfix)
		at, err := time.Parse(nameLayout, name)
		switch {
		case err != nil || at.Format(nameLayout) != name || !file.Type().IsRegular():
		case unfinished:
			partial = append(partial, file.Name())
		case !at.After(now):
			earlier = append(earlier, at)
		}
	}
	return earlier, partial, nil
}

func (s Schedule) remove(name string) {
	if err := os.Remove(filepath.Join(s.Dir, name)); err != nil {
		s.Log.Warn("an old backup was not removed", "error", err)
	}
}
