//go:build linux

package e2e

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"hop/internal/testutil/testenv"
)

// smallDisk is a file system of 32 MiB that hop shares with a greedy neighbour.
type smallDisk struct {
	t    *testing.T
	root string
}

func mountSmallDisk(t *testing.T) smallDisk {
	d := smallDisk{t, tempDir(t)}
	if exec.Command("mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", d.root).Run() != nil {
		testenv.Lacks(t, "the right to mount a tmpfs")
	}
	t.Cleanup(func() { must(t, exec.Command("umount", "--lazy", d.root).Run()) })
	return d
}

func (d smallDisk) machine() machine { return machine{t: d.t, data: filepath.Join(d.root, "data")} }

// fill takes every byte that is free.
func (d smallDisk) fill() {
	d.t.Helper()
	f, err := os.OpenFile(filepath.Join(d.root, "neighbour"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(d.t, err)
	defer f.Close()
	for block := make([]byte, 64<<10); err == nil; {
		_, err = f.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
}

func (d smallDisk) free() { must(d.t, os.Remove(filepath.Join(d.root, "neighbour"))) }

// checkFull checks all that a server says and does while its disk is full.
func (n *node) checkFull(codes []string) {
	n.t.Helper()
	n.awaitLog("the disk is full")
	n.fails("a create", n.api(http.MethodPost, "/links", to("https://example.com/refused")), 507, "disk_full")
	n.fails("an edit", n.api(http.MethodPatch, "/links/"+codes[0], to("https://example.com/refused")), 507, "disk_full")
	n.fails("readiness", n.visit("-/ready"), 503, "disk_full")
	equal(n.t, "health", n.visit("-/health").status, http.StatusOK)
	equal(n.t, "an unknown code", n.visit("unknown").status, http.StatusNotFound)
	equal(n.t, "a link whose clicks are limited", n.visit("limited").status, http.StatusServiceUnavailable)
	for i, code := range codes {
		n.redirectsTo(code, page("kept", i))
	}
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	d := mountSmallDisk(t)
	m := d.machine()
	token, codes := m.newToken(), m.createMany("kept", 200)
	n := m.serve(token, "--flush-interval=100ms")
	n.create(`{"url":"https://example.com/limited","alias":"limited","maxClicks":5}`)

	recovers := func(clicksEach int) {
		t.Helper()
		n.awaitLog("clicks wait in memory")
		d.free()
		n.awaitReady()
		n.awaitLog("the disk has space again")
		fresh := n.create(to("https://example.com/fresh"))
		n.awaitLog("clicks are being stored again")
		n.kill()
		n = m.serve(token)
		all := n.allLinks()
		for _, code := range codes {
			equal(t, "clicks of "+code, all[code].Clicks, clicksEach)
		}
		equal(t, "the link made after the recovery", all[fresh].URL, "https://example.com/fresh")
		equal(t, "clicks left", all["limited"].ClicksLeft, 5)
	}

	d.fill()
	n.checkFull(codes)
	recovers(1)

	d.fill()
	n.kill()
	d.fill()
	for _, args := range [][]string{{"show", codes[0]}, {"list", "--json"}, {"stats", codes[0]}, {"export"}} {
		out := m.hop(args...)
		if args[0] != "stats" && !strings.Contains(out, "https://example.com/kept/") {
			t.Errorf("hop %s on a full disk printed %.300s", args[0], out)
		}
	}
	m.hop("check")
	m.hop("backup", filepath.Join(tempDir(t), "elsewhere"))
	m.refuses(5, "disk is full", "create", "https://example.com/refused")
	m.refuses(1, "no space", "backup", filepath.Join(d.root, "here"))

	n = m.serve(token, "--flush-interval=100ms")
	n.checkFull(codes)
	m.hop("show", codes[0])
	recovers(2)
	m.hop("check")
}

func TestDiskFillsUnderLoad(t *testing.T) {
	t.Parallel()
	d := mountSmallDisk(t)
	m := d.machine()
	n := m.serve(m.newToken(), "--flush-interval=100ms")
	l := newWorkload(t)
	l.writesMayGet = []int{http.StatusInsufficientStorage, http.StatusServiceUnavailable}
	stop := l.load(n)
	for range 3 {
		l.awaitProgress(50)
		d.fill()
		refused, visited := l.refusals.Load(), l.visits.Load()
		eventually(t, "refusals and redirects", func() bool {
			return l.refusals.Load() > refused+20 && l.visits.Load() > visited+20 || t.Failed()
		})
		d.free()
	}
	l.awaitProgress(50)
	stop()
	n.stop()
	l.verifyStored(m.serve(n.token))
	m.hop("check")
}

func TestStopOnAFullDisk(t *testing.T) {
	t.Parallel()
	d := mountSmallDisk(t)
	m := d.machine()
	code := m.createMany("kept", 1)[0]
	n := m.serve("")
	d.fill()
	n.redirectsTo(code, page("kept", 0))
	n.signal(syscall.SIGTERM)
	equal(t, "the exit code", n.awaitExit(), 5)
	n.awaitLog("the latest clicks were not stored")
	m.serve("").redirectsTo(code, page("kept", 0))
}
