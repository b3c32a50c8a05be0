package analytics

import (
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

// Geo finds the country of an address. A nil Geo finds none, and the zero value
// uses the embedded data.
type Geo struct {
	file *maxminddb.Reader // nil for the embedded data
	// records caches decoded records. An entry holds a country in its low 16 bits,
	// and in the rest the record's offset in the database, plus one.
	records [1 << 12]atomic.Uint64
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
		return nil, fault.New(fault.Invalid, "cannot read the country database named by --geoip: %v", err).In("geoip")
	}
	file, err := maxminddb.OpenBytes(data)
	if err != nil {
		return nil, fault.New(fault.Invalid,
			"%s is not a country database; --geoip needs an unpacked .mmdb file (%v)", path, err).In("geoip")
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

func (g *Geo) locate(addr netip.Addr) store.Traits {
	addr = addr.Unmap()
	reader := g.reader()
	if reader == nil || !addr.IsGlobalUnicast() || addr.IsPrivate() {
		return 0
	}
	result := reader.Lookup(addr)
	if !result.Found() {
		return 0
	}
	offset := uint64(result.Offset()) + 1
	entry := &g.records[offset*0x9e3779b97f4a7c15>>52]
	if known := entry.Load(); known>>16 == offset {
		return store.Traits(uint16(known))
	}
	country := decodeCountry(result)
	entry.Store(offset<<16 | uint64(country))
	return country
}

// decodeCountry reads the nested layout of MaxMind's and DB-IP's own files, or
// else the flat one of the embedded data.
func decodeCountry(result maxminddb.Result) store.Traits {
	var code string
	if err := result.DecodePath(&code, "country", "iso_code"); err != nil || code == "" {
		_ = result.DecodePath(&code, "country_code") // a record without one is unknown
	}
	return countryTraits(code)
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
