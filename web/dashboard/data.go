package dashboard

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"hop/internal/access"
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
	// Exported is the workspace that the downloads hold, with an empty value for
	// the whole installation. It is nil until the switcher has settled that.
	Exported *option
}

func (r *request) dataPage(f *form) dataPage {
	page := dataPage{frame: r.frame("Import and export"), Form: f, Workspaces: r.workspaceOptions(access.ImportLinks, "As the file says, or none")}
	options := r.workspaceOptions(access.ExportLinks, "")
	if len(options) == 1 || len(options) > 1 && options[0].Value == "" {
		page.Exported = &options[0]
	}
	return page
}

func (d *Dashboard) dataPage(r *request) error {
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

func (d *Dashboard) export(r *request) error {
	format := transfer.Format(r.form.Get("format"))
	file := stream.New(r.w, format.ContentType())
	options := transfer.ExportOptions{Format: format, Workspace: r.formWorkspace()}
	filename := fmt.Sprintf("hop-%s-%s.%s", cmp.Or(options.Workspace, "links"), r.now.Format(time.DateOnly), format)
	err := d.cfg.Transfer.Export(r.Context(), r.caller, file.SaveAs(filename), options)
	return r.finishDownload(file, err)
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
