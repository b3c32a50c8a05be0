package analytics

import (
	"net/netip"
	"os"
	"sync/atomic"

	"github.com/oschwald/maxminddb-golang/v2"

	"hop/internal/platform/fault"
	"hop/store"
)

// Geo finds the country of an address. A nil Geo finds none.
type Geo struct {
	file *maxminddb.Reader // nil for the embedded data
	// records holds a record's offset in the file, plus one, above its country.
	records [1 << 12]atomic.Uint64
}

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

// Warm unpacks the embedded IPv6 data, which the first IPv6 lookup would
// otherwise wait for.
func (g *Geo) Warm() { g.locate(netip.MustParseAddr("2001:db8::")) }

// Credit returns the notice that the data's licence asks for wherever countries
// are shown, or nothing when the data is the operator's own.
func (g *Geo) Credit() string {
	if g == nil || g.file != nil {
		return ""
	}
	return embeddedCredit
}

func (g *Geo) locate(addr netip.Addr) store.Traits {
	addr = addr.Unmap()
	switch {
	case g == nil || !addr.IsGlobalUnicast() || addr.IsPrivate():
		return 0
	case g.file == nil:
		return countryTraits(embeddedCountry(addr))
	}
	result := g.file.Lookup(addr)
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

// decodeCountry reads the nested layout of GeoLite2 and DB-IP, or else a flat one.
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
