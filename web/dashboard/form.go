package dashboard

import (
	"html/template"
	"net/url"
	"slices"
	"strings"

	"hop/internal/platform/fault"
)

// form is what a form holds, with what was wrong with it. Its fields are named
// as in the API, so that an error finds its field.
type form struct {
	url.Values
	err *fault.Error
	// placed is set once a field has shown err.
	placed bool
}

func newForm(values url.Values) *form {
	if values == nil {
		values = url.Values{}
	}
	return &form{Values: values}
}

// formOf returns a form with names and values in turn.
func formOf(pairs ...string) *form {
	f := newForm(nil)
	for i := 0; i < len(pairs); i += 2 {
		f.Set(pairs[i], pairs[i+1])
	}
	return f
}

// Failed reports whether the form was refused.
func (f *form) Failed() bool { return f.err != nil }

// Problem returns the error if no field has shown it, and so belongs after the fields.
func (f *form) Problem() string {
	if f.err == nil || f.placed {
		return ""
	}
	return sentence(f.err.Detail)
}

// Uses reports whether any of the fields has a value or the error.
func (f *form) Uses(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f.Get(name) != "" || f.blames(name) })
}

// blames also holds for an item of a list, such as tags[2].
func (f *form) blames(name string) bool {
	if f.err == nil {
		return false
	}
	rest, ok := strings.CutPrefix(f.err.Field, name)
	return ok && (rest == "" || rest[0] == '[' && strings.IndexByte(rest, ']') == len(rest)-1)
}

// Field returns a field for the templates in fields.html.
func (f *form) Field(name, label string) field {
	fd := field{Name: name, Label: label, Values: f.Values[name], Kind: "text", Complete: "off", calm: f.err != nil}
	if f.blames(name) {
		f.placed = true
		// The API's messages start with its own name for the field.
		detail := strings.TrimPrefix(f.err.Detail, f.err.Field+": ")
		if rest, ok := strings.CutPrefix(detail, f.err.Field+" "); ok {
			detail = label + " " + rest
		}
		fd.Error, fd.Focus = sentence(detail), true
	}
	return fd
}

// field is a labelled control.
type field struct {
	Name, Label, Kind, Hint, Example, Complete, Error string
	Values                                            []string
	Options                                           []option
	Required, Focus                                   bool
	// calm keeps the focus for the field at fault.
	calm bool
}

type option struct{ Value, Label string }

// Value never sends an account's password back.
func (f field) Value() string {
	if len(f.Values) == 0 || f.Kind == "password" {
		return ""
	}
	return f.Values[0]
}

func (f field) Has(value string) bool { return slices.Contains(f.Values, value) }

// HasSeconds reports whether a time needs a control that shows them.
func (f field) HasSeconds() bool {
	return f.Kind == "datetime-local" && strings.Count(f.Value(), ":") > 1
}

// fieldOptions are the steps of a pipeline such as
//
//	{{template "input" .Form.Field "name" "Name" | hint "As others see it" | required}}
func fieldOptions() template.FuncMap {
	return template.FuncMap{
		"kind":     func(s string, f field) field { f.Kind = s; return f },
		"hint":     func(s string, f field) field { f.Hint = s; return f },
		"example":  func(s string, f field) field { f.Example = s; return f },
		"complete": func(s string, f field) field { f.Complete = s; return f },
		"options":  func(o []option, f field) field { f.Options = append(f.Options, o...); return f },
		"option": func(value, label string, f field) field {
			f.Options = append(f.Options, option{value, label})
			return f
		},
		"required": func(f field) field { f.Required = true; return f },
		"focus":    func(when bool, f field) field { f.Focus = f.Focus || when && !f.calm; return f },
	}
}

func optionsOf[T ~string](values []T, label func(string) string) []option {
	options := make([]option, len(values))
	for i, v := range values {
		options[i] = option{string(v), label(string(v))}
	}
	return options
}
