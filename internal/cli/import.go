package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hop/internal/fault"
	"hop/internal/server"
	"hop/internal/transfer"
	"hop/store"
	"hop/web/api"
)

// fileOptions settle what a file of links leaves open.
type fileOptions struct {
	tz, dates, encoding string
	dryRun              bool
}

func (o *fileOptions) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&o.tz, "tz", "", "the `ZONE` of times that have none (default UTC)")
	flags.StringVar(&o.dates, "dates", "", "the `ORDER` of dates such as 01/02/2024: dmy or mdy")
	flags.StringVar(&o.encoding, "encoding", "", "the `NAME` of the text's encoding if it is not UTF-8, such as windows-1252")
}

func (p *program) importCommand() *cobra.Command {
	var o fileOptions
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Import links from another shortener, a spreadsheet or an export", Args: arguments(1, 1),
		Long: `Import an export of Bitly, YOURLS, Shlink, Dub, Kutt, Chhoto, golink or hop, a
sheet with a column of URLs, or a list of URLs. With - for FILE, read standard input.

No existing link is changed, so it is safe to run again. A bad row is listed
and does not stop the rest; the exit code is then 2.`,
		Example: "  hop import links.csv --dry-run\n  hop import yourls.sql.gz --tz Europe/Berlin",
		RunE:    p.run(func(ctx context.Context, args []string) error { return p.importFile(ctx, args[0], o) }),
	}
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "report what would happen, and write nothing")
	o.addTo(cmd.Flags())
	return cmd
}

func (p *program) importFile(ctx context.Context, name string, o fileOptions) error {
	file, err := p.openLinks(name)
	if err != nil {
		return err
	}
	defer file.Close()
	ctx, stop := untilSignal(ctx)
	defer stop()
	var result transfer.ImportReport
	var refusals []transfer.Problem
	run := func(c *client) (err error) {
		c.program = p // not the scratch store's, which is silent
		result, refusals, err = sendFile[transfer.ImportReport](c, "/import", file, o)
		return err
	}
	access := server.MayCreate
	if o.dryRun {
		access = server.MustExist
	}
	err = p.connect(ctx, access, run)
	if errors.Is(err, store.ErrNoStore) && p.settings.Database == "" {
		err = p.connectToScratch(ctx, run)
	}
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted; the same command does the rest, and duplicates nothing")
	}
	if err != nil {
		return err
	}

	for _, note := range result.Notes {
		fmt.Fprintln(p.stderr, "note:", safe(note))
	}
	summary := "%s: %s created, %s already present, %s refused\n"
	if o.dryRun {
		summary = "%s, dry run: %s to create, %s already present, %s refused\n"
	}
	if p.settings.JSON {
		result.Refusals = refusals
		err = printJSON(p, result)
	} else {
		_, err = fmt.Fprintf(p.stdout, summary, safe(result.Format), number(uint64(result.Created)), number(uint64(result.Present)), number(uint64(result.Refused)))
	}
	if err == nil && result.Refused > 0 {
		err = fault.New(fault.Invalid, "refused %s; correct the file and run the command again", count(uint64(result.Refused), "row"))
	}
	return err
}

// connectToScratch lets a dry run come before the first store, and leave none behind.
func (p *program) connectToScratch(ctx context.Context, fn func(*client) error) error {
	dir, err := os.MkdirTemp("", "hop-dry-run-*")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fmt.Fprintf(p.stderr, "hop: there is no store in %s yet, so this is a dry run into an empty one\n", safe(p.settings.Data))
	scratch := *p
	scratch.settings.Data, scratch.stderr = dir, io.Discard
	return scratch.connect(ctx, server.MayCreate, fn)
}

// linksFile is a file to send, whose size is negative if it is not known.
type linksFile struct {
	io.ReadCloser
	size int64
}

func (p *program) openLinks(name string) (linksFile, error) {
	if name == "-" {
		return linksFile{io.NopCloser(p.stdin), -1}, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return linksFile{}, fault.New(fault.Invalid, "%v", err)
	}
	switch info, err := file.Stat(); {
	case err == nil && info.IsDir():
		file.Close()
		return linksFile{}, fault.New(fault.Invalid, "%s is a directory; name a file of links", name)
	case err == nil && info.Mode().IsRegular():
		return linksFile{file, info.Size()}, nil
	}
	return linksFile{file, -1}, nil
}

// sendFile uploads a file and follows the run: it shows the progress, prints
// every problem, and returns the report with the problems that the API would list.
func sendFile[Report any](c *client, path string, file linksFile, o fileOptions) (report Report, problems []transfer.Problem, err error) {
	if c.settings.Server != "" && file.size > transfer.MaxUpload {
		return report, nil, transfer.TooLarge()
	}
	query := map[string]string{"tz": o.tz, "dates": o.dates, "encoding": o.encoding}
	if o.dryRun {
		query["dryRun"] = "true"
	}
	req, err := c.newRequest(request{method: http.MethodPost, path: path, query: query}, io.NopCloser(file))
	if err != nil {
		return report, nil, err
	}
	req.ContentLength = file.size
	req.Header.Set("Content-Type", "application/octet-stream")
	req.Header.Set("Accept", api.EventMedia)
	response, err := c.roundTrip(req)
	if err != nil {
		return report, nil, err
	}
	defer response.Body.Close()

	bar := fileProgress{w: c.stderr}
	defer bar.clear()
	problems = []transfer.Problem{}
	for events := json.NewDecoder(response.Body); ; {
		var event api.TransferEvent[Report]
		switch err := events.Decode(&event); {
		case err != nil:
			return report, nil, fault.New(fault.Unavailable, "the answer broke off (%v); it is safe to run the command again", err)
		case event.Error != nil:
			return report, nil, &fault.Error{Code: event.Error.Code, Detail: event.Error.Detail, Field: event.Error.Field}
		case event.Report != nil:
			return *event.Report, problems, nil
		case event.Progress != nil:
			bar.show(*event.Progress)
		case event.Problem != nil:
			bar.clear()
			fmt.Fprintln(c.stderr, safe(describeProblem(*event.Problem)))
			if len(problems) < transfer.MaxListed {
				problems = append(problems, *event.Problem)
			}
		}
	}
}

func describeProblem(p transfer.Problem) string {
	if p.Code == "" {
		return p.Place() + ": " + p.Reason
	}
	return fmt.Sprintf("%s: %.100s: %s", p.Place(), p.Code, p.Reason)
}

// fileProgress draws a bar for each stage of a run, if w is a terminal.
type fileProgress struct {
	w    io.Writer
	unit transfer.Unit
	bar  *progressbar.ProgressBar
}

func (f *fileProgress) show(p transfer.Progress) {
	if terminalWidth(f.w) == 0 || p.Total < 1 {
		return
	}
	if p.Unit != f.unit {
		f.clear()
		stage := "rows"
		if p.Unit == transfer.Bytes {
			stage = "reading"
		}
		f.unit, f.bar = p.Unit, progressbar.NewOptions64(p.Total,
			progressbar.OptionSetWriter(f.w), progressbar.OptionSetDescription(stage), progressbar.OptionSetWidth(20),
			progressbar.OptionShowBytes(p.Unit == transfer.Bytes), progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond))
	}
	_ = f.bar.Set64(p.Done) // a bar that cannot be drawn does no harm
}

func (f *fileProgress) clear() {
	if f.bar != nil {
		_ = f.bar.Clear() // likewise
	}
}
