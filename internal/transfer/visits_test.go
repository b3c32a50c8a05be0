package transfer

import (
	"errors"
	"strings"
	"testing"
	"time"

	"hop/internal/platform/visitlog"
	"hop/store"
)

// visitedExport returns an export of two links with five visits.
func visitedExport(t *testing.T) string {
	in := empty(t).keepVisits()
	in.load("url,alias,clicks\nhttps://example.com/a,a,3\nhttps://example.com/b,b,2\n", 2, 0, 0)
	for i, code := range []string{"a", "b", "a", "b", "a"} {
		labels, traits, err := (&store.Combination{Country: "GB", City: "London, GB", Bot: i == 1, Count: 1}).Split()
		must(0, err)
		in.now = in.now.Add(time.Second)
		in.cfg.VisitLog.Add(&visitlog.Visit{UnixMilli: in.now.UnixMilli(), Link: in.link("", code).ID, Labels: labels, Traits: traits})
	}
	must(0, in.cfg.VisitLog.Sync(t.Context()))
	return in.export(JSONLines)
}

func visitLines(export string) (lines string) {
	for line := range strings.Lines(export) {
		if strings.HasPrefix(line, `{"type":"visit"`) {
			lines += line
		}
	}
	return lines
}

func TestEachVisitArrivesOnceWhereverTheImportStops(t *testing.T) {
	file := visitedExport(t)
	if n := strings.Count(visitLines(file), "London"); n != 5 {
		t.Fatalf("the export has %d visits:\n%s", n, file)
	}
	for commits, finished := 0, false; !finished; commits++ {
		for _, lands := range []bool{false, true} {
			in := empty(t).keepVisits()
			in.maxPieces, in.store.left, in.store.lands = 2, commits, lands
			_, err := in.tryImport(file, Options{})
			finished = !errors.Is(err, errInterrupted)
			in.store.left = -1
			must(in.tryImport(file, Options{}))
			if got := visitLines(in.export(JSONLines)); got != visitLines(file) {
				t.Fatalf("after a stop at commit %d, the visits are\n%s", commits, got)
			}
		}
	}
}

func TestWhichVisitsAnImportLeavesOut(t *testing.T) {
	file := visitedExport(t)
	count := func(in *installation) int { return strings.Count(visitLines(in.export(JSONLines)), "\n") }

	present := empty(t).keepVisits()
	present.load("url,alias,clicks\nhttps://example.com/a,a,1\n", 1, 0, 0)
	present.load(file, 1, 1, 0)
	if got := count(present); got != 2 {
		t.Errorf("with one link present already, %d visits arrived, want the other link's 2", got)
	}

	early := empty(t).keepVisits()
	early.now = early.now.Add(-time.Hour)
	must(early.tryImport(file, Options{}))
	if got := count(early); got != 0 {
		t.Errorf("%d visits from the future arrived", got)
	}

	if notes := empty(t).load(file, 2, 0, 0).Notes; len(notes) != 1 || !strings.Contains(notes[0], "keeps none: 5") {
		t.Errorf("without --keep-visits, the notes are %q", notes)
	}
	empty(t).keepVisits().load(strings.Replace(file, `"country":"GB"`, `"country":"Britain"`, 1), 2, 0, 1)
}
