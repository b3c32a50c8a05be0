package dashboard

import (
	"cmp"
	"errors"
	"mime"
	"net/http"
	"time"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/internal/platform/zone"
	"hop/internal/ratelimit"
)

const (
	// The larger form is a link with every rule and variant at its longest.
	maxPublicForm = 128 << 10
	maxForm       = 10 << 20
)

// request is a request with who made it and the means to answer.
type request struct {
	*http.Request
	w      http.ResponseWriter
	d      *Dashboard
	route  endpoint
	caller access.Caller
	// now is in the viewer's zone.
	now time.Time
	// form holds the body of a POST, and otherwise the query.
	form   *form
	status int
}

func (d *Dashboard) newRequest(w http.ResponseWriter, in *http.Request, route endpoint) *request {
	r := &request{Request: in, w: w, d: d, route: route, status: http.StatusOK}
	r.caller = access.Nobody(access.CallerFrom(in.Context()).Addr)
	r.now = d.cfg.Now().In(zoneNamed(r.cookie(zoneCookie)))
	return r
}

// zoneNamed returns UTC for what is no zone.
func zoneNamed(name string) *time.Location { return cmp.Or(zone.Parse(name), time.UTC) }

func (r *request) authenticate() error {
	caller, err := r.d.cfg.Accounts.AuthenticateSession(r.Context(), r.cookie(sessionCookie))
	if err == nil {
		caller.Addr = r.caller.Addr
		r.caller = caller
	}
	return err
}

// signedIn is for pages that are open to anyone, but differ for a user.
func (r *request) signedIn() bool { return r.authenticate() == nil }

func (r *request) askToSignIn() error {
	if r.Method == http.MethodPost || r.URL.RequestURI() == "/-/links" {
		return r.redirect("/-/login")
	}
	return r.redirect(address("/-/login", "next", r.URL.RequestURI()))
}

// readForm leaves a multipart body for the handler to stream.
func (r *request) readForm() error {
	if r.Method != http.MethodPost {
		r.form = newForm(r.URL.Query())
		return nil
	}
	body, limit := r.Body, int64(maxForm)
	if r.route.audience.open {
		limit = maxPublicForm
	}
	r.Body = http.MaxBytesReader(r.w, body, limit)
	err := r.ParseForm()
	r.Body, r.form = body, newForm(r.PostForm)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return fault.New(fault.TooLarge, "the form is larger than %d KiB", limit>>10)
	} else if err != nil {
		return fault.New(fault.Invalid, "the form cannot be read: %v", err)
	}
	return nil
}

// redirect sends the browser to a path below the base URL.
func (r *request) redirect(to string) error {
	r.w.Header().Set("Location", r.d.base+to)
	r.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// done redirects after a change, with a notice for the next page to show.
func (r *request) done(to, notice string) error {
	r.setCookie(noticeCookie, clip(notice, 300), time.Minute)
	return r.redirect(to)
}

// warn is done for an outcome that the user did not hope for.
func (r *request) warn(to, warning string) error {
	r.setCookie(warningCookie, clip(warning, 300), time.Minute)
	return r.redirect(to)
}

// reject gives the answer the status of err, and returns the submitted form
// with err in it, to be shown again.
func (r *request) reject(err error) *form {
	r.form.err = r.explain(err)
	return r.form
}

func (r *request) explain(err error) *fault.Error {
	f := fault.From(err)
	r.status = f.Code.Status()
	if r.status >= http.StatusInternalServerError && r.Context().Err() == nil {
		r.d.cfg.Log.Error("a dashboard page failed", "route", r.route.Pattern, "error", err)
	}
	if f.RetryAfter > 0 {
		r.w.Header().Set("Retry-After", ratelimit.RetryAfter(f.RetryAfter))
	}
	return f
}

// attachment makes the answer a download.
func (r *request) attachment(name, mediaType string) {
	r.w.Header().Set("Content-Type", mediaType)
	r.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}
