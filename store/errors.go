package store

import (
	"errors"
	"fmt"
)

// Back ends wrap these errors with the details.
var (
	// ErrNotFound means that no such link or record exists.
	ErrNotFound = errors.New("not found")
	// ErrUnavailable means that the store cannot be reached or is closed.
	ErrUnavailable = errors.New("the store is unavailable")
	// ErrDiskFull means that a write was refused, and nothing of it was stored.
	ErrDiskFull = errors.New("the disk is full")
	// ErrLocked means that another process has the store open.
	ErrLocked = errors.New("the store is in use by another process")
	// ErrNoStore means that there is no store to open and none was to be created.
	ErrNoStore = errors.New("there is no store")
	// ErrNewerFormat means that a later release of hop wrote the store.
	ErrNewerFormat = errors.New("the store was written by a newer hop")
	// ErrCorrupt means that stored bytes cannot be decoded.
	ErrCorrupt = errors.New("stored data is damaged")
)

// ConflictError lists every condition of a Change that failed. Nothing of the
// change was stored.
type ConflictError struct {
	Links   []LinkConflict
	Records []RecordKey
}

// LinkConflict is the first reason why one link of a change cannot be stored.
type LinkConflict struct {
	ID     LinkID
	Reason ConflictReason
	// Code is the link's code that clashed, for CodeTaken and CaseTaken.
	Code string
}

// ConflictReason says which condition failed. They are tested in this order.
type ConflictReason uint8

// The reasons for a LinkConflict.
const (
	// Stale: the updated link is missing or has another version.
	Stale ConflictReason = iota + 1
	// CodeTaken: another link, perhaps an earlier one of the same change, has the code.
	CodeTaken
	// CaseTaken: another link has an alias that differs from the code only by case.
	CaseTaken
	// IDTaken: another link has the created link's id.
	IDTaken
)

func (e *ConflictError) Error() string {
	return fmt.Sprintf("the change conflicts on %d links and %d records", len(e.Links), len(e.Records))
}

// IsConflict reports whether err is a *ConflictError.
func IsConflict(err error) bool {
	var conflict *ConflictError
	return errors.As(err, &conflict)
}
