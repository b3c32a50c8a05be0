//go:build !nogeo

package analytics

import _ "embed"

// embeddedCountries is DB-IP's IP to Country Lite, under CC BY 4.0. It is not
// compressed, so that it is read in place and takes memory only where it is used.
//
//go:embed geodata/dbip-country.mmdb
var embeddedCountries []byte
