package source

import "slices"

// origin is the program that wrote a file, as far as it changes the reading.
type origin struct {
	name string
	// signatures are sets of column names, any one of which identifies the origin.
	signatures [][]string
	// ignored are the columns that the origin always writes and hop has no use for.
	ignored []string
	// tagSeparators are tried in order, and the first that a cell holds is used.
	// Empty means that all of "|,;" separate tags.
	tagSeparators             string
	forwardQuery, forwardPath bool
	// listsNewLinks is set if people also use the origin's column names for
	// links that are yet to be made, and so have no code.
	listsNewLinks bool
	// noExpiryWarning is the note for a file of this origin that has no column for the expiry.
	noExpiryWarning string
}

const shlinkWarning = "Shlink's CSV has no expiry dates or visit limits, so links that had them are open here; " +
	"the JSON of Shlink's API has them"

var (
	hop = &origin{
		name: "hop", signatures: [][]string{{"hop", "code", "url"}, {"protected", "code", "shorturl", "url"}}, tagSeparators: ",",
	}
	dub = &origin{
		name: "dub", signatures: [][]string{{"shortlink", "destinationurl", "createdat"}, {"shortlink", "key", "url", "domain"}},
		ignored: []string{"archived"}, tagSeparators: ",",
		noExpiryWarning: "Dub's CSV has no passwords or expiry dates, so links that had them are open here; the JSON of Dub's API has them",
	}
	golink = &origin{name: "golink", signatures: [][]string{{"short", "long", "lastedit"}}, forwardQuery: true, forwardPath: true}
	yourls = &origin{
		name: "yourls", signatures: [][]string{{"keyword", "url", "timestamp"}, {"source", "target", "hits"}}, ignored: []string{"ip"},
	}
	shlink = &origin{
		name: "shlink", signatures: [][]string{{"longurl", "shortcode", "shorturl"}, {"longurl", "shortcode", "domain"}},
		tagSeparators: "|", forwardQuery: true, listsNewLinks: true, noExpiryWarning: shlinkWarning,
	}
	// olderShlink is the CSV that Shlink's web client wrote before it had a column for the code.
	olderShlink = &origin{
		name: "shlink", signatures: [][]string{{"createdat", "shorturl", "longurl", "title", "tags", "visits"}},
		tagSeparators: "|,", forwardQuery: true, noExpiryWarning: shlinkWarning,
	}
	kutt    = &origin{name: "kutt", signatures: [][]string{{"address", "target"}}}
	shortIO = &origin{
		name: "shortio", signatures: [][]string{{"originalurl", "secureshorturl"}, {"originalurl", "idstring"}, {"originalurl", "skipqs"}},
		forwardQuery: true,
	}
	sheet = &origin{name: "sheet", listsNewLinks: true}

	origins = []*origin{
		hop, dub, golink, yourls, shlink, olderShlink, kutt, shortIO,
		{name: "bitly", signatures: [][]string{{"bitlink"}, {"link", "customlink"}, {"link", "engagements"}}},
		{name: "chhoto", signatures: [][]string{{"shortlink", "longlink"}}},
		{name: "rebrandly", signatures: [][]string{{"slashtag", "destination"}}, listsNewLinks: true},
		{
			name: "polr", signatures: [][]string{{"shorturl", "longurl", "secretkey"}},
			ignored: []string{"id", "ip", "creator", "iscustom", "isapi", "longurlhash"},
		},
	}
)

// findOrigin returns the origin of a file, given a test for its column names.
func findOrigin(has func(name string) bool) *origin {
	for _, o := range origins {
		for _, signature := range o.signatures {
			if !slices.ContainsFunc(signature, func(name string) bool { return !has(name) }) {
				return o
			}
		}
	}
	return sheet
}
