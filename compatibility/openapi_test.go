package compatibility

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"hop/internal/server/servertest"
	"hop/internal/testutil/released"
)

// These types hold the parts of an OpenAPI document that a generated client depends on.
type (
	document struct {
		Paths      map[string]map[string]operation
		Components struct{ Schemas map[string]schema }
	}
	operation struct {
		OperationID string
		Parameters  []parameter
		RequestBody message
		Responses   map[string]message
	}
	parameter struct {
		Name, In string
		Required bool
		Schema   schema
	}
	message struct {
		Content map[string]struct{ Schema schema }
		Headers map[string]struct{}
	}
	schema struct {
		Ref string `json:"$ref"`
		// Type is a name or a list of names.
		Type       any
		Enum       []any
		Items      *schema
		Properties map[string]schema
	}
)

func TestReleasedAPI(t *testing.T) {
	t.Parallel()
	doc := servertest.JSON[document](servertest.Start(t).API("GET", "/openapi.json", ""))
	var names []string
	for route, methods := range doc.Paths {
		for method, op := range methods {
			names = append(names, op.names(strings.ToUpper(method)+" "+route)...)
		}
	}
	for name, s := range doc.Components.Schemas {
		names = append(names, s.names("schema "+name)...)
	}
	released.Check(t, "../testdata/released/api.txt", names)
}

func (op operation) names(route string) []string {
	names := []string{route + " is " + op.OperationID}
	for _, p := range op.Parameters {
		name := route + " " + p.In + " " + p.Name
		names = append(names, p.Schema.names(name)...)
		if !p.Required {
			names = append(names, name+" is optional")
		}
	}
	names = append(names, op.RequestBody.names(route+" takes")...)
	for status, response := range op.Responses {
		names = append(names, response.names(route+" answers "+status)...)
	}
	return names
}

func (m message) names(prefix string) (names []string) {
	for media, content := range m.Content {
		names = append(names, content.Schema.names(prefix+" "+media)...)
	}
	for header := range m.Headers {
		names = append(names, prefix+" header "+header)
	}
	return names
}

func (s schema) names(prefix string) []string {
	var names []string
	switch kind := s.Type.(type) {
	case string:
		names = append(names, prefix+": "+kind)
	case []any:
		for _, one := range kind {
			if one != "null" {
				names = append(names, fmt.Sprint(prefix, ": ", one))
			}
		}
	default:
		names = append(names, prefix)
	}
	if s.Ref != "" {
		names = []string{prefix + ": " + path.Base(s.Ref)}
	}
	for _, value := range s.Enum {
		names = append(names, fmt.Sprint(prefix, " may be ", value))
	}
	if s.Items != nil {
		names = append(names, s.Items.names(prefix+"[]")...)
	}
	for name, field := range s.Properties {
		names = append(names, field.names(prefix+"."+name)...)
	}
	return names
}
