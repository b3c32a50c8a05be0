package visitlog

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"hop/store"
	"hop/store/pebblestore"
)

// traffic makes visits to 100,000 links, from 1,000 referrers and 5,000 cities. Each of
// these follows a Zipf law, or for the worst case is spread evenly.
type traffic struct {
	random *rand.Rand
	draw   func(n uint64) uint64
}

func newTraffic(even bool) *traffic {
	random, laws := rand.New(rand.NewPCG(1, 2)), map[uint64]*rand.Zipf{}
	if even {
		return &traffic{random, random.Uint64N}
	}
	return &traffic{random, func(n uint64) uint64 {
		if laws[n] == nil {
			laws[n] = rand.NewZipf(random, 1.1, 1, n-1)
		}
		return laws[n].Uint64()
	}}
}

func linkNumber(n uint64) store.LinkID { return store.LinkID((n + 1) * 0xd1342543de82ef95 >> 1) }

// word returns nine letters that depend only on n.
func word(n uint64) (text string) {
	for n = (n + 1) * 0xd1342543de82ef95; len(text) < 9; n /= 26 {
		text += string(rune('a' + n%26))
	}
	return text
}

func (tr *traffic) next(at time.Time) *Visit {
	city := tr.draw(5000)
	country := string(rune('A'+city%26)) + string(rune('A'+city%7))
	traits, _ := store.CountryTrait.Named(country)
	var labels store.Labels
	for _, value := range []string{word(tr.draw(1000)) + ".com", "", fmt.Sprint(country, "-", city%20), word(city) + ", " + country, word(tr.draw(5))} {
		labels = labels.Append([]byte(value))
	}
	return &Visit{UnixMilli: at.UnixMilli(), Link: linkNumber(tr.draw(100_000)), Traits: traits | store.Traits(tr.draw(40)*331%(1<<15))<<10, Labels: labels}
}

// onDisk is a log on the embedded store, whose table files can be measured.
type onDisk struct {
	*fixture
	log *Log
	dir string
}

func newOnDisk(t testing.TB) *onDisk {
	d := &onDisk{fixture: &fixture{t: t}, dir: t.TempDir()}
	d.log = d.node(30 * day)
	d.open()
	t.Cleanup(func() { check(t, d.Close()) })
	return d
}

func (d *onDisk) open() {
	s, err := pebblestore.Open(d.dir, pebblestore.Options{Create: true})
	check(d.t, err)
	d.Store = s
}

// fill stores n visits over 20 days.
func (d *onDisk) fill(tr *traffic, n, perFlush int) {
	for i := 1; i <= n; i++ {
		d.advance(time.Duration(tr.random.Int64N(int64(40 * day / time.Duration(n)))))
		d.log.Add(tr.next(d.now()))
		if i%perFlush == 0 {
			check(d.t, d.log.Sync(d.t.Context()))
		}
	}
	check(d.t, store.Compact(d.t.Context(), d))
}

// size reopens the store, since files are removed in the background until it closes.
func (d *onDisk) size() (size int64) {
	check(d.t, d.Close())
	defer d.open()
	files, err := filepath.Glob(filepath.Join(d.dir, "*.sst"))
	check(d.t, err)
	for _, file := range files {
		info, err := os.Stat(file)
		check(d.t, err)
		size += info.Size()
	}
	return size
}

func TestAVisitTakesFortyBytesAtMostUntilItExpires(t *testing.T) {
	t.Parallel()
	const visits = 50_000
	d := newOnDisk(t)
	d.fill(newTraffic(true), visits, 2500)
	full := d.size()
	if full > 40*visits || full < 8*visits {
		t.Errorf("a visit takes %d bytes", full/visits)
	}
	d.advance(31 * day)
	check(t, d.log.Tidy(t.Context()))
	if left := d.size(); left > full/20 {
		t.Errorf("%d of %d bytes are left after the visits expired", left, full)
	}
}

// BenchmarkLog reports a visit's size on the embedded store, and the time to find one link's visits.
func BenchmarkLog(b *testing.B) {
	for _, c := range []struct {
		name             string
		even             bool
		visits, perFlush int
	}{{"quiet", false, 3000, 1}, {"busy", false, 2_000_000, 5000}, {"even", true, 200_000, 5000}} {
		b.Run(c.name, func(b *testing.B) {
			d := newOnDisk(b)
			d.fill(newTraffic(c.even), c.visits, c.perFlush)
			size := d.size()
			for b.Loop() {
				d.read(d.log, Range{Links: []store.LinkID{linkNumber(5000)}})
			}
			b.ReportMetric(float64(size)/float64(c.visits), "bytes/visit")
		})
	}
}
