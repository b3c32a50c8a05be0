package bulk_test

import (
	"flag"
	"testing"
	"time"

	"hop/internal/links/bulk"
	"hop/internal/server/servertest"
)

var jobSize = flag.Int("links", 100_000, "the number of links in each job of BenchmarkJobs")

// BenchmarkJobs runs each kind of job over all links in turn, and reports links a second from its request to its end.
func BenchmarkJobs(b *testing.B) {
	for _, backEnd := range []servertest.Store{servertest.Pebble, servertest.Postgres} {
		b.Run(string(backEnd), func(b *testing.B) {
			hop := backEnd.Start(b)
			createMany(b, hop, *jobSize)
			hop.API("POST", "/workspaces", `{"name": "acme"}`)
			measure := func(name, path, body string) bulk.Job {
				began := time.Now()
				job := run(b, hop, hop.Client, path, body)
				b.ReportMetric(float64(job.Changed)/time.Since(began).Seconds(), name+"/s")
				wantCounts(b, job, bulk.Done, uint64(*jobSize), uint64(*jobSize), 0)
				return job
			}
			const filter = `{"filter": {"host": "old.example.com", "status": "all"}, `
			job := measure("replace", "/bulk", filter+`"replace": {"from": "https://old.example.com/", "to": "https://new.example.com/"}}`)
			measure("undo", undoPath(job), "")
			measure("tag", "/bulk", filter+`"addTags": ["archive"]}`)
			measure("move", "/bulk", filter+`"patch": {"workspace": "acme"}}`)
			measure("delete", "/bulk", filter+`"delete": true}`)
			measure("purge", "/bulk", filter+`"purge": true}`)
			b.ReportMetric(0, "ns/op")
		})
	}
}
