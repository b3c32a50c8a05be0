package blocklist

import (
	"net/netip"
	"slices"
	"strings"
)

const (
	hostBytes = "abcdefghijklmnopqrstuvwxyz0123456789-_."
	// maxEntry is the length of the longest destination.
	maxEntry = 16 << 10
)

// parseLine returns the entries of a line, and false if it is not understood.
func parseLine(line string) ([]entry, bool) {
	fields := strings.Fields(strings.TrimPrefix(line, "\ufeff")) // files that were joined keep their byte-order marks
	if i := slices.IndexFunc(fields, isComment); i >= 0 {
		fields = fields[:i]
	}
	switch {
	case len(fields) == 0 || strings.HasPrefix(fields[0], "[Adblock"):
		return nil, true
	case slices.ContainsFunc(fields, func(field string) bool { return len(field) > maxEntry }):
		return nil, false
	case len(fields) > 1 && isAddress(fields[0]):
		return parseHostsLine(fields[1:])
	case len(fields) > 1 && !hasScheme(fields[0]):
		return nil, false
	}
	p, ok := parseEntry(strings.Join(fields, " "))
	if !ok {
		return nil, false
	}
	return []entry{p}, true
}

func isComment(field string) bool {
	return field[0] == '#' || field[0] == '!' || field[0] == ';' || strings.HasPrefix(field, "//")
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

func hasScheme(text string) bool {
	i := strings.IndexByte(text, '/')
	return i > 1 && strings.HasPrefix(text[i-1:], "://")
}

// parseHostsLine leaves out the names that every hosts file gives its own machine.
func parseHostsLine(names []string) (entries []entry, ok bool) {
	for _, name := range names {
		name, _, commented := strings.Cut(name, "#")
		if strings.Contains(name, ".") && !strings.EqualFold(name, "localhost.localdomain") && !isAddress(name) {
			p, ok := parseSchemeless(name)
			if !ok {
				return entries, false
			}
			entries = append(entries, p)
		}
		if commented {
			break
		}
	}
	return entries, true
}

func parseEntry(text string) (entry, bool) {
	if hasScheme(text) {
		p, ok := parseURL(text)
		return p, ok && isHost(p.host)
	}
	if rule, ok := strings.CutPrefix(text, "||"); ok {
		// Other options confine a rule to scripts, frames or certain sites.
		rule, options, _ := strings.Cut(rule, "$")
		for option := range strings.SplitSeq(options, ",") {
			if !slices.Contains([]string{"", "all", "doc", "document", "important"}, option) {
				return entry{}, false
			}
		}
		rule = strings.TrimRight(rule, "^|")
		if strings.Contains(rule, "*") {
			return entry{}, false
		}
		return parseSchemeless(rule)
	}
	if suffix, ok := strings.CutPrefix(strings.TrimPrefix(text, "*"), "."); ok {
		return parseSchemeless(suffix)
	}
	// A lone word is a heading far more often than a top-level domain.
	p, ok := parseSchemeless(text)
	return p, ok && strings.ContainsAny(p.host, ".:")
}

func parseSchemeless(text string) (entry, bool) {
	// Nearly every line is a host that is already as a browser would write it.
	if last := text[strings.LastIndexByte(text, '.')+1:]; last != "" && last[0] >= 'a' && text[0] != '[' && isHost(text) {
		return entry{host: text}, true
	}
	// "example.com##.ad" hides part of a page, and "a@example.com" is no host.
	if authority, _, _ := strings.Cut(text, "/"); authority == "" || strings.ContainsAny(authority, "#@") {
		return entry{}, false
	}
	if addr, err := netip.ParseAddr(text); err == nil && addr.Is6() {
		text = "[" + text + "]"
	} else if _, err := netip.ParsePrefix(text); err == nil {
		return entry{}, false // a range of addresses, not a path
	}
	p, ok := parseURL("http://" + text)
	return p, ok && isHost(p.host)
}

func isHost(host string) bool {
	if inner, ok := strings.CutPrefix(host, "["); ok {
		return isAddress(strings.TrimSuffix(inner, "]"))
	}
	return host != "" && len(host) <= maxHost && host[0] != '.' && strings.Trim(host, hostBytes) == ""
}
