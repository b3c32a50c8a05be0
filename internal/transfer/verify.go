package transfer

import (
	"cmp"
	"context"
	"fmt"

	"hop/internal/access"
	"hop/internal/domains"
	"hop/internal/platform/fault"
	"hop/internal/transfer/source"
	"hop/store"
)

// VerifyReport says which of a file's old short links arrive.
type VerifyReport struct {
	Format  string `json:"format"`
	Reached int    `json:"reached" doc:"Codes that lead to their old destination"`
	Closed  int    `json:"closed" doc:"Codes that the file gives as disabled, expired or used up, and that lead nowhere here either"`
	Skipped int    `json:"skipped" doc:"Rows without a code"`
	Failed  int    `json:"failed"`
	// Failures lists the first MaxListed.
	Failures []Problem `json:"failures"`
}

type verifier struct {
	*Service
	opts   *Options
	hosts  hosts
	report VerifyReport
}

// Verify replays each code of a file on the host that it had, and reports those
// that do not reach their destination in the file. It writes and counts nothing.
func (s *Service) Verify(ctx context.Context, caller access.Caller, in Input, opts Options) (VerifyReport, error) {
	if err := caller.Check(access.VerifyLinks); err != nil {
		return VerifyReport{}, err
	}
	file, err := s.open(ctx, in, &opts)
	if err != nil {
		return VerifyReport{}, err
	}
	defer file.Close()
	v := verifier{Service: s, opts: &opts, report: VerifyReport{Format: file.Format, Failures: []Problem{}}}
	var done int64
	err = file.Rows(ctx, func(row source.Row) error {
		if done++; done%batchRows == 0 {
			opts.progress(Rows, done, int64(file.Len))
		}
		if row.Entry == nil {
			return v.check(ctx, fromRow(&row, s.cfg.Domains.Base))
		}
		if kind, err := typeOf(row.Entry); err == nil && kind != linkType {
			return nil
		}
		return v.check(ctx, fromEntry(&row))
	})
	return v.report, err
}

func (v *verifier) check(ctx context.Context, c candidate) error {
	fail := func(code, format string, args ...any) error {
		v.report.Failed++
		return v.opts.problem(&v.report.Failures, c.at, code, fmt.Sprintf(format, args...))
	}
	if c.err != nil {
		return fail(c.firstCode(), "%v", c.err)
	}
	if len(c.codes) == 0 {
		v.report.Skipped++
	}
	want, _ := v.cfg.Schemes.Normalize(c.link.URL) // no link leads to an invalid one
	want = cmp.Or(want, c.link.URL)
	closed := v.closed(&c)
	for _, code := range c.codes {
		url, obstacle, err := v.cfg.Replay(ctx, v.hosts.normalize(code.host), domains.EscapeCode(code.Text))
		switch {
		case err != nil:
		case obstacle != "" && closed != "":
			v.report.Closed++
		case obstacle != "" && v.cfg.Now().Before(c.link.StartsAt) && v.waiting(ctx, code, want):
			v.report.Reached++
		case obstacle != "":
			err = fail(code.Text, "does not reach %s: %s", fault.Quote(want), obstacle)
		case url != want:
			err = fail(code.Text, "leads to %s, not to %s", fault.Quote(url), fault.Quote(want))
		case closed != "":
			err = fail(code.Text, "is open here, but the file gives it as %s", closed)
		case (c.lostPassword || c.link.Guarded()) && v.unguarded(ctx, code):
			err = fail(code.Text, "is open to anyone here, but the file gives it a password, a confirmation or a click limit")
		default:
			v.report.Reached++
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// closed says why the file has the link lead nowhere, or is empty if it does
// not. One that merely had a password did lead somewhere.
func (v *verifier) closed(c *candidate) string {
	switch l := &c.link; {
	case l.State != store.Active && !c.lostPassword:
		return string(states[l.State])
	case l.Quarantined:
		return string(store.StatusQuarantined)
	case !l.ExpiresAt.IsZero() && !v.cfg.Now().Before(l.ExpiresAt):
		return "expired"
	case l.MaxClicks > 0 && c.totals.Spent >= l.MaxClicks:
		return "used up"
	}
	return ""
}

func (v *verifier) stored(ctx context.Context, code oldCode) (store.Link, error) {
	domain := v.cfg.Domains.ForHost([]byte(v.hosts.normalize(code.host)))
	return v.cfg.Store.Link(ctx, store.Key{Domain: domain.Host, Code: code.Text})
}

// waiting reports whether a code that cannot be visited yet will lead to url.
func (v *verifier) waiting(ctx context.Context, code oldCode, url string) bool {
	l, err := v.stored(ctx, code)
	return err == nil && l.URL == url && l.Status() == store.StatusActive
}

func (v *verifier) unguarded(ctx context.Context, code oldCode) bool {
	l, err := v.stored(ctx, code)
	return err == nil && !l.Guarded()
}
