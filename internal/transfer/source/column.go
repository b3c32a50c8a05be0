package source

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"hop/internal/platform/fault"
	"hop/internal/platform/text"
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
	colWorkspace
	colForwardQuery
	colSkipQuery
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
	colSecret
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
		"link", "links", "linkurl", "href", "website", "webaddress", "to"},
	colCode: {"shortcode", "keyword", "alias", "customalias", "slug", "customslug", "backhalf", "code", "customcode", "shortname",
		"shortalias", "key", "short", "shortpath", "slashtag", "shortid", "linkslug", "urlslug", "shortslug", "urlkey", "shortkey",
		"custombackhalf", "customending", "customhash", "custompath", "linkpath", "urlcode", "linkcode", "shorturlcode"},
	colShortURL: {"shorturl", "shortlink", "bitlink", "shortenedurl", "shortenedlink", "tinyurl", "secureshorturl",
		"brandedlink", "vanityurl", "link", "linkurl", "url"},
	colCustomURL:    {"customlink", "custombitlink", "customlinks", "custombitlinks", "customurl"},
	colDomain:       {"domain", "shortdomain", "domainname", "domainfullname"},
	colTitle:        {"title", "linktitle", "pagetitle", "name", "description", "notes", "note", "label"},
	colTags:         {"tags", "tag", "labels"},
	colCreated:      {"createdat", "datecreated", "created", "createdon", "createddate", "creationdate", "createdtime", "timestamp", "dateadded", "date"},
	colUpdated:      {"updatedat", "lastedit", "updated", "modified"},
	colClicks:       {"clicks", "totalclicks", "engagements", "totalengagements", "visits", "visitssummarytotal", "visitscount", "visitcount", "clickcount", "hits"},
	colOwner:        {"owner"},
	colWorkspace:    {"workspace"},
	colForwardQuery: {"forwardquery"},
	colSkipQuery:    {"skipqs"},
	colForwardPath:  {"forwardpath"},
	colHasRules:     {"hasredirectrules", "iphoneurl", "androidurl", "spliturl", "ios", "android", "geo", "testvariants"},
	colStarts:       {"startsat", "validsince", "metavalidsince", "validfrom", "starts", "startdate", "activefrom"},
	colExpires: {"expiresat", "validuntil", "metavaliduntil", "expirein", "expirytime", "expires", "expiry", "expirydate", "expiration",
		"expirationdate", "expireson", "expireat", "expiredat", "expiredate", "validto", "expireatdatetime"},
	colMaxClicks: {"maxclicks", "maxvisits", "metamaxvisits", "clicklimit", "clickslimit", "expireatviews"},
	colStatus:    {"status"},
	colEnabled:   {"enabled", "active", "isactive", "isenabled"},
	colDisabled: {"banned", "disabled", "blocked", "deleted", "suspended", "expired", "isbanned", "isdisabled", "isblocked", "isdeleted",
		"issuspended", "isexpired", "bannedat", "disabledat", "deletedat"},
	colPassword: {"password", "protected", "haspassword", "passwordprotected", "passwordhash", "isprotected", "ispasswordprotected",
		"passwordrequired", "requirespassword", "passcode", "passphrase", "confirm"},
	colSecret: {"secretkey"},
	colHop:    {"hop"},
}

// A list of redirects pairs one of fromNames with one of toNames. Anywhere else
// a "source" is more likely a campaign's, and an "address" a street's.
var (
	fromNames = []string{"address", "source", "from", "path"}
	toNames   = []string{"target", "to", "destination", "redirectto"}
)

// plainName reduces a column's name to lower-case letters and digits, without
// a note in brackets: "Created at (UTC)" is "createdat".
func plainName(name string) string {
	name, _, _ = strings.Cut(norm.NFKC.String(text.Truncate(name, 200)), "(")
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
	// extras are the further columns that matter when they are set, in order of position.
	extras []extraColumn
	// lastRestriction is the position of the last column that restricts links, or -1.
	lastRestriction int
	// names are the values' names as written, and used says which have a meaning.
	names []string
	used  []bool
}

