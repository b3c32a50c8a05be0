package analytics

import (
	"regexp"
	"strings"

	"hop/store"
)

// place is where a visitor is, as far as that is known.
type place struct {
	country store.Traits
	// region and city are spelt as their rows are: GB-ENG, and "London, GB".
	region, city string
}

// locate believes a proxy's country before the database's. The database's region and
// city then count only if the two agree.
func (a *Aggregator) locate(v *Visit) place {
	told := countryTraits(v.Country)
	if told != 0 && !a.geo.mayHaveCities() {
		return place{country: told}
	}
	found := a.geo.locate(v.Addr)
	if told != 0 && told != found.country {
		return place{country: told}
	}
	return found
}

// appendRegion appends the region's row to an empty dst. A subdivision's ISO 3166-2
// code, with or without its country, takes the place of the region that was looked up.
func (p *place) appendRegion(dst, code []byte) []byte {
	if len(code) == 0 || p.country == 0 {
		return append(dst, p.region...)
	}
	country := store.CountryTrait.Of(p.country)
	if len(code) > 3 && code[2] == '-' && countryTraits(code[:2]) == p.country {
		code = code[3:]
	}
	dst = append(append(dst, country...), '-')
	for _, c := range code {
		switch {
		case len(code) <= 3 && c-'0' < 10:
			dst = append(dst, c)
		case len(code) <= 3 && lower(c)-'a' < 26:
			dst = append(dst, lower(c)-'a'+'A')
		default:
			return append(dst[:0], p.region...)
		}
	}
	return dst
}

// appendCity appends the city's row to an empty dst. A name, which some proxies
// percent-encode, takes the place of the city that was looked up.
func (p *place) appendCity(dst, name []byte) []byte {
	if len(name) == 0 || p.country == 0 {
		return append(dst, p.city...)
	}
	var buffer [2 * maxText]byte
	dst = appendText(dst, appendUnescaped(buffer[:0], name, '+'), false)
	if len(dst) == 0 || string(dst) == store.Other {
		return append(dst[:0], p.city...)
	}
	return append(append(dst, ", "...), store.CountryTrait.Of(p.country)...)
}

var (
	regionRow = regexp.MustCompile(`^(?i:[a-z]{2}-[a-z0-9]{1,3}|unknown|other)$`)
	cityRow   = regexp.MustCompile(`^(?i:.+, [a-z]{2}|unknown|other)$`)
)

func parseRegion(text string) string { return regionRow.FindString(strings.TrimSpace(text)) }

func parseCity(text string) string { return cityRow.FindString(strings.TrimSpace(text)) }
