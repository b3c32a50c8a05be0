package store

import (
	"crypto/sha256"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Term is a fact about a link in the form that an index keeps: a letter for its
// kind, and a value. Terms are part of the stored format.
type Term string

// The kinds of terms. A back end may use capital letters for kinds of its own.
const (
	termHost     = "h"
	termCampaign = "c"
	termMeta     = "m"
	// termDigest stands for a campaign or metadata term of more than maxTermBytes.
	termDigest = "#"
)

const (
	maxTermBytes = 64
	maxHostBytes = 254
)

func shortTerm(text string) Term {
	if len(text) <= maxTermBytes {
		return Term(text)
	}
	sum := sha256.Sum256([]byte(text))
	return Term(termDigest + string(sum[:16]))
}

func metaTerm(key, value string) Term {
	return shortTerm(termMeta + strconv.Itoa(len(key)) + ":" + key + value)
}

// HostTerm returns the term of the links that have a destination on a host.
func HostTerm(host string) Term { return Term(termHost + host) }

// Host undoes HostTerm. It is false for any other kind of term.
func (t Term) Host() (host string, ok bool) { return strings.CutPrefix(string(t), termHost) }

// Terms returns the terms that a link needs to pass Host, Campaign and MetaKey.
func (q *Query) Terms() []Term {
	var terms []Term
	if q.Host != "" {
		terms = append(terms, HostTerm(q.Host))
	}
	if q.Campaign != "" {
		terms = append(terms, shortTerm(termCampaign+q.Campaign))
	}
	if q.MetaKey != "" {
		terms = append(terms, metaTerm(q.MetaKey, q.MetaValue))
	}
	return terms
}

// Terms returns the link's hosts, campaign and metadata, sorted and once each.
func (l *Link) Terms() []Term {
	var terms []Term
	for _, destination := range l.Destinations() {
		terms = append(terms, HostTerm(HostOf(destination)))
	}
	if campaign := l.Campaign(); campaign != "" {
		terms = append(terms, shortTerm(termCampaign+campaign))
	}
	if len(l.Metadata) > 0 {
		terms = append(terms, metaTerms(l.Metadata)...)
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

func metaTerms(metadata json.RawMessage) []Term {
	var fields map[string]json.RawMessage
	if json.Unmarshal(metadata, &fields) != nil {
		return nil // only an object has keys
	}
	var terms []Term
	for key, raw := range fields {
		value := string(raw)
		switch raw[0] {
		case '{', '[':
			continue
		case '"':
			_ = json.Unmarshal(raw, &value) // it was read as a string once already
		}
		terms = append(terms, metaTerm(key, value))
	}
	return terms
}

// Campaign returns the first utm_campaign in the query of the link's URL, decoded.
func (l *Link) Campaign() string {
	beforeFragment, _, _ := strings.Cut(l.URL, "#")
	_, query, _ := strings.Cut(beforeFragment, "?")
	for parameter := range strings.SplitSeq(query, "&") {
		value, ok := strings.CutPrefix(parameter, "utm_campaign=")
		if !ok {
			continue
		}
		if decoded, err := url.QueryUnescape(value); err == nil {
			return decoded
		}
		return value
	}
	return ""
}

// HostOf returns the host of a URL in lower case, without a port or a final dot.
// An IPv6 address keeps its brackets. A URL such as "mailto:a@example.com" has none.
func HostOf(destination string) string {
	_, rest, _ := strings.Cut(destination, ":")
	host, ok := strings.CutPrefix(rest, "//")
	if !ok {
		return ""
	}
	if end := strings.IndexAny(host, `/\?#`); end >= 0 {
		host = host[:end]
	}
	host = host[strings.LastIndexByte(host, '@')+1:]
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	if len(host) > maxHostBytes {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}
