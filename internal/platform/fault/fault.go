// Package fault holds the errors that users are shown. Each has a stable code,
// which is mapped to an HTTP status here and nowhere else.
package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"

	"hop/store"
)

// Code is the stable name of a kind of failure. Programs depend on the values.
type Code string

// The codes.
const (
	Invalid             Code = "invalid_request"
	InvalidURL          Code = "invalid_url"
	InvalidAlias        Code = "invalid_alias"
	InvalidClick        Code = "invalid_click"
	Loop                Code = "loop"
	Blocked             Code = "blocked"
	Unauthorized        Code = "unauthorized"
	Forbidden           Code = "forbidden"
	NotFound            Code = "not_found"
	MethodNotAllowed    Code = "method_not_allowed"
	AliasTaken          Code = "alias_taken"
	Conflict            Code = "conflict"
	PreconditionFailed  Code = "precondition_failed"
	TooLarge            Code = "too_large"
	UnsupportedMedia    Code = "unsupported_media_type"
	IdempotencyMismatch Code = "idempotency_mismatch"
	RateLimited         Code = "rate_limited"
	Internal            Code = "internal"
	Unavailable         Code = "unavailable"
	DiskFull            Code = "disk_full"
)

var statuses = map[Code]int{
	Invalid:             http.StatusBadRequest,
	InvalidURL:          http.StatusBadRequest,
	InvalidAlias:        http.StatusBadRequest,
	InvalidClick:        http.StatusBadRequest,
	Loop:                http.StatusBadRequest,
	Blocked:             http.StatusBadRequest,
	Unauthorized:        http.StatusUnauthorized,
	Forbidden:           http.StatusForbidden,
	NotFound:            http.StatusNotFound,
	MethodNotAllowed:    http.StatusMethodNotAllowed,
	AliasTaken:          http.StatusConflict,
	Conflict:            http.StatusConflict,
	PreconditionFailed:  http.StatusPreconditionFailed,
	TooLarge:            http.StatusRequestEntityTooLarge,
	UnsupportedMedia:    http.StatusUnsupportedMediaType,
	IdempotencyMismatch: http.StatusUnprocessableEntity,
	RateLimited:         http.StatusTooManyRequests,
	Unavailable:         http.StatusServiceUnavailable,
	DiskFull:            http.StatusInsufficientStorage,
}

// Status returns the HTTP status that goes with the code.
func (c Code) Status() int {
	if status, ok := statuses[c]; ok {
		return status
	}
	return http.StatusInternalServerError
}

// Error is a failure that can be explained to the user.
type Error struct {
	Code Code `json:"code"`
	// Detail says what happened and, where it can, what to do.
	Detail string `json:"detail"`
	// Field is the JSON name of the input at fault, if there is one.
	Field string `json:"field,omitempty"`
	// RetryAfter is how long a rate-limited caller should wait.
	RetryAfter time.Duration `json:"-"`
	// Others holds the errors of further fields of the same input, one for each, so that a form can show them all.
	Others []*Error `json:"-"`
}

// New returns an Error whose detail is formatted as by fmt.Sprintf.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// In names the input field at fault, and returns e.
func (e *Error) In(field string) *Error {
	e.Field = field
	return e
}

func (e *Error) Error() string { return e.Detail }

// maxOthers bounds the bad fields that are reported besides the first.
const maxOthers = 50

// Join returns the first error that is not nil. If that is an Error, the later
// Errors of other fields are added to its Others, one for each field.
func Join(errs ...error) error {
	err := cmp.Or(errs...)
	first, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	for _, other := range errs {
		next, ok := errors.AsType[*Error](other)
		if !ok || len(first.Others) >= maxOthers {
			continue
		}
		sameField := func(e *Error) bool { return e.Field == next.Field }
		if !sameField(first) && !slices.ContainsFunc(first.Others, sameField) {
			first.Others = append(first.Others, next)
		}
	}
	return err
}

// From returns the Error that explains err, which must not be nil. What it
// cannot explain becomes Internal, whose cause belongs in the log alone.
func From(err error) *Error {
	var known *Error
	switch {
	case errors.As(err, &known):
		return known
	case errors.Is(err, store.ErrDiskFull):
		return New(DiskFull, "%v", err)
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return New(Unavailable, "the store did not answer; try again shortly")
	}
	return New(Internal, "something went wrong inside hop; its log has the cause")
}

// Is reports whether err is explained by the code.
func Is(err error, code Code) bool { return err != nil && From(err).Code == code }

// Quote shows a user's text in a message, cut short if it is long.
func Quote(text string) string {
	if utf8.RuneCountInString(text) > 100 {
		return fmt.Sprintf("%.100q...", text)
	}
	return fmt.Sprintf("%q", text)
}

// BadCursor returns the error for a cursor that no list gave out.
func BadCursor() *Error {
	return New(Invalid, `the cursor is not the "next" of an earlier page`).In("cursor")
}
