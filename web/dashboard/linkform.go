package dashboard

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

// The layouts of a datetime-local control.
const (
	toMinute = "2006-01-02T15:04"
	toSecond = "2006-01-02T15:04:05"
)

// fieldValues writes a link's fields as its form shows them.
func fieldValues(f links.Fields, zone *time.Location) url.Values {
	v := formOf(
		"url", f.URL, "title", f.Title, "tags", joinTags(f.Tags), "redirectStatus", strconv.Itoa(f.RedirectStatus),
		"startsAt", localTime(f.StartsAt, zone), "expiresAt", localTime(f.ExpiresAt, zone),
		"preview.title", f.Preview.Title, "preview.description", f.Preview.Description, "preview.image", f.Preview.Image,
	).Values
	for name, on := range map[string]bool{
		"confirm": f.Confirm, "forwardQuery": f.ForwardQuery, "forwardPath": f.ForwardPath,
		"noCheck": f.Check != nil && !*f.Check, "fallbackWhenBroken": f.FallbackWhenBroken,
	} {
		if on {
			v.Set(name, "on")
		}
	}
	if f.FallbackURL != nil {
		v.Set("fallbackUrl", *f.FallbackURL)
	}
	if f.MaxClicks != nil {
		v.Set("maxClicks", strconv.FormatUint(*f.MaxClicks, 10))
	}
	var metadata bytes.Buffer
	if json.Indent(&metadata, f.Metadata, "", "  ") == nil && metadata.String() != "{}" {
		v.Set("metadata", metadata.String())
	}
	for i, rule := range f.Rules {
		ruleRows.put(v, i, ruleValues(rule, i, zone))
	}
	for i, variant := range f.Variants {
		variantRows.put(v, i, formOf("name", variant.Name, "url", variant.URL, "weight", strconv.Itoa(variant.Weight)).Values)
	}
	return v
}

// ruleValues writes a rule as its row of the form. The hidden field "was" holds
// the rule's index in the stored link, so that it is found after rows have moved.
func ruleValues(rule store.Rule, place int, zone *time.Location) url.Values {
	c, query := rule.If, url.Values{}
	for name, value := range c.Query {
		query.Set(name, value)
	}
	v := formOf(
		"was", strconv.Itoa(place), "url", rule.URL, "if.query", query.Encode(),
		"if.countries", strings.Join(c.Countries, ", "), "if.languages", strings.Join(c.Languages, ", "),
		"if.referrers", strings.Join(c.Referrers, ", "), "if.after", localTime(c.After, zone), "if.before", localTime(c.Before, zone),
	).Values
	v["if.devices"], v["if.systems"] = c.Devices, c.Systems
	return v
}

func localTime(t *time.Time, zone *time.Location) string {
	if t == nil {
		return ""
	}
	return strings.TrimSuffix(t.In(zone).Format(toSecond), ":00")
}

// joinTags puts commas between tags, and quotes around a tag that holds a comma or a quote.
func joinTags(tags []string) string {
	cells := slices.Clone(tags)
	for i, tag := range cells {
		if strings.ContainsAny(tag, `,"`) {
			cells[i] = `"` + strings.ReplaceAll(tag, `"`, `""`) + `"`
		}
	}
	return strings.Join(cells, ", ")
}

// misplacedQuote explains an error of splitTags.
const misplacedQuote = `a quote is out of place; write a tag that holds a comma like "red, green", ` +
	`and double any quote inside it`

