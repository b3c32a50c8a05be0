//go:build nogeo

package analytics

var embeddedCountries []byte
