package dashboard

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// referencePage is the OpenAPI document, for people.
type referencePage struct {
	frame
	Description string
	Groups      []operationGroup
	Types       []namedType
}

type operationGroup struct {
	Name       string
	Operations []operation
}

type operation struct {
	ID, Method, Path, Summary, Description string
	Parameters, Body, Responses            []property
}

type namedType struct {
	Name       string
	Properties []property
}

// property is a parameter, a field, a body or a response.
type property struct {
	Name, Type, Description string
	// Ref names the type that explains it further, if any.
	Ref      string
	Required bool
}

func (d *Dashboard) referencePage(r *request) error {
	r.signedIn() // for the menus
	doc := d.cfg.OpenAPI()
	page := referencePage{frame: r.frame("API reference"), Description: doc.Info.Description}
	groups := map[string][]operation{}
	for _, p := range slices.Sorted(maps.Keys(doc.Paths)) {
		item := doc.Paths[p]
		for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
			if op != nil {
				tag := append(slices.Clone(op.Tags), "Other")[0]
				groups[tag] = append(groups[tag], operationOf(op))
			}
		}
	}
	// The largest group is the one that most readers come for.
	for _, name := range slices.SortedFunc(maps.Keys(groups), func(a, b string) int {
		return cmp.Or(len(groups[b])-len(groups[a]), cmp.Compare(a, b))
	}) {
		page.Groups = append(page.Groups, operationGroup{capital(name), groups[name]})
	}
	schemas := doc.Components.Schemas.Map()
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		page.Types = append(page.Types, namedType{name, propertiesOf(schemas[name])})
	}
	return render(r, "reference.html", page)
}

func operationOf(op *huma.Operation) operation {
	o := operation{ID: op.OperationID, Method: op.Method, Path: op.Path, Summary: op.Summary, Description: op.Description}
	for _, param := range op.Parameters {
		p := propertyOf(param.Name, param.Schema)
		p.Type, p.Required, p.Description = p.Type+", in the "+param.In, param.Required, cmp.Or(p.Description, param.Description)
		o.Parameters = append(o.Parameters, p)
	}
	if op.RequestBody != nil {
		for _, mediaType := range slices.Sorted(maps.Keys(op.RequestBody.Content)) {
			o.Body = append(o.Body, propertyOf(mediaType, op.RequestBody.Content[mediaType].Schema))
		}
	}
	for _, status := range slices.Sorted(maps.Keys(op.Responses)) {
		response, p := op.Responses[status], property{Name: status}
		if types := slices.Sorted(maps.Keys(response.Content)); len(types) > 0 {
			p = propertyOf(status, response.Content[types[0]].Schema)
			if p.Ref == "" {
				p.Type = strings.Join(types, " or ")
			}
		}
		p.Description = response.Description
		o.Responses = append(o.Responses, p)
	}
	return o
}

func propertiesOf(s *huma.Schema) []property {
	var properties []property
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		p := propertyOf(name, s.Properties[name])
		p.Required = slices.Contains(s.Required, name)
		properties = append(properties, p)
	}
	return properties
}

func propertyOf(name string, s *huma.Schema) property {
	if s == nil {
		return property{Name: name}
	}
	p := property{Name: name, Type: cmp.Or(s.Type, "JSON"), Description: s.Description}
	switch {
	case s.Ref != "":
		p.Type, p.Ref = path.Base(s.Ref), path.Base(s.Ref)
	case s.Items != nil:
		item := propertyOf(name, s.Items)
		p.Type, p.Ref = "list of "+item.Type, item.Ref
	case len(s.Enum) > 0:
		values := make([]string, len(s.Enum))
		for i, v := range s.Enum {
			values[i] = fmt.Sprint(v)
		}
		p.Type = strings.Join(values, " | ")
	case s.Format == "date-time":
		p.Type = "time"
	}
	if s.Default != nil {
		p.Type += fmt.Sprintf(" (default %v)", s.Default)
	}
	return p
}
