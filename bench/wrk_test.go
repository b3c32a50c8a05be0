//go:build linux

package bench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"hop/internal/testutil/testenv"
)

var (
	pairs   = flag.Int("pairs", 20, "how many turns each side of a comparison takes")
	seconds = flag.Int("seconds", 2, "the length of a turn")
)

const connections = 64

// kind names a load in load.lua.
type kind string

const (
	visits    kind = "visit"
	connects  kind = "connect"
	newAgents kind = "agents"
	creates   kind = "create"
	million   kind = "million"
)

// load is one side of a comparison.
type load struct {
	server *process
	kind   kind
	// codes is a file from zipf or unknownCodes.
	codes string
	// misses is set if every answer must be an error, as otherwise none may be.
	misses bool
	// resident has the store's files read before each run. A virtual machine may
	// drop idle pages however much memory is free, and the run would measure its disk.
	resident bool
}

type result struct {
	requests, redirects int
	elapsed, cpu        time.Duration
	p99, slowest        time.Duration
}

func (r result) rate() float64 { return float64(r.requests) / r.elapsed.Seconds() }

func (l load) run(b *testing.B, seconds int) (r result) {
	b.Helper()
	if l.resident {
		l.server.readStore()
	}
	defer l.server.resume()()
	l.server.runs++
	before := l.server.cpuTime()
	out, err := exec.Command("taskset", "-c", clientCore, testenv.Program(b, "wrk"), "-t1", fmt.Sprint("-c", connections), fmt.Sprint("-d", seconds), "--timeout", "10s",
		"-s", "load.lua", l.server.url, "--", string(l.kind), l.codes, l.server.headers, fmt.Sprint(l.server.runs), fmt.Sprint(l.server.sent), l.server.token).CombinedOutput()
	r.cpu = l.server.cpuTime() - before
	_, line, _ := strings.Cut(string(out), "RESULT ")
	var refused, broken int
	if _, scanErr := fmt.Sscan(line, &r.requests, &r.elapsed, &r.p99, &r.slowest, &refused, &broken, &r.redirects); err != nil || scanErr != nil {
		b.Fatalf("wrk: %v\n%s", err, out)
	}
	if broken > 0 || l.misses && refused != r.requests || !l.misses && refused > 0 {
		b.Fatalf("of %d requests, %d got an error status and %d broke", r.requests, refused, broken)
	}
	r.elapsed, r.p99, r.slowest = r.elapsed*time.Microsecond, r.p99*time.Microsecond, r.slowest*time.Microsecond
	l.server.sent += r.requests
	if !l.misses && l.kind != creates {
		l.server.redirected += r.requests
	}
	return r
}

func median[T float64 | time.Duration](values []T) T {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// compare lets two loads take turns, and reports the first against the second.
// The median ratio passes over the turns in which a flush falls; the overall one does not.
func compare(b *testing.B, subject, reference load) {
	b.Helper()
	loads := [2]load{subject, reference}
	for _, l := range loads {
		l.run(b, *seconds) // to reach a steady state
	}
	var ratios, tails []float64
	var sums [2]result
	for pair := range *pairs {
		var turn [2]result
		for _, side := range []int{pair % 2, 1 - pair%2} {
			turn[side] = loads[side].run(b, *seconds)
			sums[side].requests += turn[side].requests
			sums[side].elapsed += turn[side].elapsed
			sums[side].cpu += turn[side].cpu
		}
		ratios, tails = append(ratios, turn[0].rate()/turn[1].rate()), append(tails, float64(turn[0].p99)/float64(turn[1].p99))
	}
	b.ReportMetric(median(ratios), "median-ratio")
	b.ReportMetric(sums[0].rate()/sums[1].rate(), "overall-ratio")
	b.ReportMetric(median(tails), "p99-ratio")
	for side, name := range []string{"", "ref-"} {
		b.ReportMetric(sums[side].rate(), name+"req/s")
		b.ReportMetric(float64(sums[side].cpu.Nanoseconds())/1e3/float64(sums[side].requests), name+"cpu-µs/req")
	}
}

// requestCodes is the length of a file of codes. It has far more different ones than hop caches.
const requestCodes = 4 << 20

// zipf writes a file of codes in which the nth of the links comes about 1/n as often as the first.
func zipf(b *testing.B, codes codeList) string {
	draw := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.001, 1, uint64(codes.len()-1))
	var text []byte
	for range requestCodes {
		text = append(text, codes.at(int(draw.Uint64()))...)
	}
	return writeTemp(b, text)
}

// unknownCodes writes a file of codes that no link has, since generated ones have no hyphen.
func unknownCodes(b *testing.B) string {
	var text []byte
	for i := range requestCodes {
		text = fmt.Appendf(text, "-%06x", i)
	}
	return writeTemp(b, text)
}

var agents = []string{
	"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/1%d.0.0.0 Safari/537.36",
	"Mozilla/5.0 (iPhone; CPU iPhone OS 17_%d like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1",
	"Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/1%d.0.0.0 Mobile Safari/537.36",
	"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.%d Safari/605.1.15",
	"Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/1%d.0",
	"Mozilla/5.0 (iPad; CPU OS 16_%d like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/16.6 Mobile/15E148 Safari/604.1",
}

// headerBlocks writes the heads of 50,000 visitors: 240 user agents, 200
// referrers and public addresses, one in eight of them IPv6. The addresses
// are only ever text in a header.
func headerBlocks(b *testing.B) string {
	random := rand.New(rand.NewPCG(3, 4))
	referrers := rand.NewZipf(random, 1.2, 1, 199)
	var text []byte
	for i := range 50_000 {
		addr := fmt.Sprintf("%d.%d.%d.%d", 11+random.IntN(89), random.IntN(256), random.IntN(256), random.IntN(256))
		if i%8 == 0 {
			addr = fmt.Sprintf("2a02:%x:%x::1", random.IntN(1<<16), random.IntN(1<<16))
		}
		text = fmt.Appendf(text, " HTTP/1.1\r\nHost: go.example.com\r\nAccept-Language: en-GB,en;q=0.8\r\nX-Forwarded-For: %s\r\n", addr)
		if i%3 > 0 {
			text = fmt.Appendf(text, "Referer: https://site%d.example.org/page\r\n", referrers.Uint64())
		}
		text = fmt.Appendf(text, "User-Agent: "+agents[random.IntN(len(agents))]+"|", 10+random.IntN(40))
	}
	return writeTemp(b, text)
}
