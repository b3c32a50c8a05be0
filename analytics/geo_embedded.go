//go:build !nogeo

package analytics

import (
	"net/netip"

	"github.com/phuslu/iploc"
)

const embeddedCredit = "This site or product includes IP2Location LITE data available from https://www.ip2location.com."

func embeddedCountry(addr netip.Addr) string { return iploc.IPCountry(addr) }
