// Package pgtest runs throw-away PostgreSQL servers on loopback for tests.
// Nothing that it starts outlives the test binary, even if that is killed.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// waitLimit bounds each wait for a server, generously, for crowded machines.
const waitLimit = time.Minute

// shared is the test binary's one cluster, which takes a second to make.
var shared struct {
	sync.Mutex
	cluster *Cluster
}

// URL returns the address of a new, empty database that is dropped when the
// test ends. A test that stops or reconfigures its server uses New instead.
//
// The database is made in the server whose superuser's URL is in
// HOP_TEST_POSTGRES, or else in one that this test binary starts.
func URL(t testing.TB) string {
	t.Helper()
	admin := os.Getenv("HOP_TEST_POSTGRES")
	if admin == "" {
		admin = sharedCluster(t).URL()
	}
	name := "test_" + strings.ToLower(rand.Text())
	Exec(t, admin, "create database "+name)
	t.Cleanup(func() { Exec(t, admin, "drop database "+name+" with (force)") })
	u := parse(t, admin)
	u.Path = "/" + name
	return u.String()
}

func sharedCluster(t testing.TB) *Cluster {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.cluster == nil {
		c := newCluster(t)
		c.initialize(t)
		c.Start(t)
		shared.cluster = c
	}
	return shared.cluster
}

// Exec runs SQL statements on a connection of their own.
func Exec(t testing.TB, url, sql string) {
	t.Helper()
	err := connected(url, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql)
		return err
	})
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

// Await waits until the server answers a query with true.
func Await(t testing.TB, url, query string) {
	t.Helper()
	if err := await(url, query, nil); err != nil {
		t.Fatal(err)
	}
}

func connected(url string, fn func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return fn(ctx, conn)
}

// await gives up early if exited is closed.
func await(url, query string, exited <-chan struct{}) error {
	timeout := time.After(waitLimit)
	for {
		var holds bool
		err := connected(url, func(ctx context.Context, conn *pgx.Conn) error {
			return conn.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&holds)
		})
		if holds {
			return nil
		}
		select {
		case <-exited:
			return errors.New("the server exited")
		case <-timeout:
			return errors.Join(fmt.Errorf("%q never held", query), err)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func parse(t testing.TB, address string) *url.URL {
	t.Helper()
	u, err := url.Parse(address)
	must(t, err)
	return u
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