// extraColumn is a second column for one of repeatableColumns, or an unknown
// column that may restrict links.
type extraColumn struct {
	position int
	column   column
	unknown  bool
}

// repeatableColumns are the flags that a file can give in several columns, any of which sets them.
var repeatableColumns = []column{colHasRules, colDisabled, colPassword}

func newLayout(names []string) *layout {
	l := &layout{names: names, used: make([]bool, len(names))}
	// free has the positions that are not yet taken, by plain name.
	free := make(map[string][]int, len(names))
	for i, name := range names {
		plain := plainName(name)
		free[plain] = append(free[plain], i)
	}
	l.origin = findOrigin(func(name string) bool { return len(free[name]) > 0 })
	take := func(wanted []string) int {
		for _, name := range wanted {
			if positions := free[name]; len(positions) > 0 {
				free[name] = positions[1:]
				l.used[positions[0]] = true
				return positions[0]
			}
		}
		return -1
	}
	for c, wanted := range columnNames {
		if l.origin != hop && (column(c) == colOwner || column(c) == colWorkspace || column(c) == colHop) {
			wanted = nil // the owners and workspaces in another program's file are not hop's
		}
		l.index[c] = take(wanted)
	}
	redirects := l.has(colURL) && slices.Contains(toNames, plainName(names[l.index[colURL]]))
	if redirects && !l.has(colCode) && (!l.has(colShortURL) || l.origin == kutt) {
		l.index[colCode] = take(fromNames)
	}
	if l.has(colURL) && plainName(names[l.index[colURL]]) == "originalurl" && !l.has(colCode) {
		l.index[colCode] = take([]string{"path"}) // Short.io's names
	}

	for _, c := range repeatableColumns {
		for i := take(columnNames[c]); i >= 0; i = take(columnNames[c]) {
			l.extras = append(l.extras, extraColumn{position: i, column: c})
		}
	}
	for name, positions := range free {
		if len(positions) > 0 && l.has(colURL) && mayRestrict(name) {
			for _, i := range positions {
				l.used[i] = true
				l.extras = append(l.extras, extraColumn{position: i, unknown: true})
			}
		}
	}
	slices.SortFunc(l.extras, func(a, b extraColumn) int { return a.position - b.position })
	l.lastRestriction = slices.Max(l.index[firstRestriction:])
	for _, extra := range l.extras {
		if extra.column != colHasRules {
			l.lastRestriction = max(l.lastRestriction, extra.position)
		}
	}
	return l
}

func (l *layout) has(c column) bool { return l.index[c] >= 0 }

func (l *layout) hasCodes() bool { return l.has(colCode) || l.has(colShortURL) || l.has(colCustomURL) }

// reads reports whether the value at a position has a meaning.
func (l *layout) reads(i int) bool {
	return i < len(l.used) && l.used[i] || slices.Contains(l.index[:], i)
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
	// values are all of the row's cells, in the order of the layout's names.
	layout *layout
	values []string
	// entry is a line of hop's own export, in place of cells.
	entry []byte
	// err is why the row cannot be used.
	err error
}

func (l *layout) record(at Place, values []string) *record {
	r := &record{at: at, origin: l.origin, layout: l, values: values}
	for c, i := range l.index {
		if 0 <= i && i < len(values) {
			r.cells[c] = Trim(values[i])
		}
	}
	for _, extra := range l.extras {
		if extra.position >= len(values) {
			break
		}
		switch {
		case !isSet(Trim(values[extra.position])):
		case !extra.unknown:
			r.cells[extra.column] = "yes"
		case r.err == nil:
			r.err = unknownRestriction(l.names[extra.position])
		}
	}
	return r
}

// Trim removes padding, with the invisible kinds that copying and joining files leave.
func Trim(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' || r == 0 })
}
