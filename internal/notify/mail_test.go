package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
)

// mailbox is a session of an SMTP server that wants a password.
type mailbox struct {
	mails    chan<- receivedMail
	signedIn bool
	to       []string
}

type receivedMail struct {
	to   []string
	text []byte
}

func (*mailbox) Reset()                   {}
func (*mailbox) Logout() error            { return nil }
func (*mailbox) AuthMechanisms() []string { return []string{sasl.Plain} }

func (m *mailbox) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		m.signedIn = user == "hop" && password == "right"
		if !m.signedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (m *mailbox) Mail(string, *smtp.MailOptions) error {
	if !m.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (m *mailbox) Rcpt(to string, _ *smtp.RcptOptions) error {
	if code := map[string]int{"unknown@example.com": 550, "later@example.com": 451}[to]; code != 0 {
		return &smtp.SMTPError{Code: code, Message: "words of the server"}
	}
	m.to = append(m.to, to)
	return nil
}

func (m *mailbox) Data(r io.Reader) error {
	text, err := io.ReadAll(r)
	m.mails <- receivedMail{m.to, text}
	return err
}

// listenForMail starts a server, and returns the settings that suit it.
func listenForMail(t *testing.T, security Security) (Mail, chan receivedMail) {
	// httptest has a certificate for loopback.
	https := httptest.NewTLSServer(nil)
	https.Close()
	config, roots := &tls.Config{Certificates: https.TLS.Certificates}, x509.NewCertPool()
	roots.AddCert(https.Certificate())

	mails := make(chan receivedMail, 10)
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailbox{mails: mails}, nil }))
	server.AllowInsecureAuth, server.ErrorLog = security == noTLS, log.New(io.Discard, "", 0)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	switch security {
	case startTLS:
		server.TLSConfig = config
	case implicitTLS:
		listener = tls.NewListener(listener, config)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = listener.Close() })
	return Mail{Host: listener.Addr().String(), From: "Hop <hop@example.com>", User: "hop", Password: "right", Security: security, roots: roots}, mails
}

func TestMail(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		ada := f.user("ada", access.Member)
		f.config.Mail.Host = "mail.example.com"
		c := f.add(ada, Settings{Kind: Email, Target: "Ada <ada@example.com>", Events: []events.Type{events.LinkCreated}})
		must(f.EditChannel(f.ctx, admin, c.ID, func(s *Settings) error { s.Target = c.Target; return nil }))(t)
		for _, security := range []Security{startTLS, implicitTLS, noTLS} {
			var mails chan receivedMail
			f.config.Mail, mails = listenForMail(t, security)
			link := f.create(ada, string(security), func(l *links.Fields) { l.Title = "Grüße " + markup })
			f.pass(gatherPause)
			d := f.deliveries("")[0]
			equal(t, "the delivery", string(d.Status)+d.Error, "delivered")

			got := <-mails
			m := must(mail.ReadMessage(bytes.NewReader(got.text)))(t)
			equal(t, "the recipients", strings.Join(got.to, " ")+m.Header.Get("Bcc"), "ada@example.com")
			equal(t, "the subject", must(new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject")))(t), "[hop] A link was created: "+link.ShortURL)
			equal(t, "the id", m.Header.Get("Message-ID"), "<"+d.ID+"@example.com>")
			equal(t, "the type", m.Header.Get("Content-Type"), "text/plain; charset=UTF-8")
			if body := must(io.ReadAll(quotedprintable.NewReader(m.Body)))(t); !bytes.Contains(body, []byte("\nTitle: Grüße "+plain(markup))) {
				t.Errorf("the body: %s", body)
			}
		}
	})
}

