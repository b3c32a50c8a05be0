package dashboard

import (
	"cmp"
	"fmt"
	"time"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/transfer"
	"hop/store"
	"hop/web/internal/stream"
)

// exportChoice is what the buttons of an export download.
type exportChoice struct {
	// Workspace has an empty value for the whole installation.
	Workspace option
	selection links.Selection
}

// Path returns that of the download in a format.
func (c *exportChoice) Path(format transfer.Format) string {
	query := c.selection.Values()
	query.Set("format", string(format))
	return "/-/data/export?" + query.Encode()
}

// exportChoice narrows a selection to the workspace that the switcher shows. It
// returns nil if that leaves several workspaces to choose from, or none.
func (r *request) exportChoice(selection links.Selection) *exportChoice {
	options := r.workspaceOptions(access.ExportLinks, "")
	if len(options) == 0 || len(options) > 1 && options[0].Value != "" {
		return nil
	}
	selection.Workspace = store.Workspace(options[0].Value)
	return &exportChoice{Workspace: options[0], selection: selection}
}

type partialExportPage struct {
	frame
	// Export is nil if the caller must choose a workspace first.
	Export     *exportChoice
	Conditions []string
	Links      uint64
	// Elsewhere leads to the same page for each workspace that the caller may export.
	Elsewhere []choice
}

func (d *Dashboard) showPartialExport(r *request, selection links.Selection) (err error) {
	selection.Personal = selection.Personal || r.shown == showPersonal
	page := partialExportPage{frame: r.frame("Export"), Export: r.exportChoice(selection)}
	selection.Workspace, selection.Personal = "", false
	page.Conditions = conditionLabels(selection)
	if page.Export == nil {
		for _, o := range r.workspaceOptionsIn(showAll, access.ExportLinks, "All workspaces") {
			query := selection.Values()
			query.Set(shownField, cmp.Or(o.Value, string(showAll)))
			page.Elsewhere = append(page.Elsewhere, choice{Label: o.Label, URL: d.base + "/-/data?" + query.Encode()})
		}
		return render(r, "export.html", page)
	}
	selected, err := d.cfg.Links.Select(r.Context(), r.caller, page.Export.selection)
	if err != nil {
		return err
	}
	page.Links, err = selected.Count(r.Context())
	if err != nil {
		return err
	}
	return render(r, "export.html", page)
}

// Personal reports whether only the caller's personal links are exported.
func (c *exportChoice) Personal() bool { return c.selection.Personal && c.selection.Workspace == "" }

// conditionLabels describes each condition of a selection, as in "Tag: spring".
func conditionLabels(selection links.Selection) (labels []string) {
	values := selection.Values()
	for _, c := range links.Conditions() {
		if values.Has(c.Name) {
			labels = append(labels, conditionLabel(c, values.Get(c.Name)))
		}
	}
	return labels
}

func (d *Dashboard) export(r *request) error {
	selection, err := links.ParseSelection(r.form.Values)
	if err != nil {
		return err
	}
	options := transfer.ExportOptions{Format: transfer.Format(r.form.Get("format")), Selection: selection}
	name := cmp.Or(string(selection.Workspace), "links")
	if options.Partial() {
		name += "-partial"
	}
	file := stream.New(r.w, options.Format.ContentType())
	filename := fmt.Sprintf("hop-%s-%s.%s", name, r.now.Format(time.DateOnly), options.Format)
	err = d.cfg.Transfer.Export(r.Context(), r.caller, file.SaveAs(filename), options)
	return r.finishDownload(file, err)
}
