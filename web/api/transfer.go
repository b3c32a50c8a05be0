package api

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/internal/transfer"
	"hop/store"
)

// EventMedia is what a client accepts to follow an import or a verification as it runs.
const EventMedia = "application/x-ndjson"

// TransferEvent is one line of a reply in EventMedia. One field is set, and the
// last line has the report or an error.
type TransferEvent[Report any] struct {
	Progress *transfer.Progress `json:"progress,omitempty"`
	Problem  *transfer.Problem  `json:"problem,omitempty"`
	Report   *Report            `json:"report,omitempty"`
	Error    *Problem           `json:"error,omitempty"`
}

func (a *API) transferRoutes(s *transfer.Service) []route {
	const group = "Import and export"
	const fileNotes = "The body is the file, of at most 1 GiB, or 16 MiB for an editor." +
		" The report lists the first 1,000 problems. With `Accept: " + EventMedia +
		"` the reply is lines of `progress` and of every `problem`, and then the `report` or an `error`. For admins, and for editors in their workspace."
	file := content{media: "application/octet-stream"}
	reading := []param{
		query("workspace", "The workspace that gets all the links, or whose links are verified. An editor must name one"),
		query("tz", "The zone of times that have none; UTC by default"),
		query("dates", "dmy or mdy, for dates such as 01/02/2024"),
		query("encoding", "The encoding of text that is not UTF-8, such as windows-1252"),
	}
	return []route{{
		method: http.MethodPost, path: "/import", id: "importLinks", group: group, summary: "Import the links of a file",
		notes:  "The format is recognised by its content. No existing link is changed. " + fileNotes,
		params: append([]param{query("dryRun", "true writes nothing")}, reading...),
		body:   file, reply: jsonOf[transfer.ImportReport](), serve: func(c *call) error {
			dryRun, err := c.flag("dryRun")
			if err != nil {
				return err
			}
			return serveFile(a, c, s, access.ImportLinks, transfer.Options{DryRun: dryRun}, s.Import)
		},
	}, {
		method: http.MethodPost, path: "/verify", id: "verifyLinks", group: group, summary: "Check that a file's short links reach their destinations",
		notes: "No click is counted. " + fileNotes, params: reading,
		body: file, reply: jsonOf[transfer.VerifyReport](), serve: func(c *call) error {
			return serveFile(a, c, s, access.VerifyLinks, transfer.Options{}, s.Verify)
		},
	}, {
		method: http.MethodGet, path: "/export", id: "exportLinks", group: group, summary: "Download all links, or a selection",
		notes: "An admin's export holds the hashes of links' passwords, and an editor's does not. Neither holds accounts or keys." +
			" An editor must name a workspace. With any other condition the export is partial, and its file name says so.",
		params: selectionParams(query("format", "jsonl (the default), with history and statistics, or csv")),
		reply:  content{media: transfer.JSONLines.ContentType()}, serve: func(c *call) error { return a.export(c, s) },
	}}
}

func (a *API) export(c *call, s *transfer.Service) error {
	selection, err := c.selection(links.ParseSelection)
	if err != nil {
		return err
	}
	opts := transfer.ExportOptions{Format: cmp.Or(transfer.Format(c.query("format")), transfer.JSONLines), Selection: selection}
	name := "hop-"
	if opts.Partial() {
		name += "partial-"
	}
	name = stampedName(name, string(opts.Format))
	return s.Export(c.ctx, c.caller, c.stream(opts.Format.ContentType()).SaveAs(name), opts)
}

type fileRun[Report any] func(context.Context, access.Caller, transfer.Input, transfer.Options) (Report, error)

// serveFile saves the request's body, and answers with what run makes of it.
func serveFile[Report any](a *API, c *call, s *transfer.Service, action access.Action, opts transfer.Options, run fileRun[Report]) error {
	opts.Workspace = store.Workspace(c.query("workspace"))
	if err := s.Check(c.ctx, c.caller, action, opts.Workspace); err != nil {
		return err
	}
	if strings.HasPrefix(c.r.Header.Get("Content-Type"), "multipart/") {
		return fault.New(fault.UnsupportedMedia, "send the file itself as the body, as curl's --data-binary @FILE does, and not a form")
	}
	upload, err := s.Spool(c.caller, c.r.Body, c.r.ContentLength)
	if err != nil {
		return err
	}
	defer upload.Close()
	opts.TZ, opts.Dates, opts.Encoding = c.query("tz"), c.query("dates"), c.query("encoding")
	if !strings.Contains(c.r.Header.Get("Accept"), EventMedia) {
		report, err := run(c.ctx, c.caller, upload, opts)
		return reply(c, report, err)
	}

	events := json.NewEncoder(c.stream(EventMedia))
	events.SetEscapeHTML(false)
	opts.OnProblem = func(p transfer.Problem) error { return events.Encode(TransferEvent[Report]{Problem: &p}) }
	var shown int64
	opts.OnProgress = func(p transfer.Progress) {
		if step := 1000 * p.Done / max(p.Total, 1); step != shown && p.Done < p.Total {
			shown = step
			// If the client has gone, the request's context ends the run.
			_ = events.Encode(TransferEvent[Report]{Progress: &p})
			_ = http.NewResponseController(c.w).Flush()
		}
	}
	report, err := run(c.ctx, c.caller, upload, opts)
	switch {
	case err == nil:
		return events.Encode(TransferEvent[Report]{Report: &report})
	case !c.streamed.Started() || c.ctx.Err() != nil:
		return err
	case fault.Is(err, fault.Internal):
		a.config.Log.Error("an import or a verification failed", "error", err)
	}
	return events.Encode(TransferEvent[Report]{Error: problemOf(fault.From(err))})
}

// stampedName returns the name of a download, with the present time in it.
func stampedName(prefix, extension string) string {
	return prefix + time.Now().UTC().Format("20060102-150405") + "." + extension
}
