package redirect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"hop/internal/accounts/password"
	"hop/internal/links"
	"hop/internal/links/destination"
	"hop/internal/platform/borrow"
	"hop/internal/platform/fault"
	"hop/redirect/pages"
	"hop/store"
)

// maxFormBytes bounds the body of a guarded link's form.
const maxFormBytes = 8 << 10

// serveLink answers for any link, where serveEntry takes a short cut for plain ones.
func (v *visit) serveLink(match links.Match, blocked bool) Outcome {
	l := match.Link
	v.rest = match.Rest
	s := visitState{Match: match, blocked: blocked, now: v.now, posted: l.Guarded() && v.ctx.IsPost()}
	if !v.allowsMethod(l) {
		v.ctx.Response.Header.Set("Allow", "GET, HEAD, POST")
		v.page(http.StatusMethodNotAllowed, wrongMethodPage)
		return Refused
	}
	referrer := v.ctx.Request.Header.Referer()
	var form url.Values
	if s.posted {
		form = v.readForm()
		referrer = []byte(form.Get("referrer"))
	}
	t := traits{at: v.now}
	if l.Rules != nil || l.Variants != nil || l.Guarded() || l.Preview != (store.Preview{}) {
		click := v.click(referrer)
		t.Visitor, t.query = v.clicks.Describe(&click), v.ctx.QueryArgs()
		t.acceptLanguage = borrow.String(v.ctx.Request.Header.Peek("Accept-Language"))
		s.automated, s.previewer = t.Bot || v.ctx.IsHead(), t.Previewer
	}
	s.rerouted = l.FallingBack && choose(l, &t).url != l.URL
	outcome, err := v.decide(context.Background(), &s)
	if err != nil {
		return v.failed(err)
	}

	if outcome == Redirected && l.PasswordHash != "" && !v.checkPassword(l, &t, form.Get("password")) {
		return Asked
	}
	if outcome == Redirected && l.MaxClicks > 0 {
		spent, err := v.spend(l)
		if err != nil {
			return v.failed(err)
		}
		s.usedUp = !spent
		outcome = s.outcome()
	}
	v.answer(outcome, &s, &t, referrer)
	return outcome
}

// decide returns the outcome, looking up whether the link is used up where that matters.
func (h *Handler) decide(ctx context.Context, s *visitState) (Outcome, error) {
	outcome := s.outcome()
	if s.Link.MaxClicks == 0 || outcome != Previewed && outcome != Asked && outcome != Redirected {
		return outcome, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	tallies, err := h.store.Tallies(ctx, []store.LinkID{s.Link.ID})
	if err != nil {
		return Failed, fmt.Errorf("reading the spent clicks of link %s: %w", s.Link.ID, err)
	}
	s.usedUp = tallies[0].Spent >= s.Link.MaxClicks
	return s.outcome(), nil
}

// allowsMethod lets any method through only a redirect that is meant to keep it.
func (v *visit) allowsMethod(l *store.Link) bool {
	keepsMethod := l.RedirectStatus == http.StatusTemporaryRedirect || l.RedirectStatus == http.StatusPermanentRedirect
	return v.ctx.IsGet() || v.ctx.IsHead() || v.ctx.IsPost() || keepsMethod && !l.Guarded()
}

// readForm returns what can be read of the form. A missing password is a wrong one.
func (v *visit) readForm() url.Values {
	body := v.ctx.RequestBodyStream()
	if body == nil {
		return nil
	}
	text, _ := io.ReadAll(io.LimitReader(body, maxFormBytes))
	form, _ := url.ParseQuery(string(text))
	return form
}

// checkPassword answers with the form again unless the password is right.
func (v *visit) checkPassword(l *store.Link, t *traits, typed string) bool {
	right, err := v.limiter.Attempt(context.Background(), v.Addr, "link:"+l.ID.String(), func() bool {
		return password.Check(l.PasswordHash, typed)
	})
	var limit *fault.Error
	switch {
	case errors.As(err, &limit) && limit.Code == fault.RateLimited:
		v.setRetryAfter(limit.RetryAfter)
		v.page(http.StatusTooManyRequests, v.form(l, t, "There were too many wrong passwords. Please try again later."))
	case err != nil:
		v.failed(err)
	case !right:
		v.page(http.StatusUnauthorized, v.form(l, t, "That is not the password."))
	}
	return right && err == nil
}

func (v *visit) spend(l *store.Link) (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*readTimeout)
	defer cancel()
	return v.store.Spend(ctx, l.ID, l.MaxClicks, v.events.UsedUp(ctx, l)...)
}

