package api

import (
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"hop/internal/links"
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
