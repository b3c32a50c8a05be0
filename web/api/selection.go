package api

import (
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"hop/internal/links"
	"hop/internal/platform/fault"
)

// selectionParams returns the query parameters of a links.Selection, followed by a route's own.
func selectionParams(own ...param) []param {
	var params []param
	for _, c := range links.Conditions() {
		params = append(params, query(c.Name, "Only links "+c.About))
	}
	return append(params, own...)
}

// selection reads selectionParams with links.ParseSelection or links.ParseSearch.
func (c *call) selection(parse func(url.Values) (links.Selection, error)) (links.Selection, error) {
	given := url.Values{}
	for _, name := range links.ConditionNames() {
		if c.params.Has(name) {
			given[name] = c.params.all[name]
		}
	}
	return parse(given)
}

// linkOrSelection reads the parameter link, which takes the place of a selection, or else the selection.
func (c *call) linkOrSelection() (*links.Ref, links.Selection, error) {
	if !c.params.Has("link") {
		selection, err := c.selection(links.ParseSearch)
		return nil, selection, err
	}
	if c.query("link") == "" {
		return nil, links.Selection{}, fault.New(fault.Invalid, "link is empty; give a code, or leave it out for all links").In("link")
	}
	for _, name := range links.ConditionNames() {
		if name != "domain" && c.params.Has(name) {
			return nil, links.Selection{}, fault.New(fault.Invalid, "link names one link, so it cannot be combined with %s", name).In(name)
		}
	}
	return &links.Ref{Code: c.query("link"), Domain: c.query("domain")}, links.Selection{}, nil
}

// selectionSchema describes a links.Selection as JSON, which its fields do not.
type selectionSchema struct{}

// Schema implements huma.SchemaProvider.
func (selectionSchema) Schema(huma.Registry) *huma.Schema {
	schema := &huma.Schema{
		Type: huma.TypeObject, Description: "Picks the links that meet all of these conditions",
		Properties: map[string]*huma.Schema{}, AdditionalProperties: false,
	}
	for _, c := range links.Conditions() {
		schema.Properties[c.Name] = &huma.Schema{Type: huma.TypeString, Description: "Only links " + c.About}
	}
	return schema
}
