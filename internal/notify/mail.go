package notify

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"strconv"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"hop/internal/platform/fault"
)

var errNoMail = errors.New("this server is not set up to send mail; ask its operator")

const notAMailAddress = "%.100q is not one mail address, such as ada@example.com"

// Security is how the connection to the mail server is protected.
type Security string

// The kinds of Security. startTLS fails rather than go on in the clear.
const (
	startTLS    Security = "starttls"
	implicitTLS Security = "tls"
	noTLS       Security = "none"
)

// Mail is the operator's mail server. Its zero value sends no mail.
type Mail struct {
	// Host may have a port. The default is 465 for implicitTLS, 25 for noTLS and otherwise 587.
	Host           string
	User, Password string
	From           string
	// Security is by default implicitTLS on port 465, and otherwise startTLS.
	Security Security

	// roots replaces the system's certificate authorities in tests.
	roots *x509.CertPool
}

// Validate says what is wrong with the settings, if anything.
func (c Mail) Validate() error {
	if c == (Mail{}) {
		return nil
	}
	if _, _, _, err := c.server(); err != nil {
		return err
	}
	if _, err := mail.ParseAddress(c.From); err != nil {
		return fault.New(fault.Invalid, "--smtp-from must be the sender's address, such as hop@example.com, not %q", c.From)
	}
	if (c.User == "") != (c.Password == "") {
		return fault.New(fault.Invalid, "--smtp-user and --smtp-password go together; set both or neither")
	}
	return nil
}

func (c Mail) server() (host string, port int, security Security, err error) {
	ports := map[Security]string{"": "587", startTLS: "587", implicitTLS: "465", noTLS: "25"}
	if ports[c.Security] == "" {
		return "", 0, "", fault.New(fault.Invalid, "--smtp-tls must be starttls, tls or none, not %q", c.Security)
	}
	host, portText, err := net.SplitHostPort(c.Host)
	if err != nil {
		host, portText, err = net.SplitHostPort(c.Host + ":" + ports[c.Security])
	}
	number, badPort := strconv.ParseUint(portText, 10, 16)
	if err != nil || badPort != nil || number == 0 || host == "" {
		return "", 0, "", fault.New(fault.Invalid, "--smtp-host must be a mail server, such as mail.example.com:587, not %q", c.Host)
	}
	switch {
	case c.Security != "":
		return host, int(number), c.Security, nil
	case number == 465:
		return host, int(number), implicitTLS, nil
	}
	return host, int(number), startTLS, nil
}

// SendMail sends a plain-text mail to one address, through the operator's mail
// server. It makes one attempt, of up to 15 seconds, and stores nothing. It fails
// unless MailReady. The caller decides who may send mail, and how often.
func (s *Service) SendMail(ctx context.Context, to, subject, body string) error {
	if !s.MailReady() {
		return errNoMail
	}
	address, ok := parseMailAddress(to)
	if !ok {
		return fault.New(fault.Invalid, notAMailAddress, to)
	}
	msg, err := s.config.Mail.newMsg(randomText(26), address, subject, body)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return s.config.Mail.submit(ctx, msg)
}

// parseMailAddress returns the one address in a text, without any name that stands before it.
func parseMailAddress(text string) (string, bool) {
	if address, err := mail.ParseAddress(text); err == nil && text == plain(text) {
		// The bare address must parse too, which one with a quoted part does not.
		if _, err := mail.ParseAddress(address.Address); err == nil {
			return address.Address, true
		}
	}
	return "", false
}

// send mails a notification to a channel's address.
func (c Mail) send(ctx context.Context, l *listener, m *Message) error {
	if c.Host == "" {
		return errNoMail
	}
	if l.Unconfirmed {
		return &refusal{reason: "hop sends no mail to the address until an admin has confirmed it", final: true}
	}
	subject := "[hop] " + m.Title
	if len(m.Links) == 1 && m.Summary == nil {
		subject += ": " + shortLine(m.Links[0].ShortURL, 100)
	}
	asker := "the account " + string(l.Owner)
	if l.Workspace != "" {
		asker = "a manager of the workspace " + string(l.Workspace)
	}
	body := fmt.Sprintf("%s\n\n%s\n\nSent by hop, because %s asked for it.\n", m.Title, m.Text, asker)
	msg, err := c.newMsg(m.ID, l.Target, subject, body)
	if err != nil {
		return err
	}
	return c.submit(ctx, msg)
}

// submit hands a mail to the server. The server may have a private address, since the operator chose it.
func (c Mail) submit(ctx context.Context, msg *gomail.Msg) error {
	client, err := c.client(ctx)
	if err != nil {
		return err
	}
	err = client.DialAndSendWithContext(ctx, msg)
	var refused *gomail.SendError
	switch {
	case err == nil || msg.IsDelivered():
		return nil
	case errors.As(err, &refused) && refused.ErrorCode() > 0:
		return &refusal{
			reason: strings.TrimSpace(fmt.Sprintf("the mail server answered %d %s", refused.ErrorCode(), refused.EnhancedStatusCode())),
			final:  refused.ErrorCode() >= 500,
		}
	case ctx.Err() != nil:
		err = ctx.Err()
	}
	return fmt.Errorf("the mail server: %w", explain(err))
}

// newMsg builds a plain-text mail. The id is the part of its Message-ID before the "@".
func (c Mail) newMsg(id, to, subject, body string) (*gomail.Msg, error) {
	msg := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	if err := errors.Join(msg.From(c.From), msg.To(to)); err != nil {
		return nil, fmt.Errorf("addressing the mail: %w", err)
	}
	msg.Subject(plain(subject))
	sender := msg.GetFrom()[0].Address
	msg.SetMessageIDWithValue(id + sender[strings.LastIndex(sender, "@"):])
	msg.SetGenHeader("Auto-Submitted", "auto-generated")
	msg.SetBodyString(gomail.TypeTextPlain, body)
	return msg, nil
}

// client returns a client whose connection closes when ctx ends. By itself the
// library uses a context only while it dials, and leaves a failed connection open.
func (c Mail) client(ctx context.Context) (*gomail.Client, error) {
	host, port, security, err := c.server()
	if err != nil {
		return nil, err
	}
	config := &tls.Config{ServerName: host, RootCAs: c.roots, MinVersion: tls.VersionTLS12}
	dial := func(dialCtx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(dialCtx, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		if security == implicitTLS {
			return tls.Client(conn, config), nil
		}
		return conn, nil
	}
	policy := gomail.NoTLS
	if security == startTLS {
		policy = gomail.TLSMandatory
	}
	options := []gomail.Option{gomail.WithPort(port), gomail.WithTLSPolicy(policy), gomail.WithTLSConfig(config), gomail.WithDialContextFunc(dial)}
	if c.User != "" {
		options = append(options, gomail.WithUsername(c.User), gomail.WithPassword(c.Password),
			gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlain, gomail.SMTPAuthLogin))
	}
	return gomail.NewClient(host, options...)
}
