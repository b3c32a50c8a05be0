package dashboard

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"hop/internal/ops/backup"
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
	return r.download("hop-links-"+r.now.Format(time.DateOnly)+"."+string(format), format.ContentType(), func(w io.Writer) error {
		return d.cfg.Transfer.Export(r.Context(), r.caller, w, format)
	})
}

func (d *Dashboard) backup(r *request) error {
	// An archive has every secret in it, and package backup checks no rights.
	if err := r.caller.MustBeAdmin("make a backup"); err != nil {
		return err
	}
	// A full disk fails the flush, and is when a backup is wanted most.
	if err := d.cfg.Links.Clicks.Flush(r.Context()); err != nil {
		d.cfg.Log.Warn("the backup lacks the latest clicks", "error", err)
	}
	return r.download("hop-"+r.now.UTC().Format("20060102-150405")+".backup", "application/octet-stream", func(w io.Writer) error {
		_, err := backup.Write(r.Context(), w, d.cfg.Links.Store, r.now)
		return err
	})
}

// download streams a file. A failure after its first byte breaks the
// connection, so that the browser does not keep half a file as a whole one.
func (r *request) download(name, mediaType string, write func(io.Writer) error) error {
	r.attachment(name, mediaType)
	w := &watchedWriter{Writer: r.w}
	err := write(w)
	if err != nil && w.used {
		_ = r.explain(err) // for the log
		panic(http.ErrAbortHandler)
	}
	return err
}

type watchedWriter struct {
	io.Writer
	used bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.used = true
	return w.Writer.Write(p)
}
