//go:build unix

package pgtest

import (
	"os"
	"os/user"
	"strconv"
	"syscall"
	"testing"

	"hop/internal/testutil/testenv"
)

// account is whom servers run as. They refuse to run as root.
type account struct {
	credential *syscall.Credential // nil for the current user
}

func serverAccount(t testing.TB) account {
	t.Helper()
	if os.Geteuid() != 0 {
		return account{}
	}
	for _, name := range []string{"postgres", "nobody"} {
		if u, err := user.Lookup(name); err == nil {
			uid, err := strconv.ParseInt(u.Uid, 10, 64)
			must(t, err)
			gid, err := strconv.ParseInt(u.Gid, 10, 64)
			must(t, err)
			return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
		}
	}
	testenv.Lacks(t, "a user named postgres or nobody")
	return account{}
}

func (a account) own(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Chown(path, int(a.credential.Uid), int(a.credential.Gid))
}

// attributes include a process group apart, so that Ctrl-C spares the cleaner.
func (a account) attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: a.credential, Setpgid: true}
}
