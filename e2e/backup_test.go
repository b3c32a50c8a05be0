//go:build linux

package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func restored(t *testing.T, archive string) machine {
	t.Helper()
	m := newMachine(t)
	m.hop("restore", archive)
	return m
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	m, dir := newMachine(t), tempDir(t)
	n, s := newSample(m)

	// The sample's last clicks are only in the server's memory.
	archives := []string{filepath.Join(dir, "socket"), filepath.Join(dir, "remote"), filepath.Join(dir, "offline")}
	m.hop("backup", archives[0])
	newMachine(t).hop("backup", archives[1], "--server=http://"+n.addr, "--token="+n.token)
	n.stop()
	m.hop("backup", archives[2])
	// Several reservations of numbers, which no archive knows of.
	later := append(m.createMany("later", 5000), m.createMany("later still", 10)...)

	for _, archive := range archives {
		info, err := os.Stat(archive)
		must(t, err)
		equal(t, "the archive's mode", info.Mode(), 0o600)
		r := restored(t, archive)
		s.check(r)
		for _, code := range r.createMany("restored", 500) {
			if slices.Contains(later, code) {
				t.Fatalf("the code %s was issued again after a restore", code)
			}
		}
	}
}

func TestBackupUnderLoadIsConsistent(t *testing.T) {
	t.Parallel()
	m, archive := newMachine(t), filepath.Join(tempDir(t), "archive")
	n := m.serve(m.newToken(), "--flush-interval=1h")
	before, during := newWorkload(t), newWorkload(t)
	stop := before.load(n)
	before.awaitProgress(50)
	stop()
	during.load(n)
	during.awaitProgress(20)
	m.hop("backup", archive)

	r := restored(t, archive)
	r.hop("check")
	n = r.serve(n.token)
	before.verifyStored(n)
	sum := 0
	for _, l := range n.allLinks() {
		sum += l.Clicks
	}
	equal(t, "the site's clicks against the links'", n.stats("").Clicks, sum)
}

// tree returns every path below dir, with a hash of each file.
func tree(t *testing.T, dir string) map[string][sha256.Size]byte {
	t.Helper()
	found := map[string][sha256.Size]byte{}
	must(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		var content []byte
		if err == nil && d.Type().IsRegular() {
			content, err = os.ReadFile(path)
		}
		found[path] = sha256.Sum256(content)
		return err
	}))
	return found
}

func TestRefusedRestoreChangesNothing(t *testing.T) {
	t.Parallel()
	root := tempDir(t)
	at := func(name string) machine { return machine{t: t, data: filepath.Join(root, name)} }
	good := filepath.Join(root, "good")
	at("used").createMany("kept", 2000)
	at("used").hop("backup", good)
	must(t, os.Mkdir(at("empty").data, 0o700))
	must(t, os.MkdirAll(filepath.Join(at("photos").data, "2026"), 0o700))

	whole, err := os.ReadFile(good)
	must(t, err)
	flipped := func(i int) []byte {
		changed := slices.Clone(whole)
		changed[i] ^= 1
		return changed
	}
	damaged := map[string][]byte{
		"nothing": nil, "text": []byte("https://example.com/\n"), "half": whole[:len(whole)/2], "a byte short": whole[:len(whole)-1],
		"a byte long": append(slices.Clone(whole), 0), "middle flipped": flipped(len(whole) / 2), "end flipped": flipped(len(whole) - 1),
	}
	for name, content := range damaged {
		must(t, os.WriteFile(filepath.Join(root, name), content, 0o600))
	}

	before := tree(t, root)
	for name := range damaged {
		at("new").refuses(2, "backup", "restore", filepath.Join(root, name))
		at("empty").refuses(2, "backup", "restore", filepath.Join(root, name))
	}
	at("used").refuses(4, "not empty", "restore", good)
	at("photos").refuses(4, "not empty", "restore", good)
	at("new").refuses(5, "--data", "backup", good)
	if after := tree(t, root); !maps.Equal(before, after) {
		t.Errorf("the files changed from %v to %v", slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after)))
	}
	at("empty").hop("restore", good)
}

func TestCheckFindsDamage(t *testing.T) {
	t.Parallel()
	m, archive := newMachine(t), filepath.Join(tempDir(t), "archive")
	codes := m.createMany("kept", 5000)
	if out := m.hop("check"); !strings.Contains(out, "5,000 links") || !strings.Contains(out, " 0 problems") {
		t.Errorf("hop check printed %q", out)
	}
	m.hop("backup", archive)

	tables, err := filepath.Glob(filepath.Join(m.data, "store", "*.sst"))
	must(t, err)
	for _, table := range tables {
		content, err := os.ReadFile(table)
		must(t, err)
		if len(content) < 100<<10 {
			continue
		}
		for tenth := 1; tenth < 8; tenth++ {
			content[len(content)*tenth/10] ^= 0xff
		}
		must(t, os.WriteFile(table, content, 0o600))
	}
	m.refuses(1, "damaged", "check")

	// Damage spoils neither the last good backup nor the links that it spared.
	if got := m.try("", "backup", archive); got.exit == 0 || !strings.Contains(got.stderr, "damaged") {
		t.Errorf("a backup of a damaged store: %+v", got)
	}
	n, statuses := m.serve(""), map[int]int{}
	for i, code := range codes {
		got := n.visit(code)
		statuses[got.status]++
		if got.location != page("kept", i) && got.status/100 != 5 {
			t.Fatalf("/%s: %+v", code, got)
		}
	}
	t.Logf("statuses on the damaged store: %v", statuses)
	if statuses[302] < len(codes)/2 {
		t.Error("most links should still redirect")
	}
	m.refuses(1, "damaged", "check")
	restored(t, archive).hop("check")
}

func scheduledBackups(t testing.TB, dir string) []string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(dir, "hop-auto-*.backup"))
	must(t, err)
	return names
}

func TestScheduledBackups(t *testing.T) {
	t.Parallel()
	m, dir := newMachine(t), tempDir(t)
	token, code := m.newToken(), m.createMany("kept", 1)[0]
	mine := filepath.Join(dir, "before-the-upgrade.backup")
	m.hop("backup", mine)

	n := m.serve(token, "--backup-dir="+dir, "--backup-interval=1s", "--backup-keep=2", "--flush-interval=1h")
	n.redirectsTo(code, page("kept", 0))
	written := func() int { return strings.Count(n.log(), "wrote a backup") }
	goal := max(written()+2, 3)
	eventually(t, fmt.Sprint(goal, " backups"), func() bool { return written() >= goal })
	n.stop()

	kept := scheduledBackups(t, dir)
	equal(t, "backups kept", len(kept), 2)
	restored(t, mine)
	n = restored(t, kept[len(kept)-1]).serve(token)
	equal(t, "clicks in the newest backup", n.link(code).Clicks, 1)
	if logged := n.call(http.MethodGet, "/audit?action=backup", "").body; !strings.Contains(logged, "on request") ||
		!strings.Contains(logged, filepath.Base(kept[0])) {
		t.Errorf("the audit log lacks a backup: %s", logged)
	}
}
