// Package ops holds what an operator does to the whole store. Its subpackages
// write archives, examine an installation and report on it.
package ops

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/ops/backup"
	"hop/store"
)

// Check returns the faults that it finds.
type Check func(context.Context) ([]string, error)

// Config is what a Service needs.
type Config struct {
	Store store.Store
	// Flush stores the clicks that are still in memory.
	Flush func(context.Context) error
	// Checks each describe the faults in records that are opaque to the store, such as the single visits.
	Checks []Check
	Now    func() time.Time
	Log    *slog.Logger
}

// Service backs up and checks the store, for callers who may.
type Service struct{ cfg Config }

// New returns a Service.
func New(c Config) *Service { return &Service{cfg: c} }

// Backup writes an archive of everything, secrets included. It calls open with
// a name for the file once it knows that the caller may have it.
func (s *Service) Backup(ctx context.Context, caller access.Caller, open func(filename string) io.Writer) error {
	if err := caller.Check(access.MakeBackups); err != nil {
		return err
	}
	// A full disk fails the flush, and is when a backup is wanted most.
	if err := s.cfg.Flush(ctx); err != nil {
		s.cfg.Log.Warn("the backup lacks the latest clicks, which could not be stored", "error", err)
	}
	// The entry comes first, so that a download that breaks off is recorded too.
	s.RecordBackup(ctx, caller.Name, "on request")
	now := s.cfg.Now()
	out := open("hop-" + now.UTC().Format("20060102-150405") + ".backup")
	if _, err := backup.Write(ctx, out, s.cfg.Store, now); err != nil {
		return fmt.Errorf("writing a backup: %w", err)
	}
	return nil
}

// RecordBackup notes a backup in the audit log. A store that takes no writes must
// still be backed up, so a failure goes to hop's own log instead.
func (s *Service) RecordBackup(ctx context.Context, by store.Owner, detail string) {
	entry := audit.Entry{Time: s.cfg.Now(), Actor: by, Action: audit.BackupMade, Target: "the whole store", Detail: detail}
	if err := s.cfg.Store.Commit(ctx, store.Change{Records: entry.Writes()}); err != nil {
		s.cfg.Log.Warn("a backup could not be recorded in the audit log", "actor", by, "error", err)
	}
}

// CheckStore reads everything and verifies it against the indexes.
func (s *Service) CheckStore(ctx context.Context, caller access.Caller) (store.CheckReport, error) {
	if err := caller.Check(access.CheckStore); err != nil {
		return store.CheckReport{}, err
	}
	report, err := s.cfg.Store.Check(ctx)
	if err != nil {
		return report, fmt.Errorf("checking the store: %w", err)
	}
	problems := report.Problems
	for _, check := range s.cfg.Checks {
		found, err := check(ctx)
		if err != nil {
			return report, fmt.Errorf("checking the store's records: %w", err)
		}
		problems = append(problems, found...)
	}
	report.Problems = append([]string{}, problems[:min(len(problems), store.MaxProblems)]...)
	return report, nil
}
