//go:build nogeo

package analytics

import "net/netip"

const embeddedCredit = ""

func embeddedCountry(netip.Addr) string { return "" }
