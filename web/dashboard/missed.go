package dashboard

import (
	"fmt"
	"strings"

	"hop/internal/links"
	"hop/internal/links/missed"
	"hop/internal/platform/fault"
	"hop/store"
)

type missedPage struct {
	frame
	Rows []missedRow
}

type missedRow struct {
	missed.Code
	Name string
	// Form is the row's refused "add as a code of", if any.
	Form *form
}

func (d *Dashboard) missedPage(r *request) error { return d.showMissed(r, newForm(nil)) }

func (d *Dashboard) showMissed(r *request, refused *form) error {
	codes, err := d.cfg.Missed.List(r.Context(), r.caller)
	if err != nil {
		return err
	}
	var rows []missedRow
	placed := !refused.Failed()
	for _, code := range codes {
		row := missedRow{code, readable(d.cfg.Domains.ShortURL(store.Key{Domain: code.Domain, Code: code.Code})), newForm(nil)}
		if refused.Failed() && refused.Get("domain") == code.Domain && refused.Get("code") == code.Code {
			row.Form, placed = refused, true
		}
		rows = append(rows, row)
	}
	if !placed {
		return refused.err
	}
	return render(r, "missed.html", missedPage{r.frame("Missed codes"), rows})
}

// attachMissed makes a missed code lead to a link, named by a code or a short URL.
func (d *Dashboard) attachMissed(r *request) error {
	ref := links.Ref{Domain: r.form.Get("domain"), Code: strings.TrimSpace(r.form.Get("link"))}
	for _, shortURL := range []string{ref.Code, d.cfg.Domains.Base.Scheme + "://" + ref.Code} {
		if domain, path, own := d.cfg.Domains.Own(shortURL); own && path != "" {
			if domain.Host != ref.Domain {
				return d.showMissed(r, r.reject(fault.New(fault.Invalid, "that link is on another domain; create a link for this code instead")))
			}
			ref.Code = links.DecodePath(path)
			break
		}
	}
	l, err := d.cfg.Links.AddCode(r.Context(), r.caller, ref, r.form.Get("code"))
	if err != nil {
		return d.showMissed(r, r.reject(err))
	}
	return r.done("/-/missed", fmt.Sprintf("/%s is now a code of %s.", r.form.Get("code"), readable(l.ShortURL)))
}

func (d *Dashboard) dismissMissed(r *request) error {
	if err := d.cfg.Missed.Dismiss(r.Context(), r.caller, links.Ref{Domain: r.form.Get("domain"), Code: r.form.Get("code")}); err != nil {
		return err
	}
	return r.done("/-/missed", "Dismissed.")
}
