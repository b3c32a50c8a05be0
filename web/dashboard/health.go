package dashboard

import "hop/internal/links"

// healthBadge returns nil for a link that has not been checked.
func healthBadge(h *links.Health) *badge {
	if h == nil {
		return nil
	}
	switch h.Status {
	case links.HealthOK:
		return &badge{"Works", "good"}
	case links.HealthMoved:
		return &badge{"Moved", "warn"}
	case links.HealthBroken:
		return &badge{"Broken", "bad"}
	}
	return &badge{"Health unknown", ""}
}

// Ailing reports whether the destination needs its owner's attention.
func (v linkView) Ailing() bool {
	return v.Health != nil && (v.Health.Status == links.HealthBroken || v.Health.Status == links.HealthMoved)
}

func (d *Dashboard) checkNow(r *request) error {
	l, err := r.link()
	if err != nil {
		return err
	}
	_, done, err := d.cfg.Checker.CheckNow(r.Context(), r.caller, l.Ref())
	switch {
	case err != nil:
		return err
	case !done:
		return r.warn(linkPath(l.ID), "The check is still waiting for its turn. Look again in a minute.")
	}
	return r.done(linkPath(l.ID), "Checked.")
}
