package transfer

import (
	"errors"
	"fmt"

	"hop/internal/access"
	"hop/internal/accounts/password"
	"hop/store"
)

// An editor's file is not trusted as an admin's is. Package links checks its owners, codes and
// rate limits. This file removes whatever else an editor could not have made by hand.

// maxEditorCount bounds each count in an editor's file. The counts join the
// site's totals, which must not overflow.
const maxEditorCount = 1_000_000_000

var errCountTooLarge = fmt.Errorf("a count of clicks is over %d, which only an admin may import", maxEditorCount)

// restrict removes from a row what only an admin may import, or refuses the row.
func (im *importer) restrict(c *candidate) error {
	l := &c.link
	if l.State == store.Purged && !im.caller.CanOn(access.PurgeLinks, access.In(im.workspace)) {
		return errors.New("the link was purged, and only a manager may import such a link")
	}
	if max(c.totals.Clicks, c.totals.Bots, c.totals.Spent) > maxEditorCount {
		return errCountTooLarge
	}
	// A costly hash would hold up everyone's sign-ins whenever a visitor tried a password.
	if l.PasswordHash != "" && !password.HasUsualCost(l.PasswordHash) {
		l.PasswordHash = omittedHash
		c.disableIfHashOmitted()
	}
	if l.Quarantined && l.State == store.Active {
		l.State = store.Disabled
		c.lostQuarantine = true
	}
	l.Quarantined = false
	return nil
}

// restrictRollup is restrict for a line of statistics.
func restrictRollup(r *store.Rollup) error {
	r.Top = nil // it names other links
	if clicks, bots := r.Totals(); max(clicks, bots) > maxEditorCount {
		return errCountTooLarge
	}
	return nil
}
