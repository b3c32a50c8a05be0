package analytics

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oschwald/maxminddb-golang/v2"

	"hop/internal/platform/fault"
	"hop/store"
)

// Geo finds the country of an address, and with a city database its region and city.
// A nil Geo finds nothing, and the zero value uses the embedded data.
type Geo struct {
	file *maxminddb.Reader // nil for the embedded data
	// records caches decoded records.
	records [1 << geoCacheBits]atomic.Pointer[geoRecord]
}

const geoCacheBits = 16

// geoRecord is the place that the record at an offset in the database names.
type geoRecord struct {
	offset uintptr
	place
}

// embeddedReader returns nil in a build without the data.
var embeddedReader = sync.OnceValue(func() *maxminddb.Reader {
	if len(embeddedCountries) == 0 {
		return nil
	}
	reader, err := maxminddb.OpenBytes(embeddedCountries)
	if err != nil {
		panic(fmt.Sprintf("the embedded country data is damaged: %v", err))
	}
	return reader
})

// OpenGeo returns the embedded country data for an empty path, and otherwise
// reads a database in the MaxMind DB format.
func OpenGeo(path string) (*Geo, error) {
	if path == "" {
		return new(Geo), nil
	}
	// Read and not mapped: copying a newer file over a mapped one ends the process.
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.New(fault.Invalid, "cannot read the database named by --geoip: %v", err).In("geoip")
	}
	file, err := maxminddb.OpenBytes(data)
	if err != nil {
		return nil, fault.New(fault.Invalid,
			"%s is not a country or city database; --geoip needs an unpacked .mmdb file (%v)", path, err).In("geoip")
	}
	return &Geo{file: file}, nil
}

// reader returns nil if there is no data.
func (g *Geo) reader() *maxminddb.Reader {
	switch {
	case g == nil:
		return nil
	case g.file != nil:
		return g.file
	}
	return embeddedReader()
}

// Warm opens the embedded data, which the first lookup would otherwise do.
func (g *Geo) Warm() { g.reader() }

// Date returns when the country data was made, or the zero time if there is none.
func (g *Geo) Date() time.Time {
	reader := g.reader()
	if reader == nil {
		return time.Time{}
	}
	return time.Unix(int64(reader.Metadata.BuildEpoch), 0).UTC()
}

// CreditURL is where a page that shows Geo.Credit must link it to.
const CreditURL = "https://db-ip.com"

// Credit returns the notice that the embedded data's licence asks for wherever
// countries are shown, or nothing when that data is not in use.
func (g *Geo) Credit() string {
	if g.reader() == nil || g.file != nil {
		return ""
	}
	return "IP Geolocation by DB-IP.com"
}

func (g *Geo) mayHaveCities() bool { return g != nil && g.file != nil }

func (g *Geo) locate(addr netip.Addr) place {
	addr = addr.Unmap()
	reader := g.reader()
	if reader == nil || !addr.IsGlobalUnicast() || addr.IsPrivate() {
		return place{}
	}
	result := reader.Lookup(addr)
	if !result.Found() {
		return place{}
	}
	offset := result.Offset()
	entry := &g.records[uint64(offset)*0x9e3779b97f4a7c15>>(64-geoCacheBits)]
	record := entry.Load()
	if record == nil || record.offset != offset {
		record = &geoRecord{offset, decodePlace(result)}
		entry.Store(record)
	}
	return record.place
}

// decodePlace reads the nested layout of MaxMind's and DB-IP's own files, or
// else the flat one of the embedded data.
func decodePlace(result maxminddb.Result) place {
	text := func(path ...any) (value string) {
		_ = result.DecodePath(&value, path...) // what a record lacks is unknown
		return value
	}
	p := place{country: countryTraits(cmp.Or(text("country", "iso_code"), text("country_code")))}
	p.region = string(p.appendRegion(nil, []byte(text("subdivisions", 0, "iso_code"))))
	p.city = string(p.appendCity(nil, []byte(cmp.Or(text("city", "names", "en"), text("city")))))
	return p
}

// countryTraits returns 0 for anything but a country. Proxies and databases
// write XX or ZZ when they do not know.
func countryTraits[T string | []byte](code T) store.Traits {
	if len(code) != 2 {
		return 0
	}
	name := string([]byte{lower(code[0]) - 'a' + 'A', lower(code[1]) - 'a' + 'A'})
	if name == "XX" || name == "ZZ" {
		return 0
	}
	traits, _ := store.CountryTrait.Named(name)
	return traits
}
