// Package blocklist matches destinations against published lists of bad hosts
// and URLs.
//
// An entry that names a host blocks that host and its subdomains, whatever the
// scheme and port. An entry with a path blocks that path and those below it,
// on that host alone, so that one bad page does not block a whole shared
// host. An entry with a query blocks its path only with a query that starts with
// the same parameters.
package blocklist

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

const pollInterval = time.Second

// List holds the entries of some files. It is safe for concurrent use, and a
// nil List blocks nothing.
type List struct {
	files      []*file
	log        *slog.Logger
	generation atomic.Uint64
}

type file struct {
	path    string
	entries atomic.Pointer[set]

	// What the file looked like at the last poll and when it was last read, and
	// the last failure that was logged.
	polled, loaded os.FileInfo
	failure        string
}

// Open reads the files, all of which must be readable. It returns nil for no files.
func Open(paths []string, log *slog.Logger) (*List, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	l := &List{log: log}
	for _, path := range paths {
		f := &file{path: path}
		if err := l.load(f); err != nil {
			return nil, fmt.Errorf("cannot read the blocklist %s: %w", path, err)
		}
		l.files = append(l.files, f)
	}
	return l, nil
}

// Blocks reports whether an entry covers an absolute URL, read as a browser
// would read it.
func (l *List) Blocks(url string) bool {
	if l == nil {
		return false
	}
	p, ok := parseURL(url)
	return ok && slices.ContainsFunc(l.files, func(f *file) bool { return f.entries.Load().covers(p) })
}

// MayBlockHost implements store.Blocklist. It is true for a host that is listed or
// has a listed path, and for one that cannot be read.
func (l *List) MayBlockHost(host string) bool {
	if l == nil {
		return false
	}
	p, ok := parseURL("http://" + host + "/")
	return !ok || slices.ContainsFunc(l.files, func(f *file) bool { return f.entries.Load().coversPartOf(p.host) })
}

// Generation changes after the entries have. It is 0 only for a nil List. A
// caller that reads it before calling Blocks may cache the result until it changes.
func (l *List) Generation() uint64 {
	if l == nil {
		return 0
	}
	return l.generation.Load()
}

// Run reads each file again when it has changed, until ctx ends. A file that
// cannot be read keeps its old entries.
func (l *List) Run(ctx context.Context) {
	if l == nil {
		return
	}
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for _, f := range l.files {
			if err := l.poll(f); err != nil && err.Error() != f.failure {
				f.failure = err.Error()
				l.log.Warn("cannot read a blocklist, so its old entries still hold", "file", f.path, "error", err)
			}
		}
	}
}

// poll waits for a changed file to look the same twice, so as not to read a
// download that is still arriving.
func (l *List) poll(f *file) error {
	info, err := os.Stat(f.path)
	if err != nil {
		return err
	}
	unchanged := sameVersion(info, f.polled)
	f.polled = info
	if !unchanged || sameVersion(info, f.loaded) {
		return nil
	}
	return l.load(f)
}

func sameVersion(a, b os.FileInfo) bool {
	return b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func (l *List) load(f *file) error {
	r, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer r.Close()
	f.loaded, err = r.Stat()
	if err != nil {
		return err
	}
	entries, skipped, err := read(r)
	if err != nil {
		return err
	}
	f.entries.Store(entries)
	f.failure = ""
	l.generation.Add(1)
	l.log.Info("read a blocklist", "file", f.path, "entries", len(entries.hashes))
	if skipped.lines > 0 {
		l.log.Warn("skipped blocklist lines that name no host or URL", "file", f.path, "lines", skipped.lines, "first", skipped.first)
	}
	return nil
}
