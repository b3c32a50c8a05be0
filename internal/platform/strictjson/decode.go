// Package strictjson decodes and patches JSON that users wrote, with errors that name the field at fault.
package strictjson

import (
	"errors"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hop/internal/platform/fault"
)

// Decode refuses unknown and repeated fields and invalid UTF-8, all of which
// encoding/json would let through or change silently.
func Decode[T any](text []byte) (value T, err error) {
	err = json.Unmarshal(text, &value, json.RejectUnknownMembers(true))
	var meaning *json.SemanticError
	var syntax *jsontext.SyntacticError
	var explained *fault.Error
	switch {
	case err == nil:
		return value, nil
	case errors.As(err, &explained): // by a type's own UnmarshalJSON
		return value, explained
	case errors.As(err, &syntax):
		return value, fault.New(fault.Invalid, "the body is not valid JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
	case !errors.As(err, &meaning):
		return value, fault.New(fault.Invalid, "the body is not valid JSON: %v", err)
	}
	field := FieldName(meaning.JSONPointer)
	if errors.Is(err, json.ErrUnknownName) {
		return value, fault.New(fault.Invalid, "%.100q is not a field that can be given here", field).In(field)
	}
	return value, fault.New(fault.Invalid, "%.100s must be %s", field, expected(meaning.GoType)).In(field)
}

// FieldName turns /rules/0/url into rules[0].url.
func FieldName(pointer jsontext.Pointer) string {
	var name strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			name.WriteString("[" + token + "]")
		} else {
			name.WriteString("." + token)
		}
	}
	return strings.TrimPrefix(name.String(), ".")
}

func expected(t reflect.Type) string {
	if t == nil {
		return "of another type"
	}
	if t == reflect.TypeFor[time.Time]() {
		return "a time in RFC 3339, such as 2027-01-31T00:00:00Z"
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	}
	return "a whole number that is not negative"
}
