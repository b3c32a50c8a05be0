package dashboard

import (
	"io"
	"net/http"
	"strings"
	"time"

	"hop/internal/platform/fault"
	"hop/internal/transfer"
)

type dataPage struct {
	frame
	Form *form
	// Report is nil until a file has been read.
	Report *transfer.ImportReport
}

func (d *Dashboard) dataPage(r *request) error {
	return render(r, "data.html", dataPage{frame: r.frame("Import and export"), Form: newForm(nil)})
}

func (d *Dashboard) importFile(r *request) error {
	report, err := d.runImport(r)
	page := dataPage{frame: r.frame("Import and export"), Form: r.form}
	if err != nil {
		r.reject(blameFile(err))
	}
	// A run that broke off still says what it did.
	if err == nil || report.Created > 0 {
		page.Report = &report
	}
	return render(r, "data.html", page)
}

// blameFile puts a refusal that names no option beside the file.
func blameFile(err error) error {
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
	})
}

func (d *Dashboard) export(r *request) error {
	format := transfer.Format(r.form.Get("format"))
	file := download{request: r, mediaType: format.ContentType()}
	w := file.open("hop-links-" + r.now.Format(time.DateOnly) + "." + string(format))
	return file.finish(d.cfg.Transfer.Export(r.Context(), r.caller, w, format))
}

func (d *Dashboard) backup(r *request) error {
	file := download{request: r, mediaType: "application/octet-stream"}
	return file.finish(d.cfg.Ops.Backup(r.Context(), r.caller, file.open))
}

// download streams a file to the browser.
type download struct {
	request   *request
	mediaType string
	started   bool
}

func (d *download) open(filename string) io.Writer {
	d.request.attachment(filename, d.mediaType)
	return d
}

func (d *download) Write(p []byte) (int, error) {
	d.started = true
	return d.request.w.Write(p)
}

// finish returns err if an error page can still be shown. After the file's first
// byte it breaks the connection, so that the browser does not keep half a file.
func (d *download) finish(err error) error {
	if err != nil && d.started {
		_ = d.request.explain(err) // for the log
		panic(http.ErrAbortHandler)
	}
	return err
}
