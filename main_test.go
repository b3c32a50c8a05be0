package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"hop/internal/server/servertest"
	"hop/internal/server/settings"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"hop": main}) }

// way is how a command reaches the API.
type way string

const (
	offline way = "offline"
	socket  way = "socket"
	remote  way = "remote"
)

const baseURL = "https://go.example.com"

type hopKey struct{}

// TestScripts runs each script in every way, so that all give the same results.
// Scripts may ask for the conditions [served], [remote] and [postgres].
func TestScripts(t *testing.T) {
	t.Parallel()
	for _, mode := range []struct {
		store servertest.Store
		way   way
	}{
		{servertest.Pebble, offline},
		{servertest.Pebble, socket},
		{servertest.Pebble, remote},
		{servertest.Postgres, offline},
		{servertest.Postgres, remote},
	} {
		t.Run(fmt.Sprintf("%s/%s", mode.store, mode.way), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, scripts("testdata/script", mode.store, mode.way))
		})
	}
}

// TestScriptsAlone runs the scripts about what only a command with no server does.
func TestScriptsAlone(t *testing.T) {
	t.Parallel()
	testscript.Run(t, scripts("testdata/script/alone", "", offline))
}

func scripts(dir string, store servertest.Store, way way) testscript.Params {
	return testscript.Params{
		Dir: dir, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			connect(env, store, way)
			return nil
		},
		Condition: func(name string) (bool, error) {
			holds, known := map[string]bool{"served": way != offline, "remote": way == remote, "postgres": store == servertest.Postgres}[name]
			if !known {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return holds, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"visit": visit, "exit": exit, "site": site, "capture": capture},
	}
}

func connect(env *testscript.Env, store servertest.Store, way way) {
	t := env.T().(testing.TB)
	env.Setenv("HOME", env.WorkDir)
	env.Setenv("TZ", "UTC")
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	env.Setenv("HOP_CONFIG", os.DevNull)
	switch {
	case store == "":
	case way == offline:
		env.Setenv("HOP_BASE_URL", baseURL)
		flags := store.Flags(t)
		for i := 0; i < len(flags); i += 2 {
			env.Setenv(settings.Variable(strings.TrimPrefix(flags[i], "--")), flags[i+1])
		}
	default:
		hop := store.Start(t, "--base-url", baseURL, "--keep-visits", "30d")
		env.Values[hopKey{}] = hop
		if way == socket {
			env.Setenv("HOP_DATA", hop.Settings.Data)
		} else {
			env.Setenv("HOP_SERVER", hop.URL)
			env.Setenv("HOP_TOKEN", hop.Token)
		}
	}
}

// visit PATH [HEADER...] prints the status and Location that a browser gets.
func visit(ts *testscript.TestScript, _ bool, args []string) {
	hop, ok := ts.Value(hopKey{}).(*servertest.Hop)
	if !ok {
		ts.Fatalf("visit needs the condition [served]")
	}
	r := hop.Visit(args[0], args[1:]...)
	fmt.Fprintln(ts.Stdout(), r.Status, r.Header.Get("Location"))
}

// capture NAME PATTERN sets a variable to what the pattern's group matches in the last command's output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout") + ts.ReadFile("stderr"))
	if match == nil {
		ts.Fatalf("the output does not match %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// site DIR serves a directory on loopback, at the URL that it puts in $SITE.
func site(ts *testscript.TestScript, _ bool, args []string) {
	files := httptest.NewServer(http.FileServer(http.Dir(ts.MkAbs(args[0]))))
	ts.Defer(files.Close)
	ts.Setenv("SITE", files.URL)
}

// exit CODE PROGRAM [ARG...] is exec for a program that must end with that code.
func exit(ts *testscript.TestScript, _ bool, args []string) {
	var exited *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); !errors.As(err, &exited) || strconv.Itoa(exited.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}
