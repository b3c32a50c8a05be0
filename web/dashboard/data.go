package dashboard

import (
	"net/http"
	"strings"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/links/retention"
	"hop/internal/platform/fault"
	"hop/internal/transfer"
	"hop/web/internal/stream"
)

type dataPage struct {
	frame
	Form *form
	// Report is nil until a file has been read.
	Report *transfer.ImportReport
	// Workspaces lists where a file can be imported.
	Workspaces []option
	// Export is nil until the switcher has settled what the downloads hold.
	Export    *exportChoice
	Retention retention.Policy
}

func (r *request) dataPage(f *form) dataPage {
	return dataPage{
		frame: r.frame("Import and export"), Form: f, Workspaces: r.workspaceOptions(access.ImportLinks, "As the file says, or none"),
		Export: r.exportChoice(links.Selection{}), Retention: r.d.cfg.Retention,
	}
}

// dataPage offers only the export of a selection, if its query has one.
func (d *Dashboard) dataPage(r *request) error {
	selection, err := links.ParseSearch(r.form.Values)
	if err != nil {
		return err
	}
	if selection.Workspace != "" && !r.show(shown(selection.Workspace)) {
		return access.NoWorkspace(selection.Workspace)
	}
	if (transfer.ExportOptions{Selection: selection}).Partial() {
		return d.showPartialExport(r, selection)
	}
	return render(r, "data.html", r.dataPage(newForm(nil)))
}

func (d *Dashboard) importFile(r *request) error {
	report, err := d.runImport(r)
	page := r.dataPage(r.form)
	if err != nil {
		r.reject(inFileField(err))
	}
	// A run that broke off still says what it did.
	if err == nil || report.Created > 0 {
		page.Report = &report
	}
	return render(r, "data.html", page)
}

// inFileField puts a refusal that names no option beside the file.
func inFileField(err error) error {
	refusal := *fault.From(err)
	if refusal.Field != "" || refusal.Code != fault.Invalid && refusal.Code != fault.TooLarge {
		return err
	}
	return refusal.In("file")
}

func (d *Dashboard) runImport(r *request) (transfer.ImportReport, error) {
	if r.upload.err != nil {
		return transfer.ImportReport{}, r.upload.err
	}
	get := func(name string) string { return strings.TrimSpace(r.form.Get(name)) }
	return d.cfg.Transfer.Import(r.Context(), r.caller, r.upload.file, transfer.Options{
		TZ: get("tz"), Dates: get("dates"), Encoding: get("encoding"), DryRun: get("mode") != "import",
		Workspace: r.formWorkspace(),
	})
}

func (d *Dashboard) backup(r *request) error {
	file := stream.New(r.w, "application/octet-stream")
	err := d.cfg.Ops.Backup(r.Context(), r.caller, file.SaveAs)
	return r.finishDownload(file, err)
}

// finishDownload returns err if an error page can still be shown. After the file's first
// byte it breaks the connection, so that the browser does not keep half a file.
func (r *request) finishDownload(file *stream.Body, err error) error {
	if err != nil && file.Started() {
		_ = r.explain(err) // for the log
		panic(http.ErrAbortHandler)
	}
	return err
}
