package dashboard

import "hop/internal/links/health"

// healthBadge returns nil for a link that has not been checked.
func healthBadge(h *health.Health) *badge {
	if h == nil {
		return nil
	}
	switch h.Status {
	case health.OK:
		return &badge{"Works", "good"}
	case health.Moved:
		return &badge{"Moved", "warn"}
	case health.Broken:
		return &badge{"Broken", "bad"}
	}
	return &badge{"Health unknown", ""}
}

// NeedsAttention reports whether the destination needs its owner's attention.
func (v linkView) NeedsAttention() bool {
	return v.Health != nil && (v.Health.Status == health.Broken || v.Health.Status == health.Moved)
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
