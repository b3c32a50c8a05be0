package source

import (
	"context"
	"errors"
	"fmt"
	"io"

	"hop/internal/platform/fault"
)

// limit bounds one thing that a file can make hop hold or work through. Every
// reader uses the limits below, which docs/migrating.md lists.
type limit struct {
	max int
	// exceeded describes a file that is past the limit.
	exceeded string
}

const (
	maxValue   = 4 << 20
	maxColumns = 1 << 14 // the width of a worksheet

	// A compressed file may unpack to freeExpansion bytes, and to expansionRatio
	// more for each of its own.
	freeExpansion  = 16 << 20
	expansionRatio = 100

	// cellOverhead is the memory that a cell takes besides its text.
	cellOverhead = 16
)

var (
	valueLimit   = limit{maxValue, "a row or a value is longer than the limit of 4 MiB"}
	blankLimit   = limit{maxValue, "the file starts with more than the limit of 4 MiB of blank space"}
	columnLimit  = limit{maxColumns, "a row has more than the limit of 16,384 columns"}
	depthLimit   = limit{64, "the data is nested deeper than the limit of 64 levels"}
	elementLimit = limit{100_000, "a row has more than the limit of 100,000 parts"}
	codeLimit    = limit{1000, "the row has more than the limit of 1,000 codes"}
	hostLimit    = limit{1024, "a host name is longer than the limit of 1 KiB"}
	// indexLimit bounds what is kept in memory to find a file's rows.
	indexLimit = limit{4 << 20, "the names of the file's parts, tables and columns take more than the limit of 4 MiB"}

	attributeLimit   = limit{256, "an XML element has more than the limit of 256 attributes"}
	sheetLimit       = limit{256, "the workbook has more than the limit of 256 sheets"}
	sharedTextLimit  = limit{512 << 20, "the workbook's text is larger than the limit of 512 MiB"}
	sharedCountLimit = limit{8_000_000, "the workbook has more than the limit of 8,000,000 different texts"}
)

// check returns an error that names the limit, if n is past it.
func (l limit) check(n int) error {
	if n <= l.max {
		return nil
	}
	return l.err()
}

func (l limit) err() error { return fault.New(fault.TooLarge, "%s", l.exceeded) }

// checkExpansion refuses compressed data that unpacks to far more than any real export does.
func checkExpansion(packed, unpacked int64) error {
	if unpacked <= freeExpansion+expansionRatio*packed {
		return nil
	}
	return fault.New(fault.TooLarge, "the file unpacks to more than the limit of %d times its size; "+
		"if it does hold links, unpack it or save it as CSV, and import that", expansionRatio)
}

// located adds a place to the error of a limit, and returns any other error as it is.
func located(at Place, err error) error {
	if fault.Is(err, fault.TooLarge) {
		return fault.New(fault.TooLarge, "%v: %v", at, err)
	}
	return err
}

// rowSize returns the memory that a row's values take.
func rowSize(values []string) int {
	size := len(values) * cellOverhead
	for _, value := range values {
		size += len(value)
	}
	return size
}

// passReader reads the file for one pass, which ends with its context.
type passReader struct {
	ctx  context.Context
	file *File
	// read counts the bytes read so far.
	read int64
	// limit, if set, bounds read.
	limit *limit
}

func (r *passReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	if r.limit != nil && r.read > int64(r.limit.max) {
		return 0, r.limit.err()
	}
	n, err := r.file.raw.ReadAt(p, offset)
	r.read += int64(n)
	if progress := r.file.opts.Progress; progress != nil {
		progress(offset + int64(n))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("reading the file to import: %w", err)
	}
	return n, err
}

// unpackReader reads from a decompressor. It checks the context on each read,
// because one read of the file can unpack to many megabytes.
type unpackReader struct {
	r        io.Reader
	packed   *passReader
	unpacked int64
}

func (u *unpackReader) Read(p []byte) (int, error) {
	if err := u.packed.ctx.Err(); err != nil {
		return 0, err
	}
	if err := checkExpansion(u.packed.read, u.unpacked); err != nil {
		return 0, err
	}
	n, err := u.r.Read(p)
	u.unpacked += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}
