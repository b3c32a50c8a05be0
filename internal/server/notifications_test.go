package server_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-smtp"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"hop/internal/notify"
	"hop/internal/server/servertest"
	"hop/internal/testutil/pgtest"
)

var takeover = flag.Bool("takeover", false, "wait for the lease of a node that was killed to run out, instead of removing it")

const signingSecret = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5MDE="

// webhookReceiver verifies each request, and holds it open until the test takes its message.
type webhookReceiver struct {
	t        *testing.T
	url      string
	messages chan *notify.Message
	// answers, if set, holds each request once more.
	answers chan struct{}
}

func newWebhookReceiver(t *testing.T, answers chan struct{}) *webhookReceiver {
	r := &webhookReceiver{t: t, messages: make(chan *notify.Message), answers: answers}
	verifier, err := webhooks.NewWebhook(signingSecret)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		var body struct{ Data *notify.Message }
		text, _ := io.ReadAll(req.Body)
		if err := verifier.Verify(text, req.Header); err != nil || json.Unmarshal(text, &body) != nil {
			t.Errorf("a webhook is not sound: %v: %s", err, text)
			return
		}
		select {
		case r.messages <- body.Data:
		case <-req.Context().Done():
		}
		if r.answers != nil {
			select {
			case <-r.answers:
			case <-req.Context().Done():
			}
		}
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *webhookReceiver) subscribe(c servertest.Client, events string) {
	c.API("POST", "/channels", fmt.Sprintf(`{"kind":"webhook","target":%q,"secret":%q,"events":[%s]}`, r.url, signingSecret, events)).Want(201)
}

func (r *webhookReceiver) next() *notify.Message {
	r.t.Helper()
	select {
	case m := <-r.messages:
		return m
	case <-time.After(time.Minute):
		r.t.Fatal("no message came")
		return nil
	}
}

func TestEventsThatNoCommandCauses(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		r := newWebhookReceiver(t, nil)
		hop := on.Start(t, "--flush-interval", "100ms")
		r.subscribe(hop.Client, `"link.expired","link.used_up","link.milestone","link.reported","backup.failed"`)
		file := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		hop.Restart("--backup-dir", filepath.Join(file, "backups"))

		hop.Create(`{"url":"https://example.com/","alias":"once","maxClicks":1}`)
		hop.Create(`{"url":"https://example.com/","alias":"hit"}`)
		hop.Create(fmt.Sprintf(`{"url":"https://example.com/","alias":"brief","expiresAt":%q}`, hop.Now().Add(time.Minute).Format(time.RFC3339)))
		hop.Advance(2 * time.Minute)
		hop.Visit("/once").Want(302)
		for range 100 {
			hop.Visit("/hit").Want(302)
		}
		hop.API("POST", "/reports", `{"link":"hit","reason":"spam"}`).Want(204)

		want := []string{"backup.failed", "link.expired brief", "link.milestone hit", "link.reported hit", "link.used_up once"}
		var got []string
		for range want {
			m := r.next()
			text := string(m.Type)
			for _, l := range m.Links {
				text += " " + l.Code
			}
			got = append(got, text)
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestNodesShareTheDeliveries(t *testing.T) {
	t.Parallel()
	r, database := newWebhookReceiver(t, nil), pgtest.URL(t)
	var nodes []*servertest.Hop
	for range 3 {
		nodes = append(nodes, servertest.Start(t, "--database", database))
	}
	r.subscribe(nodes[2].Client, `"link.created"`)
	told := map[string]string{}
	// The second time, the node that started first and took the lease is gone.
	for round, total := 0, 0; round < 2; round++ {
		for _, node := range nodes[round:] {
			node.Create(`{"url":"https://example.com/"}`)
			total++
		}
		if round == 1 {
			nodes[0].Shutdown()
		}
		for len(told) < total {
			m := r.next()
			for _, l := range m.Links {
				if id, ok := told[l.Code]; ok && id != m.ID {
					t.Errorf("%s was told of in %s and %s", l.Code, id, m.ID)
				}
				told[l.Code] = m.ID
			}
		}
	}
}

type mailSession chan string

func (mailSession) Reset()                               {}
func (mailSession) Logout() error                        { return nil }
func (mailSession) Mail(string, *smtp.MailOptions) error { return nil }
func (mailSession) Rcpt(string, *smtp.RcptOptions) error { return nil }

func (s mailSession) Data(r io.Reader) error {
	text, err := io.ReadAll(r)
	s <- string(text)
	return err
}

func TestMailFlags(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	letters := make(mailSession, 1)
	go func() {
		_ = smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return letters, nil })).Serve(listener)
	}()
	hop := servertest.Start(t, "--smtp-host", listener.Addr().String(), "--smtp-from", "hop@example.com", "--smtp-tls", "none")
	hop.API("POST", "/channels", `{"kind":"mail","target":"ada@example.com"}`).Want(201)
	if d := servertest.JSON[notify.Delivery](hop.API("POST", "/channels/mail/test", "").Want(200)); d.Status != notify.Delivered {
		t.Fatalf("the test failed: %s", d.Error)
	}
	if letter := <-letters; !strings.Contains(letter, "From: <hop@example.com>") || !strings.Contains(letter, "Subject: [hop] A test from hop") {
		t.Errorf("the letter:\n%s", letter)
	}
}

func TestKillBetweenEventAndDeliveryLosesNothing(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "hop.exe")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "hop").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	for _, on := range []servertest.Store{servertest.Pebble, servertest.Postgres} {
		t.Run(string(on), func(t *testing.T) {
			t.Parallel()
			r, flags := newWebhookReceiver(t, make(chan struct{})), append(on.Flags(t), "--config", os.DevNull)
			hop := func(args ...string) *exec.Cmd { return exec.Command(binary, append(args, flags...)...) }
			run := func(args ...string) string {
				out, err := hop(args...).CombinedOutput()
				if err != nil {
					t.Fatalf("hop %s: %v\n%s", args[0], err, out)
				}
				return string(out)
			}
			serve := func() (kill func()) {
				cmd := hop("serve", "--listen", "127.0.0.1:0")
				if err := cmd.Start(); err != nil {
					t.Fatal(err)
				}
				kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
				t.Cleanup(kill)
				return kill
			}
			run("channel", "add", "webhook", r.url, "--secret", signingSecret, "--events", "link.created,link.deleted")

			// Killed while the receiver has a message and has not answered.
			run("create", "https://example.com/", "--alias", "a")
			kill := serve()
			first := r.next()
			// That request holds up the channel, so this event cannot have gone out either.
			run("delete", "a")
			kill()
			if i := slices.Index(flags, "--database"); i >= 0 && !*takeover {
				pgtest.Exec(t, flags[i+1], "delete from hop.records where kind = 'lease'")
			}

			serve()
			got := map[string]*notify.Message{}
			for range 2 {
				m := r.next()
				got[string(m.Type)] = m
				r.answers <- struct{}{}
			}
			if created, deleted := got["link.created"], got["link.deleted"]; created == nil || created.ID != first.ID || deleted == nil || deleted.Links[0].Code != "a" {
				t.Fatalf("after %+v came %+v and %+v", first, created, deleted)
			}
			for deadline := time.Now().Add(time.Minute); strings.Count(run("channel", "deliveries"), "delivered") != 2; {
				if time.Now().After(deadline) {
					t.Fatalf("the deliveries:\n%s", run("channel", "deliveries"))
				}
			}
		})
	}
}
