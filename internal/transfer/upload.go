package transfer

import (
	"io"
	"slices"
	"sync"
	"time"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/internal/transfer/spill"
	"hop/store"
)

const (
	// MaxUpload bounds a file that arrives over the network.
	MaxUpload = 1 << 30

	// The limits for callers who cannot SkipLimits, on each node. An account
	// may have two uploads, so that a form that is sent twice is not refused.
	maxEditorUpload   = 16 << 20
	uploadsPerEditor  = 2
	uploadsOfEditors  = 4
	uploadRetryPeriod = 10 * time.Second
)

// Upload is a stream that was saved to a temporary file.
type Upload struct {
	*io.SectionReader
	file    io.Closer
	release func()
}

// Close removes the file, and lets another upload begin.
func (u *Upload) Close() error {
	defer u.release()
	return u.file.Close()
}

// Spool saves a file that the caller wants imported or verified. size is what the request
// declares, or negative if it does not. The caller closes the result when the run has ended.
func (s *Service) Spool(caller access.Caller, r io.Reader, size int64) (*Upload, error) {
	if err := caller.CheckSomewhere(access.VerifyLinks); err != nil {
		return nil, err
	}
	limit, tooLarge := uploadLimit(caller)
	if limit > 0 && size > limit {
		return nil, tooLarge
	}
	release, err := s.uploads.take(caller)
	if err != nil {
		return nil, err
	}
	file, err := spill.Create(s.cfg.TempDir)
	if err != nil {
		release()
		return nil, err
	}
	upload := &Upload{file: file, release: release}
	if limit > 0 {
		r = io.LimitReader(r, limit+1)
	}
	size, err = io.Copy(file, r)
	switch {
	case err != nil && fault.Is(err, fault.Internal):
		err = fault.New(fault.Invalid, "the upload broke off after %d bytes, and nothing was imported: %v", size, err)
	case err == nil && limit > 0 && size > limit:
		err = tooLarge
	}
	if err != nil {
		upload.Close()
		return nil, err
	}
	upload.SectionReader = io.NewSectionReader(file, 0, size)
	return upload, nil
}

// uploadLimit returns the size of the caller's largest upload, or 0 for no limit, and the error for a larger one.
func uploadLimit(caller access.Caller) (int64, error) {
	switch {
	case caller.IsLocal():
		return 0, nil
	case caller.Can(access.SkipLimits):
		return MaxUpload, TooLarge()
	}
	return maxEditorUpload, fault.New(fault.TooLarge,
		"an editor's file may have at most %d MiB; split it, compress it with gzip, or ask an admin to import it", maxEditorUpload>>20)
}

// TooLarge returns the error for an upload past MaxUpload.
func TooLarge() error {
	return fault.New(fault.TooLarge,
		`an upload may have at most 1 GiB; compress it with gzip, or run "hop import" on the server's own machine, where there is no limit`)
}

// uploadSlots bounds the disk and CPU that editors' imports and verifications take together.
type uploadSlots struct {
	mu sync.Mutex
	// holders has an account once for each of its uploads.
	holders []store.Owner
}

func (u *uploadSlots) take(caller access.Caller) (release func(), err error) {
	if caller.Can(access.SkipLimits) {
		return func() {}, nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	own := slices.DeleteFunc(slices.Clone(u.holders), func(name store.Owner) bool { return name != caller.Name })
	if len(own) >= uploadsPerEditor || len(u.holders) >= uploadsOfEditors {
		busy := fault.New(fault.RateLimited, "too many imports are running; try again when one has ended")
		busy.RetryAfter = uploadRetryPeriod
		return nil, busy
	}
	u.holders = append(u.holders, caller.Name)
	return sync.OnceFunc(func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		i := slices.Index(u.holders, caller.Name)
		u.holders = slices.Delete(u.holders, i, i+1)
	}), nil
}
