package dashboard

import (
	"html/template"
	"net/url"
	"slices"
	"strings"
	"time"

	"hop/internal/platform/fault"
)

// form is what a form holds, with what was wrong with it. Its fields are named
// as in the API, so that an error finds its field.
type form struct {
	url.Values
	err *fault.Error
	// placed has the errors that a field has shown.
	placed []*fault.Error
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

// problems returns one error for each bad field.
func (f *form) problems() []*fault.Error {
	if f.err == nil {
		return nil
	}
	return append([]*fault.Error{f.err}, f.err.Others...)
}

// Problem returns the errors that no field has shown, which belong after the fields.
func (f *form) Problem() string {
	var sentences []string
	for _, problem := range f.problems() {
		if !slices.Contains(f.placed, problem) {
			sentences = append(sentences, sentence(problem.Detail))
		}
	}
	return strings.Join(sentences, " ")
}

// Uses reports whether any of the fields has a value or an error.
func (f *form) Uses(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f.Get(name) != "" || f.problemsOf(name) != nil })
}

// problemsOf returns a field's errors, with those of its items, such as tags[2].
func (f *form) problemsOf(name string) (found []*fault.Error) {
	for _, problem := range f.problems() {
		rest, ok := strings.CutPrefix(problem.Field, name)
		if ok && (rest == "" || rest[0] == '[' && strings.IndexByte(rest, ']') == len(rest)-1) {
			found = append(found, problem)
		}
	}
	return found
}

// retypeField lists the passwords that were typed into a refused form, and so must be typed again.
const retypeField = "_retype"

// Field returns a field for the templates in fields.html.
func (f *form) Field(name, label string) field {
	fd := field{Name: name, Label: label, Values: f.Values[name], Kind: "text", Complete: "off", refused: f.Failed()}
	fd.wasTyped = f.Get(name) != "" || slices.Contains(f.Values[retypeField], name)
	var sentences []string
	for _, problem := range f.problemsOf(name) {
		f.placed = append(f.placed, problem)
		// The API's messages start with its own name for the field.
		detail := strings.TrimPrefix(problem.Detail, problem.Field+": ")
		if rest, ok := strings.CutPrefix(detail, name+" "); ok {
			detail = label + " " + rest
		}
		sentences = append(sentences, sentence(detail))
	}
	fd.Error, fd.Focus = strings.Join(sentences, " "), sentences != nil
	return fd
}

// field is a labelled control.
type field struct {
	Name, Label, Kind, Hint, Example, Complete, Error string
	Values                                            []string
	Options                                           []option
	Required, Focus                                   bool
	// refused is set for every field of a refused form. Only a bad field then takes the focus.
	refused bool
	// wasTyped is set if this submit or an earlier, refused one had a value.
	wasTyped bool
}

type option struct{ Value, Label string }

// Value never sends an account's password back.
func (f field) Value() string {
	if len(f.Values) == 0 || f.Kind == "password" {
		return ""
	}
	return f.Values[0]
}

// Retype reports whether Value has dropped a password that was typed.
func (f field) Retype() bool { return f.Kind == "password" && f.refused && f.wasTyped }

func (f field) Has(value string) bool { return slices.Contains(f.Values, value) }

// HasRealOption reports whether any option has a value.
func (f field) HasRealOption() bool {
	return slices.ContainsFunc(f.Options, func(o option) bool { return o.Value != "" })
}

// MustChoose reports whether there are several options, and no empty one to be the default.
func (f field) MustChoose() bool { return len(f.Options) > 1 && f.Options[0].Value != "" }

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
		"placeholder": func(label string, f field) field {
			f.Options = append([]option{{"", label}}, f.Options...)
			return f
		},
		// A date control would drop a value that has a time of day, or a mistake.
		"dateOrText": func(f field) field {
			if _, err := time.Parse(time.DateOnly, f.Value()); err == nil || f.Value() == "" {
				f.Kind = "date"
			}
			return f
		},
		"required": func(f field) field { f.Required = true; return f },
		"focus":    func(when bool, f field) field { f.Focus = f.Focus || when && !f.refused; return f },
	}
}

func optionsOf[T ~string](values []T, label func(string) string) []option {
	options := make([]option, len(values))
	for i, v := range values {
		options[i] = option{string(v), label(string(v))}
	}
	return options
}
