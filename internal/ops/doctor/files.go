package doctor

import (
	"time"

	"github.com/dustin/go-humanize"

	"hop/internal/ops/backup"
	"hop/internal/platform/localpath"
)

// Files describes what can be examined without the store.
type Files struct {
	// Data is the data directory, and Disk measures its disk. With a database, both are unset.
	Data string
	Disk func() (free, total uint64, err error)
	// Config is the file of settings, if any, and Secrets are the keys in it that hold one.
	Config  string
	Secrets []string
	// BackupDir is empty if no backups are scheduled.
	BackupDir      string
	BackupInterval time.Duration
	Now            func() time.Time
}

func (f *Files) checkFiles() []Finding {
	return append(f.checkPermissions(), f.checkDisk(), f.checkBackups())
}

const (
	// lowDisk is the free space below which to warn, unless a quarter of the disk is free.
	lowDisk = 1 << 30
	// fullDisk is the free space below which the store is about to refuse writes.
	fullDisk = 128 << 20
)

// DiskIsLow reports whether a disk has so few bytes free that its operator should be warned.
func DiskIsLow(free, total uint64) bool { return free < min(lowDisk, total/4) }

func (f *Files) checkDisk() Finding {
	const c = check("disk")
	if err := localpath.Check(f.Data); err != nil {
		return c.result(Problem, "The links are not stored where --data says: %v.", err).
			withAdvice("Set --data to a directory, or name a PostgreSQL database with --database.")
	}
	if f.Disk == nil {
		return c.result(Skipped, "The links are on the database's disk.")
	}
	free, total, err := f.Disk()
	if err != nil {
		return c.result(Skipped, "The free space is not known: %v", err)
	}
	finding := c.result(OK, "%s of %s is free.", humanize.IBytes(free), humanize.IBytes(total))
	if !DiskIsLow(free, total) {
		return finding
	}
	finding.Status = Warning
	if free < fullDisk {
		finding.Status = Problem
	}
	return finding.withAdvice("Free some space on the disk of %s. When it is full, redirects go on, but no link or click is stored.", f.Data)
}

func (f *Files) checkBackups() Finding {
	const c = check("backups")
	const why = `Keep "hop serve" running, and look in its log for "the scheduled backup failed".`
	if f.BackupDir == "" {
		return c.result(Warning, "No backups are scheduled.").
			withAdvice(`Set --backup-dir, best to another disk, unless something else runs "hop backup FILE" or backs up the database.`)
	}
	if err := localpath.Check(f.BackupDir); err != nil {
		return c.result(Problem, "No backup is sent to --backup-dir: %v.", err).
			withAdvice("Set --backup-dir to a directory, and copy the backups from there with a tool such as rclone.")
	}
	last, err := backup.Newest(f.BackupDir, f.Now())
	age := humanize.RelTime(last, f.Now(), "ago", "from now")
	switch {
	case err != nil:
		return c.result(Problem, "The backups cannot be listed: %v", err).withAdvice("Make --backup-dir a directory that belongs to the service's user.")
	case last.IsZero():
		return c.result(Problem, "There is no backup in %s.", f.BackupDir).withAdvice(why)
	case f.Now().Sub(last) > 2*f.BackupInterval:
		return c.result(Problem, "The newest backup in %s was written %s, and at least one has been missed since.", f.BackupDir, age).withAdvice(why)
	}
	return c.result(OK, "The newest backup in %s is from %s.", f.BackupDir, last.UTC().Format("2006-01-02 15:04 UTC"))
}
