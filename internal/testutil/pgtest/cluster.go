package pgtest

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"hop/internal/testutil/testenv"
)

// Cluster is one PostgreSQL server. It keeps its port and data when stopped.
// Unless it is Durable it does not sync its files, so it survives its own crash
// but not the machine's.
type Cluster struct {
	bin      string
	box      *sandbox
	port     string
	password string
	server   *server
	durable  bool
}

// New starts a cluster for this test alone.
func New(t testing.TB) *Cluster {
	t.Helper()
	return newCluster(t).launch(t)
}

// Durable is New with the settings of a real server, for benchmarks.
func Durable(t testing.TB) *Cluster {
	t.Helper()
	c := newCluster(t)
	c.durable = true
	return c.launch(t)
}

func (c *Cluster) launch(t testing.TB) *Cluster {
	t.Helper()
	t.Cleanup(c.box.remove)
	c.initialize(t)
	c.Start(t)
	t.Cleanup(c.Crash)
	return c
}

func newCluster(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{bin: binaries(t), port: freePort(t), password: rand.Text()}
	c.box = newSandbox(t, `"$1" stop --pgdata=data --mode=immediate`, c.program("pg_ctl"))
	return c
}

func binaries(t testing.TB) string {
	t.Helper()
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		must(t, err)
		return filepath.Dir(path)
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/[1-9][0-9]/bin/initdb")
	if len(debian) == 0 {
		testenv.Lacks(t, "PostgreSQL (the program initdb)")
	}
	return filepath.Dir(debian[len(debian)-1])
}

func (c *Cluster) program(name string) string { return filepath.Join(c.bin, name) }

func (c *Cluster) initialize(t testing.TB) {
	t.Helper()
	// The password keeps other users of the machine out; MD5 checks it quickly.
	c.box.write(t, "password", c.password)
	args := []string{"--pgdata=data", "--username=hop", "--auth=md5", "--pwfile=password", "--encoding=UTF8", "--locale=C", "--no-sync"}
	if !c.durable {
		args = append(args, "--wal-segsize=1")
	}
	c.box.run(t, c.program("initdb"), args...)
}

// URL returns the address of the cluster's database, as its superuser.
func (c *Cluster) URL() string { return MultiHostURL(c) }

// MultiHostURL returns one address for a primary and its standbys.
func MultiHostURL(clusters ...*Cluster) string {
	var hosts []string
	for _, c := range clusters {
		hosts = append(hosts, "127.0.0.1:"+c.port)
	}
	return "postgres://hop:" + clusters[0].password + "@" + strings.Join(hosts, ",") + "/postgres?sslmode=disable"
}

// Start starts a stopped cluster and waits until it answers.
func (c *Cluster) Start(t testing.TB) {
	t.Helper()
	args := []string{"-D", "data", "-p", c.port, "--listen_addresses=127.0.0.1", "--unix_socket_directories=",
		"--max_connections=200", "--max_wal_size=1GB", "--wal_keep_size=256MB", "--wal_retrieve_retry_interval=50ms"}
	if c.durable {
		args = append(args, "--shared_buffers=512MB")
	} else {
		args = append(args, "--shared_buffers=64MB", "--fsync=off", "--full_page_writes=off")
	}
	c.server = c.box.serve(t, c.URL(), c.program("postgres"), args...)
}

// Stop shuts the cluster down cleanly, ending its sessions.
func (c *Cluster) Stop() { c.server.stop(syscall.SIGINT) }

// Crash ends the cluster at once. It recovers from its log at the next Start.
func (c *Cluster) Crash() { c.server.stop(syscall.SIGQUIT) }

// Restart stops the cluster and starts it again.
func (c *Cluster) Restart(t testing.TB) {
	t.Helper()
	c.Stop()
	c.Start(t)
}

// Replica starts a read-only copy that follows the cluster and may lag.
func (c *Cluster) Replica(t testing.TB) *Cluster {
	t.Helper()
	return c.follower(t, "replica")
}

// Standby starts a synchronous standby: from now on the cluster acknowledges
// a commit only once the standby has it.
func (c *Cluster) Standby(t testing.TB) *Cluster {
	t.Helper()
	standby := c.follower(t, "standby")
	Exec(t, c.URL(), "alter system set synchronous_standby_names = 'standby'")
	Exec(t, c.URL(), "select pg_reload_conf()")
	Await(t, c.URL(), "select exists (select from pg_stat_replication where sync_state = 'sync')")
	return standby
}

func (c *Cluster) follower(t testing.TB, name string) *Cluster {
	t.Helper()
	f := newCluster(t)
	t.Cleanup(f.box.remove)
	f.password = c.password
	f.box.run(t, c.program("pg_basebackup"), "--pgdata=data", "--dbname="+c.URL()+"&application_name="+name,
		"--write-recovery-conf", "--checkpoint=fast", "--wal-method=fetch", "--no-sync", "--no-manifest")
	f.Start(t)
	t.Cleanup(f.Crash)
	return f
}

// Promote makes a standby or a replica a primary. Stop the old primary first.
func (c *Cluster) Promote(t testing.TB) {
	t.Helper()
	Exec(t, c.URL(), "select pg_promote(wait => false)")
	Await(t, c.URL(), "select not pg_is_in_recovery()")
}

// UseTablespace makes a directory and has new tables stored in it, apart from
// the write-ahead log. Its parents must be open to all accounts.
func (c *Cluster) UseTablespace(t testing.TB, dir string) {
	t.Helper()
	must(t, os.Mkdir(dir, 0o700))
	must(t, c.box.account.own(dir))
	Exec(t, c.URL(), "create tablespace apart location '"+strings.ReplaceAll(dir, "'", "''")+"'")
	Exec(t, c.URL(), "alter database postgres set default_tablespace = apart")
}
