package cli

import (
	"errors"
	"net/http"

	"hop/internal/platform/fault"
	"hop/internal/server"
	"hop/store"
)

// The exit codes.
const (
	exitDone = iota
	exitFailed
	exitUsage
	exitNotFound
	exitConflict
	exitUnavailable
)

func exitCode(err error) int {
	var known *fault.Error
	var open *server.OpenError
	switch {
	case errors.As(err, &known):
	case errors.As(err, &open), errors.Is(err, store.ErrNoStore), errors.Is(err, store.ErrLocked),
		errors.Is(err, store.ErrUnavailable), errors.Is(err, store.ErrDiskFull):
		return exitUnavailable
	default:
		return exitFailed
	}
	switch known.Code.Status() {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity, http.StatusUnsupportedMediaType:
		return exitUsage
	case http.StatusNotFound:
		return exitNotFound
	case http.StatusConflict, http.StatusPreconditionFailed:
		return exitConflict
	case http.StatusServiceUnavailable, http.StatusInsufficientStorage:
		return exitUnavailable
	}
	return exitFailed
}
