package dashboard

import (
	"fmt"
	"strings"

	"hop/internal/domains"
)

type domainsPage struct {
	frame
	Default string
	Domains []domains.Domain
	Form    *form
	// RemoveProblem says why the domain was not removed.
	RemoveProblem string
}

func (d *Dashboard) domainsPage(r *request) error { return d.showDomains(r, newForm(nil)) }

func (d *Dashboard) showDomains(r *request, f *form) error {
	list, err := d.cfg.Domains.List(r.Context(), r.caller)
	if err != nil {
		return err
	}
	return render(r, "domains.html", domainsPage{frame: r.frame("Domains"), Default: d.cfg.Domains.Base.Hostname(), Domains: list, Form: f})
}

func domainSettings(f *form) domains.DomainSettings {
	return domains.DomainSettings{
		RootURL: strings.TrimSpace(f.Get("rootUrl")), NotFoundURL: strings.TrimSpace(f.Get("notFoundUrl")), Fallback: f.Has("fallback"),
	}
}

func (d *Dashboard) addDomain(r *request) error {
	domain, err := d.cfg.Domains.Add(r.Context(), r.caller, strings.TrimSpace(r.form.Get("host")), domainSettings(r.form))
	if err != nil {
		return d.showDomains(r, r.reject(err))
	}
	return r.done("/-/domains", fmt.Sprintf("Added %s.", domain.Host))
}

func (d *Dashboard) domainPage(r *request) error { return d.showStoredDomain(r, "") }

func (d *Dashboard) showStoredDomain(r *request, removeProblem string) error {
	domain, err := d.cfg.Domains.Get(r.Context(), r.caller, r.form.Get("host"))
	if err != nil {
		return err
	}
	f := formOf("host", domain.Host, "rootUrl", domain.RootURL, "notFoundUrl", domain.NotFoundURL)
	if domain.Fallback {
		f.Set("fallback", "on")
	}
	return showDomain(r, f, removeProblem)
}

func showDomain(r *request, f *form, removeProblem string) error {
	return render(r, "domain.html", domainsPage{frame: r.frame(f.Get("host")), Form: f, RemoveProblem: removeProblem})
}

func (d *Dashboard) editDomain(r *request) error {
	_, err := d.cfg.Domains.Edit(r.Context(), r.caller, r.form.Get("host"), func(s *domains.DomainSettings) error {
		workspace := s.Workspace
		*s = domainSettings(r.form)
		s.Workspace = workspace
		return nil
	})
	if err != nil {
		return showDomain(r, r.reject(err), "")
	}
	return r.done("/-/domains", "Saved.")
}

func (d *Dashboard) removeDomain(r *request) error {
	host := r.form.Get("host")
	if err := d.cfg.Domains.Remove(r.Context(), r.caller, host); err != nil {
		return d.showStoredDomain(r, r.reject(err).err.Detail)
	}
	return r.done("/-/domains", fmt.Sprintf("Removed %s.", host))
}
