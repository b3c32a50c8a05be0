package dashboard

import (
	"errors"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"hop/internal/accounts"
	"hop/internal/fault"
)

const (
	sessionCookie = "hop_session"
	ssoCookie     = "hop_sso"
	noticeCookie  = "hop_notice"
	warningCookie = "hop_warning"
	// zoneCookie is set by the script.
	zoneCookie = "hop_zone"

	// The larger form is a link with every rule and variant at its longest.
	maxPublicForm = 128 << 10
	maxForm       = 10 << 20
)

// request is a request with who made it and the means to answer.
type request struct {
	*http.Request
	w      http.ResponseWriter
	d      *Dashboard
	route  Route
	caller accounts.Caller
	// now is in the viewer's zone.
	now time.Time
	// form holds the body of a POST, and otherwise the query.
	form   *form
	status int
}

func (d *Dashboard) newRequest(w http.ResponseWriter, in *http.Request, route Route) *request {
	r := &request{Request: in, w: w, d: d, route: route, status: http.StatusOK}
	r.caller = accounts.Nobody(accounts.CallerFrom(in.Context()).Addr)
	r.now = d.cfg.Links.Now().In(zoneNamed(r.cookie(zoneCookie)))
	return r
}

// zoneNamed returns UTC for what is no zone.
func zoneNamed(name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return time.UTC
	}
	return zone
}

func (r *request) authenticate() error {
	caller, err := r.d.cfg.Links.Accounts.AuthenticateSession(r.Context(), r.cookie(sessionCookie))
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
	if r.route.audience == anyone {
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

func (r *request) cookie(name string) string {
	c, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(c.Value) // a damaged cookie is as good as none
	return value
}

// setCookie keeps a value from visits to links, which lie outside /-/. An
// empty value removes the cookie.
func (r *request) setCookie(name, value string, life time.Duration) {
	c := &http.Cookie{
		Name: name, Value: url.QueryEscape(value), Path: r.d.base + "/-/", MaxAge: int(life.Seconds()),
		Secure: r.d.cfg.Links.Site.Base.Scheme == "https", HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
	if value == "" {
		c.MaxAge = -1
	}
	http.SetCookie(r.w, c)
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

// takeCookie reads a cookie and removes it.
func (r *request) takeCookie(name string) string {
	value := r.cookie(name)
	if value != "" {
		r.setCookie(name, "", 0)
	}
	return value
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
		r.w.Header().Set("Retry-After", strconv.Itoa(int(f.RetryAfter.Seconds())))
	}
	return f
}

// attachment makes the answer a download.
func (r *request) attachment(name, mediaType string) {
	r.w.Header().Set("Content-Type", mediaType)
	r.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

// ownPage returns the dashboard page that a form or a query names, or the list
// of links if it names anything else. A path such as /-/../CODE would let a
// stranger's short link take over after a sign-in.
func ownPage(named string) string {
	u, err := url.Parse(named)
	if err != nil || !strings.HasPrefix(named, "/-/") || u.Path != path.Clean(u.Path) || strings.Contains(u.Path, `\`) {
		return "/-/links"
	}
	return u.RequestURI()
}

// address adds a query to a path, from names and values in turn. It leaves out
// empty values.
func address(path string, pairs ...string) string {
	return amended(path, nil, pairs...)
}

// amended is address on top of an existing query.
func amended(path string, query url.Values, pairs ...string) string {
	q := url.Values{}
	for name := range query {
		q.Set(name, query.Get(name))
	}
	for i := 0; i < len(pairs); i += 2 {
		q.Set(pairs[i], pairs[i+1])
	}
	for name := range q {
		if q.Get(name) == "" {
			q.Del(name)
		}
	}
	if len(q) == 0 {
		return path
	}
	return path + "?" + q.Encode()
}
