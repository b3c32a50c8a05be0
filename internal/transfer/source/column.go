package source

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"hop/internal/platform/fault"
)

// column is the meaning of a table's column, or of a JSON object's key.
type column uint8

const (
	colURL column = iota
	colCode
	colShortURL
	colCustomURL
	colDomain
	colTitle
	colTags
	colCreated
	colUpdated
	colClicks
	colOwner
	colForwardQuery
	colForwardPath
	colHasRules
	// The columns from here on restrict who can follow a link, so their cells must not be missing.
	colStarts
	colExpires
	colMaxClicks
	colStatus
	colEnabled
	colDisabled
	colPassword
	colHop
	columnCount

	firstRestriction = colStarts
)

var timeColumns = []column{colCreated, colUpdated, colStarts, colExpires}

// columnNames lists the names of each column, as plainName writes them, best
// first. A name that is listed twice goes to the earlier column: "link" is the
// destination, unless the file also has a better name for the destination.
var columnNames = [columnCount][]string{
	colURL: {"longurl", "destinationurl", "targeturl", "originalurl", "longlink", "destinationlink", "originallink", "targetlink",
		"fullurl", "redirecturl", "redirectto", "redirectsto", "destination", "target", "long", "dest", "url", "urls", "longurls",
		"link", "links", "href", "website", "webaddress", "to"},
	colCode: {"shortcode", "keyword", "alias", "customalias", "slug", "customslug", "backhalf", "code", "customcode", "shortname",
		"shortalias", "key", "short", "shortpath"},
	colShortURL:     {"shorturl", "shortlink", "bitlink", "shortenedurl", "shortenedlink", "tinyurl", "link", "url"},
	colCustomURL:    {"customlink", "custombitlink", "customlinks", "custombitlinks", "customurl"},
	colDomain:       {"domain", "shortdomain"},
	colTitle:        {"title", "linktitle", "pagetitle", "name", "description", "notes", "note", "label"},
	colTags:         {"tags", "tag", "labels"},
	colCreated:      {"createdat", "datecreated", "created", "createdon", "createddate", "creationdate", "createdtime", "timestamp", "dateadded", "date"},
	colUpdated:      {"updatedat", "lastedit", "updated", "modified"},
	colClicks:       {"clicks", "totalclicks", "engagements", "totalengagements", "visits", "visitssummarytotal", "visitscount", "visitcount", "clickcount", "hits"},
	colOwner:        {"owner"},
	colForwardQuery: {"forwardquery"},
	colForwardPath:  {"forwardpath"},
	colHasRules:     {"hasredirectrules"},
	colStarts:       {"startsat", "validsince", "metavalidsince", "validfrom", "starts"},
	colExpires: {"expiresat", "validuntil", "metavaliduntil", "expirein", "expirytime", "expires", "expiry", "expirydate", "expiration",
		"expirationdate", "expireson", "expireat", "expiredat", "expiredate", "validto"},
	colMaxClicks: {"maxclicks", "maxvisits", "metamaxvisits", "clicklimit"},
	colStatus:    {"status"},
	colEnabled:   {"enabled", "active", "isactive", "isenabled"},
	colDisabled: {"banned", "disabled", "blocked", "deleted", "suspended", "expired", "isbanned", "isdisabled", "isblocked", "isdeleted",
		"issuspended", "isexpired", "bannedat", "disabledat", "deletedat"},
	colPassword: {"password", "protected", "haspassword", "passwordprotected", "passwordhash", "isprotected", "ispasswordprotected",
		"passwordrequired", "requirespassword", "passcode", "passphrase", "confirm"},
	colHop: {"hop"},
}

// A list of redirects pairs one of fromNames with one of toNames. Anywhere else
// a "source" is more likely a campaign's, and an "address" a street's.
var (
	fromNames = []string{"address", "source", "from", "path"}
	toNames   = []string{"target", "to", "destination", "redirectto"}
)

// origin is the program that wrote a file, as far as it changes the reading.
type origin struct {
	name string
	// signatures are sets of column names, any one of which identifies the origin.
	signatures [][]string
	// ignored are the columns that the origin always writes and hop has no use for.
	ignored []string
	// tagSeparators are the characters between tags. Empty means any of "|,;".
	tagSeparators             string
	forwardQuery, forwardPath bool
}

