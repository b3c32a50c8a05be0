//go:build linux

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"hop/internal/testutil/testenv"
)

// service is an account that owns nothing else.
var service = &syscall.Credential{Uid: 64123, Gid: 64123}

func serviceMachine(t *testing.T) machine {
	m := newMachine(t)
	m.user = service
	must(t, os.Mkdir(m.data, 0o700))
	must(t, os.Chown(m.data, int(service.Uid), int(service.Gid)))
	return m
}

func (m machine) asRoot() machine {
	m.user = nil
	return m
}

func (m machine) checkOwner(after string) {
	m.t.Helper()
	must(m.t, filepath.WalkDir(m.data, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := d.Info(); err == nil {
			equal(m.t, "after "+after+", the owner of "+path, info.Sys().(*syscall.Stat_t).Uid, m.user.Uid)
		}
		return nil
	}))
}

func TestRootLeavesFilesThatTheServiceCanOpen(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		testenv.Lacks(t, "to be run as root")
	}
	m, private := serviceMachine(t), t.TempDir()
	archive, urls := filepath.Join(private, "archive"), filepath.Join(private, "urls.csv")
	must(t, os.WriteFile(urls, []byte("url,alias\nhttps://example.com/imported,imported\n"), 0o600))
	// Root's own files stay within its reach meanwhile.
	for _, args := range [][]string{
		{"create", "https://example.com/first", "--alias=first"}, {"list"}, {"import", urls}, {"token", "create", "ci"}, {"check"}, {"backup", archive},
	} {
		m.asRoot().hop(args...)
		m.checkOwner("hop " + args[0])
	}
	n := m.serve("")
	n.redirectsTo("imported", "https://example.com/imported")
	n.redirectsTo(codeOf(m.asRoot().hop("create", "https://example.com/second")), "https://example.com/second")
	n.stop()

	restored, copied := serviceMachine(t), serviceMachine(t)
	restored.asRoot().hop("restore", archive)
	m.asRoot().hop("copy", copied.data)
	m.checkOwner("hop copy")
	for _, m := range []machine{restored, copied} {
		m.checkOwner("filling the directory")
		m.serve("").redirectsTo("first", "https://example.com/first")
	}

	m.asRoot().serve("").stop()
	m.checkOwner("hop serve")
}

func TestDataPathTooLongForASocket(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.data = filepath.Join(m.data, strings.Repeat("long ", 40), strings.Repeat("path", 40))
	n := m.serve("")
	n.redirectsTo(codeOf(m.hop("create", "https://example.com/deep")), "https://example.com/deep")
	info, err := os.Stat(filepath.Join(m.data, "control.sock"))
	must(t, err)
	equal(t, "the socket's mode", info.Mode(), fs.ModeSocket|0o600)
	m.refuses(5, "already serving", "serve", "--listen=127.0.0.1:0")

	// A socket that is left behind hinders neither commands nor the next server.
	n.kill()
	code := codeOf(m.hop("create", "https://example.com/offline"))
	m.serve("").redirectsTo(code, "https://example.com/offline")
	m.hop("show", code)
}

func TestThirtyCommandsAtOnce(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	codes := make([]string, 30)
	concurrently(len(codes), func(i int) bool {
		got := m.try("", "create", page("crowd", i))
		codes[i] = codeOf(got.stdout)
		if got.exit != 0 {
			t.Errorf("command %d: %+v", i, got)
		}
		return true
	})
	n := m.serve("")
	for i, code := range codes {
		n.redirectsTo(code, page("crowd", i))
	}
}

func TestUnwritableDirectoryIsNamed(t *testing.T) {
	t.Parallel()
	parent := filepath.Join(tempDir(t), "read-only")
	must(t, os.Mkdir(parent, 0o555))
	for _, dir := range []string{parent, filepath.Join(parent, "data")} {
		m := machine{t: t, data: dir}
		if os.Geteuid() == 0 {
			m.user = service
		}
		for _, args := range [][]string{{"serve", "--listen=127.0.0.1:0"}, {"create", "https://example.com/"}} {
			m.refuses(5, dir, args...)
			m.refuses(5, "permission denied", args...)
		}
	}
}
