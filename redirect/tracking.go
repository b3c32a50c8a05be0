package redirect

import (
	"hop/internal/platform/borrow"
	"hop/internal/platform/clickid"
	"hop/store"
)

// Tracker is what the redirects of links with TrackConversions need. It must never wait for the store.
type Tracker interface {
	// Key returns the key that makes click ids.
	Key() *clickid.Key
	// CountVisitor notes that a person was sent to a variant of a link.
	CountVisitor(l *store.Link, variant string, visitor uint64)
}

// redirectTo is redirect, with a click id if the link is tracked and the visitor is a person.
func (v *visit) redirectTo(status int, location, variant string, s *visitState, t *traits, referrer []byte, until int64) {
	tracked := s.Link.TrackConversions && !s.automated && v.tracker != nil
	if tracked && variant != "" {
		v.tracker.CountVisitor(s.Link, variant, t.ID)
	}
	if !tracked || !clickid.Fits(location) {
		v.redirect(status, location, until)
		return
	}
	seen := v.click(referrer)
	seen.Variant = clickid.VariantLabel(variant)
	var labels [256]byte
	click := clickid.Click{Link: s.Link.ID, At: v.now, LinkVersion: uint32(s.Link.Version), Visitor: t.ID}
	click.Traits, click.Labels = v.clicks.Observe(&seen, labels[:0])
	var buf [768]byte
	v.redirect(status, borrow.String(v.tracker.Key().AppendToURL(buf[:0], location, &click)), until)
}