func TestSendMail(t *testing.T) {
	t.Parallel()
	f := newFixture(t, pebbletest.New(t))
	f.config.Mail = Mail{}
	equal(t, "the error without a server", f.SendMail(f.ctx, "ada@example.com", "Hello", "Hello"), errNoMail)

	var mails chan receivedMail
	f.config.Mail, mails = listenForMail(t, startTLS)
	for _, to := range []string{"", "ada", "ada@example.com, bob@example.com", "ada@example.com\r\nBcc: bob@example.com"} {
		wantFault(t, f.SendMail(f.ctx, to, "Hello", "Hello"), fault.Invalid, "not one mail address")
	}
	equal(t, "the refusal", f.SendMail(f.ctx, "unknown@example.com", "Hello", "Hello").Error(), "the mail server answered 550 5.0.0")
	equal(t, "mails sent so far", len(mails), 0)

	check(t, f.SendMail(f.ctx, "Ada <ada@example.com>", "Grüße\nBcc: bob@example.com", "Join <us>.\n.\nGrüße\n"))
	got := <-mails
	m := must(mail.ReadMessage(bytes.NewReader(got.text)))(t)
	equal(t, "the recipients", strings.Join(got.to, " ")+m.Header.Get("Bcc"), "ada@example.com")
	equal(t, "the subject", must(new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject")))(t), "Grüße Bcc: bob@example.com")
	equal(t, "the type", m.Header.Get("Content-Type"), "text/plain; charset=UTF-8")
	equal(t, "the body", string(must(io.ReadAll(quotedprintable.NewReader(m.Body)))(t)), "Join <us>.\r\n.\r\nGrüße\r\n")
}

func TestMailGoesOnlyWhereAnAdminHasSaid(t *testing.T) {
	t.Parallel()
	f := newFixture(t, pebbletest.New(t))
	var mails chan receivedMail
	f.config.Mail, mails = listenForMail(t, noTLS)
	ada := f.user("ada", access.Member)
	c := f.add(ada, Settings{Kind: Email, Target: "ada@example.com", Events: []events.Type{events.LinkCreated}})
	f.create(ada, "a")
	f.pass(gatherPause)
	for i, step := range []struct {
		as access.Caller
		// target is left alone if it is empty.
		target, reached string
	}{
		{ada, "ada@example.com", ""},
		{admin, "", ""},
		{admin, "ada@example.com", "ada@example.com"},
		{ada, "", "ada@example.com"},
		{ada, "bob@example.com", ""},
		{admin, "ada@example.com", "ada@example.com"},
	} {
		edited := must(f.EditChannel(f.ctx, step.as, c.ID, func(s *Settings) error { s.Target = cmp.Or(step.target, s.Target); return nil }))(t)
		d, reached := must(f.Test(f.ctx, admin, c.ID))(t), ""
		if len(mails) > 0 {
			reached = (<-mails).to[0]
		}
		if held := step.reached == ""; reached != step.reached || edited.Unconfirmed != held || strings.Contains(d.Error, "confirmed") != held {
			t.Fatalf("step %d reached %q, with %+v and %+v", i, reached, edited, d)
		}
	}
	equal(t, "replayed", must(f.ReplayDead(f.ctx, ada, c.ID))(t), 1)
	f.work()
	equal(t, "letters", len(mails), 1)
}

func TestMailFailures(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		server Security
		to     string
		edit   func(*Mail)
		want   Status
		cause  string
	}{
		{startTLS, "unknown", func(*Mail) {}, Dead, "answered 550"},
		{startTLS, "later", func(*Mail) {}, Pending, "answered 451"},
		{startTLS, "ada", func(m *Mail) { m.Password = "wrong" }, Pending, "535"},
		{startTLS, "ada", func(m *Mail) { m.roots = x509.NewCertPool() }, Pending, "certificate"},
		{implicitTLS, "ada", func(m *Mail) { m.roots = x509.NewCertPool() }, Pending, "certificate"},
		{noTLS, "ada", func(m *Mail) { m.Security = "" }, Pending, "STARTTLS"},
		{noTLS, "ada", func(m *Mail) { *m = Mail{} }, Pending, "not set up to send mail"},
	} {
		f := newFixture(t, pebbletest.New(t))
		var mails chan receivedMail
		f.config.Mail, mails = listenForMail(t, c.server)
		f.add(admin, Settings{Kind: Email, Target: c.to + "@example.com", Events: []events.Type{events.LinkCreated}})
		c.edit(&f.config.Mail)
		f.create(admin, "a")
		f.pass(gatherPause)
		if d := f.deliveries("")[0]; d.Status != c.want || !strings.Contains(d.Error, c.cause) || strings.Contains(d.Error, "words") || len(mails) > 0 {
			t.Errorf("want %s with %q: got %s with %q, and %d letters", c.want, c.cause, d.Status, d.Error, len(mails))
		}
	}
}

func TestSilentMailServerDoesNotHoldUpAStop(t *testing.T) {
	t.Parallel()
	silent := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer silent.Close()
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		if conn, err := silent.Accept(); err == nil {
			stop()
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	err := Mail{Host: silent.Addr().String(), From: "hop@example.com"}.send(ctx, &listener{channel: channel{Target: "ada@example.com"}}, &Message{ID: "1"})
	equal(t, "the error", err.Error(), "the mail server: context canceled")
}

func TestMailSettings(t *testing.T) {
	const from = "hop@example.com"
	for cause, m := range map[string]Mail{
		"--smtp-host must":     {From: from},
		"not \"smtp://mail\"":  {Host: "smtp://mail", From: from},
		"--smtp-from must":     {Host: "mail.example.com"},
		"--smtp-tls must":      {Host: "mail.example.com", From: from, Security: "ssl"},
		"--smtp-password go t": {Host: "mail.example.com", From: from, User: "hop"},
	} {
		wantFault(t, m.Validate(), fault.Invalid, cause)
	}
	type server struct {
		port     int
		security Security
	}
	for m, want := range map[Mail]server{
		{Host: "mail.example.com"}:                        {587, startTLS},
		{Host: "mail.example.com:465"}:                    {465, implicitTLS},
		{Host: "mail.example.com", Security: implicitTLS}: {465, implicitTLS},
		{Host: "[::1]", Security: noTLS}:                  {25, noTLS},
	} {
		_, port, security, err := m.server()
		check(t, err)
		equal(t, m.Host, server{port, security}, want)
	}
}
