package dashboard

import (
	"encoding/base64"
	"net/http"
	"net/url"

	"hop/internal/platform/fault"
)

// A form that arrives after its session has ended is not lost. The sign-in page
// carries it in a hidden field, and a 307 then has the browser send that field
// on to the form's own address. Nothing is stored meanwhile.

// keptField names the field that holds another form, encoded.
const keptField = "_kept"

// askToSignIn answers a request that needs a session and has none.
func (r *request) askToSignIn() error {
	switch {
	case r.fromOwnPage() && r.route.Pattern != logoutPattern:
		kept := base64.RawURLEncoding.EncodeToString([]byte(r.form.Encode()))
		r.status = http.StatusUnauthorized
		return r.d.showLogin(r, formOf("next", r.URL.RequestURI(), keptField, kept))
	case r.Method == http.MethodPost || r.URL.RequestURI() == "/-/links":
		return r.redirect("/-/login")
	}
	return r.redirect(address("/-/login", "next", r.URL.RequestURI()))
}

// resend has the browser post the same body to another page of the dashboard.
func (r *request) resend(to string) error {
	r.w.Header().Set("Location", r.d.base+ownPage(to))
	r.w.WriteHeader(http.StatusTemporaryRedirect)
	return nil
}

// unpackKeptForm replaces the fields of the sign-in page by those of the form that it carried.
func (r *request) unpackKeptForm() error {
	encoded, err := base64.RawURLEncoding.DecodeString(r.PostForm.Get(keptField))
	if err != nil {
		return errUnreadableForm()
	}
	r.PostForm, err = url.ParseQuery(string(encoded))
	if err != nil {
		return errUnreadableForm()
	}
	return nil
}

func errUnreadableForm() error {
	return fault.New(fault.Invalid, "the form did not arrive whole; go back and send it again")
}
