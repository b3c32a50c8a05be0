package shlink

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/web/internal/compat"
)

// body is a JSON object, whose fields are decoded one by one because an edit
// must tell a missing field from a null one.
type body map[string]json.RawMessage

// readBody reads JSON whatever the content type says, as Shlink does.
func (c *call) readBody() (body, error) {
	text, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, compat.MaxBody))
	if err := compat.TooLarge(err); err != nil {
		return nil, err
	}
	var b body
	if err != nil || !utf8.Valid(text) || json.Unmarshal(text, &b) != nil {
		return nil, fault.New(fault.Invalid, `the body must be a JSON object in UTF-8, such as {"longUrl":"https://example.com"}`)
	}
	return b, nil
}

// draft returns the link that a creation asks for.
func (b body) draft() (links.Draft, error) {
	d := links.Draft{Fields: links.Fields{ForwardQuery: true}, Ignore: ignoreUnasked}
	err := b.each(func(name string, raw json.RawMessage) error {
		switch name {
		case "customSlug":
			return decode(raw, &d.Alias, "a string")
		case "domain":
			return decode(raw, &d.Domain, "a string")
		case "findIfExists":
			return decode(raw, &d.Reuse, "true or false")
		case "shortCodeLength":
			return decode(unquote(raw), &d.CodeLength, "a whole number")
		}
		return setField(&d.Fields, name, raw)
	})
	// Shlink tidies a slug in this way.
	d.Alias = strings.Trim(strings.ReplaceAll(strings.TrimSpace(d.Alias), " ", "-"), "/")
	if d.Alias != "" {
		d.CodeLength = 0
	}
	return d, err
}

// ignoreUnasked makes findIfExists compare what Shlink does: the tags and the
// three limits, each only if the request has it.
func ignoreUnasked(have, asked *links.Fields) {
	compared := *asked
	if len(asked.Tags) > 0 {
		compared.Tags = have.Tags
	}
	if asked.StartsAt != nil {
		compared.StartsAt = have.StartsAt
	}
	if asked.ExpiresAt != nil {
		compared.ExpiresAt = have.ExpiresAt
	}
	if asked.MaxClicks != nil {
		compared.MaxClicks = have.MaxClicks
	}
	*have = compared
}

// apply makes an edit of a link in the given domain.
func (b body) apply(f *links.Fields, domain string) error {
	return b.each(func(name string, raw json.RawMessage) error {
		// The web client sends the link's own domain back.
		var named string
		if name == "domain" && json.Unmarshal(raw, &named) == nil && named == domain {
			return nil
		}
		return setField(f, name, raw)
	})
}

func (b body) each(set func(name string, raw json.RawMessage) error) error {
	for _, name := range slices.Sorted(maps.Keys(b)) {
		if err := set(name, b[name]); err != nil {
			return fault.New(fault.Invalid, "%.40q %v", name, err).In(name)
		}
	}
	return nil
}

// setField sets one of the fields that creations and edits share.
func setField(f *links.Fields, name string, raw json.RawMessage) error {
	const aTime = "a time such as 2027-01-31T09:00:00+01:00"
	switch name {
	case "longUrl":
		return decode(raw, &f.URL, "a string")
	case "title":
		return decode(raw, &f.Title, "a string")
	case "tags":
		return decode(raw, &f.Tags, "a list of strings")
	case "validSince":
		return decode(raw, &f.StartsAt, aTime)
	case "validUntil":
		return decode(raw, &f.ExpiresAt, aTime)
	case "maxVisits":
		return decode(unquote(raw), &f.MaxClicks, "a whole number from 1 up")
	case "forwardQuery":
		if blank(raw) {
			return nil
		}
		return decode(raw, &f.ForwardQuery, "true or false")
	case "crawlable", "validateUrl":
		// Clients send their whole form, so these pass while they ask for nothing.
		if string(raw) == "false" {
			return nil
		}
	case "deviceLongUrls":
		var urls map[string]string
		if json.Unmarshal(raw, &urls) == nil && strings.Join(slices.Collect(maps.Values(urls)), "") == "" {
			return nil
		}
	}
	if blank(raw) {
		return nil
	}
	return errors.New("is not supported by hop here; leave it out")
}

// decode replaces a value. Null clears it, and so does a form's empty string.
func decode[T any](raw json.RawMessage, into *T, want string) error {
	var value T
	if !blank(raw) && json.Unmarshal(raw, &value) != nil {
		return errors.New("must be " + want)
	}
	*into = value
	return nil
}

func blank(raw json.RawMessage) bool { return string(raw) == "null" || string(raw) == `""` }

// unquote lets a number come as a string, which is how the web client's form has it.
func unquote(raw json.RawMessage) json.RawMessage {
	var text string
	if json.Unmarshal(raw, &text) == nil && text != "" {
		return json.RawMessage(text)
	}
	return raw
}
