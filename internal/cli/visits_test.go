package cli

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"hop/internal/server/servertest"
)

func TestFollowShowsTheLatestVisitsAndThenNewOnes(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t, "--keep-visits", "1d")
	hop.Create(`{"url":"https://example.com/","alias":"a"}`)
	hop.Visit("/a?utm_source=old")
	hop.Visit("/a?utm_source=latest")

	ctx, stop := context.WithCancel(t.Context())
	output, stdout := io.Pipe()
	c := &client{program: &program{stdout: stdout, stderr: io.Discard}, ctx: ctx, http: new(http.Client), base: hop.URL}
	c.settings.Server, c.settings.Token = hop.URL, hop.Token
	go func() { stdout.CloseWithError((&visitsOptions{limit: 1}).followVisits(c, get("/visits"))) }()
	lines := bufio.NewScanner(output)
	for _, want := range []string{"latest", "new"} {
		if !lines.Scan() || !strings.Contains(lines.Text(), want) {
			t.Fatalf("got %q, %v; want %s", lines.Text(), lines.Err(), want)
		}
		if want == "latest" {
			hop.Visit("/a?utm_source=new")
		}
	}
	stop()
	if lines.Scan() || lines.Err() != nil {
		t.Errorf("at the end came %q, %v", lines.Text(), lines.Err())
	}
}
