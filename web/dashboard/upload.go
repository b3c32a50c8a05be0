package dashboard

import (
	"crypto/sha256"
	"errors"
	"io"

	"hop/internal/platform/fault"
	"hop/internal/transfer"
)

// The bounds on what comes with an uploaded file.
const (
	maxUploadFields = 20
	maxUploadField  = 1 << 10
)

// upload is the file of a form, saved to disk, or the reason why there is none.
type upload struct {
	file   *transfer.Upload
	digest []byte
	err    error
}

func (u *upload) close() {
	if u.file != nil {
		_ = u.file.Close() // a temporary file that was only read
	}
}

// readUpload streams a form's file into r.upload, and puts its other fields into r.form.
func (r *request) readUpload() error {
	if r.ContentLength > transfer.MaxUpload+maxUploadFields*2*maxUploadField {
		return transfer.TooLarge()
	}
	broken := fault.New(fault.Invalid, "the upload did not arrive whole, and nothing was imported; try again").In("file")
	parts, err := r.MultipartReader()
	if err != nil {
		return broken
	}
	for range maxUploadFields {
		part, err := parts.NextPart()
		switch {
		case errors.Is(err, io.EOF) && r.upload.file == nil:
			return fault.New(fault.Invalid, "choose a file first").In("file")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return broken
		case part.FileName() != "" && r.upload.file == nil:
			hash := sha256.New()
			r.upload.file, err = r.d.cfg.Transfer.Spool(r.caller, io.TeeReader(part, hash), -1)
			if fault.Is(err, fault.Invalid) {
				return broken
			}
			if err != nil {
				return err
			}
			r.upload.digest = hash.Sum(nil)
		default:
			value, err := io.ReadAll(io.LimitReader(part, maxUploadField))
			if err != nil {
				return broken
			}
			r.form.Set(part.FormName(), string(value))
		}
	}
	return fault.New(fault.Invalid, "the form has more than %d fields", maxUploadFields)
}
