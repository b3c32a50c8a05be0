package pgtest

import (
	"fmt"
	"syscall"
	"testing"

	"hop/internal/testutil/testenv"
)

// Bouncer starts PgBouncer in transaction mode in front of the database at
// url, and returns the address that leads through it. Successive transactions
// of a client run on different server connections wherever they can.
func Bouncer(t testing.TB, url string) string {
	t.Helper()
	program := testenv.Program(t, "pgbouncer")
	box := newSandbox(t, `test -f pid && kill "$(cat pid)"`)
	t.Cleanup(box.remove)
	u, port := parse(t, url), freePort(t)
	password, _ := u.User.Password()
	box.write(t, "users", fmt.Sprintf("%q %q\n", u.User.Username(), password))
	box.write(t, "pgbouncer.ini", fmt.Sprintf(`[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
pidfile = pid
auth_type = md5
auth_file = users
pool_mode = transaction
server_round_robin = 1
max_client_conn = 500
`, u.Hostname(), u.Port(), port))
	u.Host = "127.0.0.1:" + port
	running := box.serve(t, u.String(), program, "pgbouncer.ini")
	t.Cleanup(func() { running.stop(syscall.SIGTERM) })
	return u.String()
}
