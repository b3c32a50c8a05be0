//go:build !unix

package pgtest

import (
	"syscall"
	"testing"

	"hop/internal/testutil/testenv"
)

type account struct{}

func serverAccount(t testing.TB) account {
	t.Helper()
	testenv.Lacks(t, "a Unix system to run PostgreSQL on")
	return account{}
}

func (account) own(string) error { return nil }

func (account) attributes() *syscall.SysProcAttr { return nil }
