// Package transfer moves links into and out of hop: it imports other
// shorteners' files and hop's own, checks that old short links still arrive,
// and exports.
package transfer

import (
	"context"
	"io"
	"strings"
	"time"

	"hop/analytics"
	"hop/internal/accounts"
	"hop/internal/domains"
	"hop/internal/links"
	"hop/internal/links/destination"
	"hop/internal/platform/fault"
	"hop/internal/platform/text"
	"hop/internal/platform/visitlog"
	"hop/internal/platform/zone"
	"hop/internal/transfer/source"
	"hop/store"
)

// Config is what a Service needs.
type Config struct {
	Store    store.Store
	Accounts *accounts.Service
	Links    *links.Service
	Domains  *domains.Service
	Clicks   *analytics.Aggregator
	VisitLog *visitlog.Log
	Schemes  destination.Schemes
	Now      func() time.Time
	// Replay follows a visit of a percent-encoded path below the base URL, and
	// counts nothing. It returns the URL reached, or else what is in the way.
	Replay func(ctx context.Context, host, path string) (url, obstacle string, err error)
	// TempDir holds temporary files. Empty means the system's directory.
	TempDir string
}

// Service imports, verifies and exports: everything for an admin, and one workspace for its editors.
type Service struct {
	cfg Config
	// maxPieces is how much history one commit takes.
	maxPieces int
	uploads   uploadSlots
}

// New returns a Service.
func New(c Config) *Service { return &Service{cfg: c, maxPieces: 20_000} }

// Options say how to read a file. The first three are as a user typed them,
// and may be empty.
type Options struct {
	// TZ is the zone of times that have none, such as Europe/Berlin.
	TZ string
	// Dates is "dmy" or "mdy".
	Dates string
	// Encoding is that of a text without a byte-order mark, such as windows-1252.
	Encoding string
	// Workspace, if set, gets all the links of an import, and is all that a verification sees.
	Workspace store.Workspace
	// DryRun makes Import write nothing.
	DryRun bool

	// OnProblem, if set, is given every problem in the file's order, and the
	// report then lists none. An error ends the run.
	OnProblem func(Problem) error
	// OnProgress, if set, is called often.
	OnProgress func(Progress)
}

// Progress is how far a run has come. The file is first read through, in
// bytes, and then worked through, in rows.
type Progress struct {
	Unit  Unit  `json:"unit"`
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
}

// Unit is what Progress counts.
type Unit string

// The units.
const (
	Bytes Unit = "bytes"
	Rows  Unit = "rows"
)

// Problem is a row that was refused, or a code that failed verification.
type Problem struct {
	Sheet string `json:"sheet,omitempty" doc:"Set for a workbook with several sheets"`
	Line  int    `json:"line"`
	// Code is the row's first code, if it is known.
	Code   string `json:"code,omitempty"`
	Reason string `json:"reason"`
}

// Place returns where the problem is, as in "line 7".
func (p Problem) Place() string { return source.Place{Sheet: p.Sheet, Line: p.Line}.String() }

// MaxListed bounds the problems in a report.
const MaxListed = 1000

// maxProblemText bounds the code and reason of a problem, which can repeat a cell of any length.
const maxProblemText = 1000

// problem passes a problem on, or lists it.
func (o *Options) problem(list *[]Problem, at source.Place, code, reason string) error {
	// The code is copied, or each listed problem would keep its whole line in memory.
	code = strings.Clone(text.Ellipsize(code, maxProblemText))
	p := Problem{Sheet: at.Sheet, Line: at.Line, Code: code, Reason: text.Ellipsize(reason, maxProblemText)}
	if o.OnProblem != nil {
		return o.OnProblem(p)
	}
	if len(*list) < MaxListed {
		*list = append(*list, p)
	}
	return nil
}

func (o *Options) progress(unit Unit, done, total int64) {
	if o.OnProgress != nil {
		o.OnProgress(Progress{unit, done, total})
	}
}

// eachRow calls fn for each row of a file, and reports the progress.
func (o *Options) eachRow(ctx context.Context, file *source.File, fn func(*source.Row) error) error {
	var done int64
	return file.Rows(ctx, func(row source.Row) error {
		done++
		if done%batchRows == 0 {
			o.progress(Rows, done, int64(file.Len))
		}
		return fn(&row)
	})
}

// Input is a file that can be read more than once. An *io.SectionReader is one.
type Input interface {
	io.ReaderAt
	Size() int64
}

func (s *Service) open(ctx context.Context, in Input, o *Options) (*source.File, error) {
	location := zone.Parse(o.TZ)
	if location == nil {
		return nil, fault.New(fault.Invalid, "--tz %.100q is not a time zone, such as Europe/Berlin or +05:30", o.TZ).In("tz")
	}
	opening := true
	defer func() { opening = false }()
	file, err := source.Open(ctx, in, in.Size(), source.Options{
		Zone: location, Dates: source.DateOrder(o.Dates), Encoding: o.Encoding, TempDir: s.cfg.TempDir,
		Progress: func(offset int64) {
			if opening {
				o.progress(Bytes, offset, in.Size())
			}
		},
	})
	if err != nil || file.Format != source.OwnFormat {
		return file, err
	}
	if _, err := readHeader(file); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