func (v *visit) answer(outcome Outcome, s *visitState, t *traits, referrer []byte) {
	l := s.Link
	switch outcome {
	case Gone:
		v.page(http.StatusGone, gonePage)
	case NotStarted:
		v.page(http.StatusNotFound, notFoundPage)
	case Expired:
		v.page(http.StatusGone, expiredPage)
	case Warned:
		v.page(http.StatusOK, v.about(l).Warning())
	case Previewed:
		v.page(http.StatusOK, v.about(l).Preview())
	case Asked:
		v.page(http.StatusOK, v.form(l, t, ""))
	case Carded:
		v.count(l.ID, l.Key().Code, "", referrer)
		v.page(http.StatusOK, v.about(l).OpenGraph())
	case FellBack:
		v.count(l.ID, l.Key().Code, "", referrer)
		v.redirect(s.status(http.StatusFound), l.FallbackURL, uncached)
	default:
		to := choose(l, t)
		v.count(l.ID, l.Key().Code, to.variant, referrer)
		var buf [512]byte
		location := s.location(buf[:0], to.url, borrow.String(v.ctx.URI().QueryString()))
		v.redirect(s.status(cmp.Or(l.RedirectStatus, http.StatusFound)), borrow.String(location), freshUntil(l, v.now))
	}
}

// status makes the redirect after a form a 303, so that no browser sends the password on.
func (s *visitState) status(usual int) int {
	if s.posted {
		return http.StatusSeeOther
	}
	return usual
}

func (s *visitState) location(dst []byte, url, query string) []byte {
	if !s.Link.ForwardQuery {
		query = ""
	}
	return destination.AppendForwarded(dst, url, s.Rest, query)
}

// freshUntil returns the next time, in Unix seconds, at which the link may lead elsewhere.
func freshUntil(l *store.Link, now time.Time) int64 {
	if l.Guarded() {
		return uncached
	}
	until := int64(math.MaxInt64)
	limit := func(t *time.Time) {
		if t != nil && t.After(now) {
			until = min(until, t.Unix())
		}
	}
	limit(&l.ExpiresAt)
	for i := range l.Rules {
		limit(l.Rules[i].If.After)
		limit(l.Rules[i].If.Before)
	}
	return until
}

func (v *visit) form(l *store.Link, t *traits, problem string) pages.Page {
	about := v.about(l)
	form := pages.Form{
		Password: l.PasswordHash != "", Limited: l.MaxClicks > 0, Problem: problem,
		Card: l.Preview, ShortURL: about.ShortURL, ReportURL: about.ReportURL,
	}
	if t.Referrer != "" {
		form.Referrer = "https://" + t.Referrer
	}
	return form.Render()
}

func (v *visit) about(l *store.Link) pages.About {
	// The visitor is shown the code that they used, and learns no other.
	key, used := l.Key(), links.DecodePath(strings.TrimSuffix(string(v.Path), v.rest))
	matched := ""
	for _, code := range l.Codes {
		if len(code.Text) > len(matched) && strings.HasPrefix(store.Fold(used), store.Fold(code.Text)) {
			key.Code, matched = code.Text, code.Text
		}
	}
	about := pages.About{ShortURL: v.domains.ShortURL(key), Card: l.Preview}
	about.ReportURL = v.domains.Base.String() + "/-/report?link=" + url.QueryEscape(about.ShortURL)
	if l.Guarded() {
		return about
	}
	about.Title = l.Preview.Title
	for _, to := range l.Destinations() {
		d := pages.Destination{Host: destination.Host(to), URL: to}
		if !slices.Contains(about.Destinations, d) {
			about.Destinations = append(about.Destinations, d)
		}
	}
	return about
}
