package dashboard

import (
	"fmt"
	"net/http"
	"slices"

	"hop/internal/links"
	"hop/internal/platform/fault"
)

type revertPage struct {
	linkFrame
	// To is the version to go back to.
	To       uint64
	Lines    []changeLine
	Warnings []string
}

// revertPage shows what a revert would change, and asks before it is made.
func (d *Dashboard) revertPage(r *request) error {
	l, to, err := r.linkAndVersion("to")
	if err != nil {
		return err
	}
	preview, err := d.cfg.Links.PreviewRevert(r.Context(), r.caller, l.Ref(), to)
	if err != nil {
		return r.refuseRevert(l, to, err)
	}
	if len(preview.Changes) == 0 {
		return r.warn(historyPath(l), nothingToRevert(to))
	}
	page := revertPage{linkFrame: r.linkFrame(l, "History"), To: to, Lines: describeChanges(preview.Changes, r.now.Location())}
	page.Warnings = revertWarnings(page.Link, r.view(preview.Link), preview.Changes)
	return render(r, "revert.html", page)
}

// revertWarnings says how a revert changes who gets through.
func revertWarnings(before, after linkView, changes []links.FieldChange) []string {
	var warnings []string
	switch {
	case before.NotWorking != "" && after.NotWorking == "":
		warnings = append(warnings, fmt.Sprintf("The link is %s now, and will work again.", before.NotWorking))
	case after.NotWorking != before.NotWorking:
		warnings = append(warnings, fmt.Sprintf("The link will be %s.", after.NotWorking))
	}
	changesPassword := slices.ContainsFunc(changes, func(c links.FieldChange) bool { return c.Field == "password" })
	switch {
	case changesPassword && after.HasPassword:
		warnings = append(warnings, "Visitors will need the password that the link had then.")
	case changesPassword:
		warnings = append(warnings, "The password will be removed, so anyone can open the link.")
	}
	return warnings
}

func (d *Dashboard) revert(r *request) error {
	l, to, err := r.linkAndVersion("to")
	if err != nil {
		return err
	}
	version, err := r.version("version")
	if err != nil {
		return err
	}
	reverted, err := d.cfg.Links.Revert(r.Context(), r.caller, l.Ref(), version, to)
	switch {
	case fault.Is(err, fault.PreconditionFailed):
		return r.warn(historyPath(l), "Someone changed this link in the meantime, so it was not reverted. Look at it again.")
	case err != nil:
		return r.refuseRevert(l, to, err)
	case reverted.Version == l.Version:
		return r.warn(historyPath(l), nothingToRevert(to))
	}
	return r.done(historyPath(l), fmt.Sprintf("Reverted to version %d.", to))
}

// refuseRevert says on the History tab why a version cannot come back, as when its destination is now blocked.
func (r *request) refuseRevert(l links.Link, to uint64, err error) error {
	if fault.From(err).Code.Status() >= http.StatusInternalServerError {
		return err
	}
	return r.warn(historyPath(l), fmt.Sprintf("Version %d cannot come back. %s", to, sentence(r.explain(err).Detail)))
}

func nothingToRevert(to uint64) string {
	return fmt.Sprintf("Nothing has changed: the link already has the settings of version %d. "+
		"A revert keeps its codes, its owner, its workspace and any quarantine.", to)
}

func historyPath(l links.Link) string { return linkPath(l.ID) + "/history" }
