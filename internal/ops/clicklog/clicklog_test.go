package clicklog

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"hop/analytics"
	"hop/store"
)

func open(t *testing.T, path string) *Log {
	t.Helper()
	l, err := Open(path, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// run starts the log, and returns what stops it.
func run(l *Log) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		l.Run(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}

func record(l *Log, code string) {
	l.Record(store.Key{Code: code}, &analytics.Visit{Link: 1}, analytics.Visitor{})
}

func codes(t *testing.T, path string) (found string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		var click struct{ Code string }
		if err := json.Unmarshal([]byte(line), &click); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		found += click.Code
	}
	return found
}

func TestFormat(t *testing.T) {
	visit := analytics.Visit{
		Link: 0x2a, At: time.Date(2027, 1, 31, 13, 4, 5, 678e6, time.FixedZone("", 3600)), Variant: "b",
		Addr: netip.MustParseAddr("203.0.113.9"), UserAgent: []byte("Firefox/128"), Referrer: []byte("https://example.org/inbox?user=ada"),
	}
	who := analytics.Visitor{Country: "DE", Device: "mobile", System: "Android", Browser: "Firefox", Referrer: "example.org", ID: 77}
	const want = `{"time":"2027-01-31T12:04:05.678Z","link":"000000000000002a","domain":"go.example.com","code":"spring","variant":"b",` +
		`"referrer":"example.org","country":"DE","device":"mobile","browser":"Firefox","system":"Android","bot":false}` + "\n"
	if got := string(appendLine(nil, store.Key{Domain: "go.example.com", Code: "spring"}, &visit, &who)); got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestAnyTextStaysOnItsLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		code, variant := rapid.String().Draw(t, "code"), rapid.SliceOf(rapid.Byte()).Draw(t, "variant")
		line := string(appendLine(nil, store.Key{Code: code}, &analytics.Visit{Link: 7, Variant: string(variant)}, &analytics.Visitor{}))
		var click struct {
			Code string
			Link store.LinkID
		}
		if err := json.Unmarshal([]byte(line), &click); err != nil || click.Code != code || click.Link != 7 || strings.Count(line, "\n") != 1 {
			t.Fatalf("%q reads back as %+v, %v", line, click, err)
		}
	})
}

func TestRotation(t *testing.T) {
	for name, rotate := range map[string]func(path string) error{
		"rename":   func(path string) error { return os.Rename(path, path+".1") },
		"truncate": func(path string) error { return os.Truncate(path, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "clicks.jsonl")
				l := open(t, path)
				stop := run(l)
				record(l, "a")
				time.Sleep(interval)
				synctest.Wait()
				if got := codes(t, path); got != "a" {
					t.Errorf("after an interval the file has %q", got)
				}
				if err := rotate(path); err != nil {
					t.Fatal(err)
				}
				record(l, "b")
				stop()
				if got := codes(t, path); got != "b" || l.Written() != 2 || l.Dropped() != 0 {
					t.Errorf("the new file has %q; %d written, %d dropped", got, l.Written(), l.Dropped())
				}
			})
		})
	}
}

func TestFailingFileLosesOnlyItsOwnLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		path := filepath.Join(dir, "clicks.jsonl")
		l := open(t, path)
		stop := run(l)
		if err := os.RemoveAll(dir); err != nil {
			t.Fatal(err)
		}
		record(l, "a")
		time.Sleep(interval)
		synctest.Wait()
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		record(l, "b")
		stop()
		if got := codes(t, path); got != "b" || l.Written() != 1 || l.Dropped() != 1 {
			t.Errorf("the file has %q; %d written, %d dropped", got, l.Written(), l.Dropped())
		}
	})
}