var (
	hop    = &origin{name: "hop", signatures: [][]string{{"hop", "code", "url"}, {"protected", "code", "shorturl", "url"}}, tagSeparators: ","}
	dub    = &origin{name: "dub", signatures: [][]string{{"shortlink", "destinationurl", "createdat"}}, ignored: []string{"archived"}, tagSeparators: ","}
	golink = &origin{name: "golink", signatures: [][]string{{"short", "long", "lastedit"}}, forwardQuery: true, forwardPath: true}
	yourls = &origin{name: "yourls", signatures: [][]string{{"keyword", "url", "timestamp"}, {"source", "target", "hits"}}, ignored: []string{"ip"}}
	shlink = &origin{name: "shlink", signatures: [][]string{{"longurl", "shortcode", "shorturl"}, {"longurl", "shortcode", "domain"}}, tagSeparators: "|", forwardQuery: true}
	kutt   = &origin{name: "kutt", signatures: [][]string{{"address", "target"}}}
	sheet  = &origin{name: "sheet"}

	origins = []*origin{
		hop, dub, golink, yourls, shlink, kutt,
		{name: "bitly", signatures: [][]string{{"bitlink"}, {"link", "customlink"}, {"link", "engagements"}}},
		{name: "chhoto", signatures: [][]string{{"shortlink", "longlink"}}},
	}
)

// plainName reduces a column's name to lower-case letters and digits, without
// a note in brackets: "Created at (UTC)" is "createdat".
func plainName(name string) string {
	name, _, _ = strings.Cut(norm.NFKC.String(name), "(")
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// layout says where a record's values are.
type layout struct {
	origin *origin
	// index is each column's position among the values, or -1.
	index [columnCount]int
	// extraRestrictions are the further positions of colDisabled and colPassword, any of
	// which closes a link.
	extraRestrictions map[int]column
	// names are the values' names as written.
	names []string
}

func newLayout(names []string) *layout {
	l := &layout{origin: sheet, names: names, extraRestrictions: map[int]column{}}
	plain := make([]string, len(names))
	for i, name := range names {
		plain[i] = plainName(name)
	}
	lacks := func(name string) bool { return !slices.Contains(plain, name) }
	for _, o := range origins {
		if slices.ContainsFunc(o.signatures, func(names []string) bool { return !slices.ContainsFunc(names, lacks) }) {
			l.origin = o
			break
		}
	}
	take := func(wanted []string) int {
		for _, name := range wanted {
			if i := slices.Index(plain, name); i >= 0 {
				plain[i] = ""
				return i
			}
		}
		return -1
	}
	for c, wanted := range columnNames {
		l.index[c] = take(wanted)
	}
	for _, c := range []column{colDisabled, colPassword} {
		for i := take(columnNames[c]); i >= 0; i = take(columnNames[c]) {
			l.extraRestrictions[i] = c
		}
	}
	redirects := l.has(colURL) && slices.Contains(toNames, plainName(names[l.index[colURL]]))
	if redirects && !l.has(colCode) && (!l.has(colShortURL) || l.origin == kutt) {
		l.index[colCode] = take(fromNames)
	}
	if l.origin != hop {
		// Owners in another program's file are not hop's users.
		l.index[colOwner], l.index[colHop] = -1, -1
	}
	return l
}

func (l *layout) has(c column) bool { return l.index[c] >= 0 }

// reads reports whether the value at a position has a meaning.
func (l *layout) reads(i int) bool {
	_, closes := l.extraRestrictions[i]
	return closes || slices.Contains(l.index[:], i)
}

// unread returns the names that mean nothing to hop, but for the origin's usual ones.
func (l *layout) unread() (names []string) {
	for i, name := range l.names {
		if name != "" && !l.reads(i) && !slices.Contains(l.origin.ignored, plainName(name)) {
			names = append(names, fault.Quote(name))
		}
	}
	return names
}

// record is a row before its cells are understood.
type record struct {
	at     Place
	origin *origin
	cells  [columnCount]string
	// entry is a line of hop's own export, in place of cells.
	entry []byte
	// err is why the row could not be split into cells.
	err error
}

func (l *layout) record(at Place, values []string) *record {
	r := &record{at: at, origin: l.origin}
	for c, i := range l.index {
		if 0 <= i && i < len(values) {
			r.cells[c] = Trim(values[i])
		}
	}
	for i, c := range l.extraRestrictions {
		if i >= len(values) || isSet(Trim(values[i])) {
			r.cells[c] = "yes"
		}
	}
	return r
}

// Trim removes padding, with the invisible kinds that copying and joining files leave.
func Trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' || r == 0 })
}