// splitTags undoes joinTags.
func splitTags(text string) ([]string, error) {
	if text = strings.TrimSpace(oneLine(text)); text == "" {
		return nil, nil
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.TrimLeadingSpace = true
	tags, err := reader.Read()
	for i, tag := range tags {
		tags[i] = strings.TrimSpace(tag)
	}
	return slices.DeleteFunc(tags, func(tag string) bool { return tag == "" }), err
}

// oneLine removes line breaks, as a browser does to the value of an input.
func oneLine(text string) string { return strings.NewReplacer("\r", "", "\n", "").Replace(text) }

// unixLines undoes what a browser does to the line ends of a textarea.
func unixLines(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}

// editor applies a submitted form to a link, and keeps the first error. It
// changes only the fields that differ from the original form, because a form
// cannot hold every value exactly: a title may have two lines, and one hour of
// local time occurs twice each autumn.
type editor struct {
	original, submitted url.Values
	zone                *time.Location
	// prefix is that of the row's fields, in an editor of one row.
	prefix string
	err    error
}

func (e *editor) refuse(name, format string, args ...any) {
	if e.err == nil {
		e.err = fault.New(fault.Invalid, format, args...).In(e.prefix + name)
	}
}

// changed returns a field's text, and whether the user has changed it.
func (e *editor) changed(name string) (string, bool) {
	text := e.submitted.Get(name)
	return strings.TrimSpace(text), oneLine(text) != oneLine(e.original.Get(name))
}

func (e *editor) fields(f *links.Fields) {
	e.text("url", &f.URL)
	e.text("title", &f.Title)
	e.text("preview.title", &f.Preview.Title)
	e.text("preview.image", &f.Preview.Image)
	e.time("startsAt", &f.StartsAt)
	e.time("expiresAt", &f.ExpiresAt)
	f.Confirm, f.ForwardQuery, f.ForwardPath = e.submitted.Has("confirm"), e.submitted.Has("forwardQuery"), e.submitted.Has("forwardPath")
	f.Check, f.FallbackWhenBroken = new(!e.submitted.Has("noCheck")), e.submitted.Has("fallbackWhenBroken")
	if text := unixLines(e.submitted.Get("preview.description")); text != unixLines(e.original.Get("preview.description")) {
		f.Preview.Description = text
	}
	if text, ok := e.changed("tags"); ok {
		var err error
		if f.Tags, err = splitTags(text); err != nil {
			e.refuse("tags", misplacedQuote)
		}
	}
	if text, ok := e.changed("fallbackUrl"); ok {
		f.FallbackURL = &text
	}
	if text, ok := e.changed("metadata"); ok {
		f.Metadata = json.RawMessage(text)
	}
	if text, ok := e.changed("maxClicks"); ok {
		f.MaxClicks = nil
		if text != "" {
			f.MaxClicks = new(e.wholeNumber("maxClicks", 64))
		}
	}
	if text, ok := e.changed("redirectStatus"); ok && text != "" {
		f.RedirectStatus = int(e.wholeNumber("redirectStatus", 16))
	}
	f.Rules, f.Variants = e.rules(f.Rules), e.variants()
}

func (e *editor) text(name string, into *string) {
	if text, ok := e.changed(name); ok {
		*into = text
	}
}

func (e *editor) wholeNumber(name string, bits int) uint64 {
	text := strings.TrimSpace(e.submitted.Get(name))
	n, err := strconv.ParseUint(text, 10, bits)
	if err != nil {
		e.refuse(name, "%.40q is not a whole number that fits here; use digits only", text)
	}
	return n
}

func (e *editor) time(name string, into **time.Time) {
	text, ok := e.changed(name)
	if !ok || text == e.original.Get(name)+":00" {
		return
	}
	*into = nil
	if text == "" {
		return
	}
	for _, layout := range []string{toMinute, toSecond} {
		if t, err := time.ParseInLocation(layout, text, e.zone); err == nil {
			*into = &t
			return
		}
	}
	e.refuse(name, "%.40q is not a date and time; write it like 2027-01-31T18:00", text)
}

func (e *editor) words(name string, into *[]string) {
	if text, ok := e.changed(name); ok {
		*into = strings.Fields(strings.ReplaceAll(text, ",", " "))
	}
}

func (e *editor) checkboxes(name string, into *[]string) {
	set := func(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
	if !slices.Equal(set(e.submitted[name]), set(e.original[name])) {
		*into = e.submitted[name]
	}
}

func (e *editor) query(name string, into *map[string]string) {
	text, ok := e.changed(name)
	if !ok {
		return
	}
	query, err := url.ParseQuery(strings.TrimPrefix(text, "?"))
	if err != nil {
		e.refuse(name, "this is not a query; write it like ref=poster&lang=de")
	}
	*into = map[string]string{}
	for key, values := range query {
		if len(values) > 1 {
			e.refuse(name, "%.40q comes twice; use a rule for each value", key)
		}
		(*into)[key] = values[0]
	}
}

func (e *editor) rules(old []store.Rule) []store.Rule {
	var rules []store.Rule
	for i, values := range ruleRows.get(e.submitted) {
		var rule store.Rule
		row := editor{submitted: values, zone: e.zone, prefix: ruleRows.prefix(i), err: e.err}
		if was, err := strconv.Atoi(values.Get("was")); err == nil && was >= 0 && was < len(old) {
			rule, row.original = old[was], ruleValues(old[was], was, e.zone)
		}
		row.text("url", &rule.URL)
		row.words("if.countries", &rule.If.Countries)
		row.words("if.languages", &rule.If.Languages)
		row.words("if.referrers", &rule.If.Referrers)
		row.checkboxes("if.devices", &rule.If.Devices)
		row.checkboxes("if.systems", &rule.If.Systems)
		row.query("if.query", &rule.If.Query)
		row.time("if.after", &rule.If.After)
		row.time("if.before", &rule.If.Before)
		rules = append(rules, rule)
		e.err = row.err
	}
	return rules
}

func (e *editor) variants() []store.Variant {
	var variants []store.Variant
	for i, values := range variantRows.get(e.submitted) {
		row := editor{submitted: values, prefix: variantRows.prefix(i), err: e.err}
		variants = append(variants, store.Variant{Name: values.Get("name"), URL: values.Get("url"), Weight: int(row.wholeNumber("weight", 31))})
		e.err = row.err
	}
	return variants
}
