package dashboard

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"hop/internal/platform/fault"
	"hop/internal/transfer"
)

// The bounds on what comes with an uploaded file.
const (
	maxUploadFields = 20
	maxUploadField  = 1 << 10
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
		r.reject(err)
	}
	// A run that broke off still says what it did.
	if err == nil || report.Created > 0 {
		page.Report = &report
	}
	return render(r, "data.html", page)
}

func (d *Dashboard) runImport(r *request) (transfer.ImportReport, error) {
	upload, err := d.receive(r)
	if upload != nil {
		defer upload.Close()
	}
	if err != nil {
		return transfer.ImportReport{}, err
	}
	get := func(name string) string { return strings.TrimSpace(r.form.Get(name)) }
	return d.cfg.Transfer.Import(r.Context(), r.caller, upload, transfer.Options{
		TZ: get("tz"), Dates: get("dates"), Encoding: get("encoding"), DryRun: get("mode") != "import",
	})
}

// receive streams a form's file to disk, and puts its other fields into r.form.
// The caller closes an upload even after an error.
func (d *Dashboard) receive(r *request) (upload *transfer.Upload, _ error) {
	if r.ContentLength > transfer.MaxUpload+maxUploadFields*2*maxUploadField {
		return nil, transfer.TooLarge()
	}
	broken := func(err error) error { return fault.New(fault.Invalid, "the upload cannot be read: %v", err) }
	parts, err := r.MultipartReader()
	if err != nil {
		return nil, broken(err)
	}
	for range maxUploadFields {
		part, err := parts.NextPart()
		switch {
		case errors.Is(err, io.EOF) && upload == nil:
			return nil, fault.New(fault.Invalid, "choose a file first").In("file")
		case errors.Is(err, io.EOF):
			return upload, nil
		case err != nil:
			return upload, broken(err)
		case part.FileName() != "" && upload == nil:
			if upload, err = d.cfg.Transfer.Spool(part, transfer.MaxUpload); err != nil {
				return nil, err
			}
		default:
			value, err := io.ReadAll(io.LimitReader(part, maxUploadField))
			if err != nil {
				return upload, broken(err)
			}
			r.form.Set(part.FormName(), string(value))
		}
	}
	return upload, fault.New(fault.Invalid, "the form has more than %d fields", maxUploadFields)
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
