package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strconv"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	strictjson "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hop/internal/fault"
)

// The limits on JSON bodies, in MiB.
const (
	maxBody      = 1
	maxBatchBody = 16
)

// body reads a request's body, whatever media type it claims.
func (c *call) body(limitMiB int64) ([]byte, error) {
	limit := limitMiB << 20
	var body []byte
	var err error
	if c.r.ContentLength <= limit {
		body, err = io.ReadAll(io.LimitReader(c.r.Body, limit+1))
	}
	if c.r.ContentLength > limit || int64(len(body)) > limit {
		return nil, fault.New(fault.TooLarge, "the body is larger than the limit of %d MiB", limitMiB)
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "the body could not be read: %v", err)
	}
	return body, nil
}

// read decodes a request's JSON body.
func read[T any](c *call) (value T, err error) {
	body, err := c.body(maxBody)
	if err != nil {
		return value, err
	}
	return decode[T](body)
}

// decode refuses unknown and repeated fields and invalid UTF-8, all of which
// encoding/json would let through or change silently.
func decode[T any](text []byte) (value T, err error) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return value, fault.New(fault.Invalid, "the body must be a JSON object")
	}
	err = strictjson.Unmarshal(text, &value, strictjson.RejectUnknownMembers(true))
	var meaning *strictjson.SemanticError
	var syntax *jsontext.SyntacticError
	switch {
	case err == nil:
		return value, nil
	case errors.As(err, &syntax):
		return value, fault.New(fault.Invalid, "the body is not valid JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
	case !errors.As(err, &meaning):
		return value, fault.New(fault.Invalid, "the body is not valid JSON: %v", err)
	}
	field := fieldName(meaning.JSONPointer)
	if errors.Is(err, strictjson.ErrUnknownName) {
		return value, fault.New(fault.Invalid, "%.100q is not a field that can be given here", field).In(field)
	}
	return value, fault.New(fault.Invalid, "%.100s must be %s", field, expected(meaning.GoType)).In(field)
}

// fieldName turns /rules/0/url into rules[0].url.
func fieldName(pointer jsontext.Pointer) string {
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

// mergePatch applies an RFC 7396 patch to a value.
func mergePatch[T any](value *T, patch []byte) error {
	// The merge would silently drop an unknown field that is null.
	if _, err := decode[T](patch); err != nil {
		return err
	}
	before, err := json.Marshal(value)
	if err != nil {
		return err
	}
	after, err := jsonpatch.MergePatch(before, patch)
	if err != nil {
		return fault.New(fault.Invalid, "the body is not a JSON merge patch: %v", err)
	}
	*value, err = decode[T](after)
	return err
}

// canonical gives bodies that differ only in white space and the order of fields the same text.
func canonical(body []byte) string {
	value := jsontext.Value(bytes.Clone(body))
	_ = value.Format(jsontext.ReorderRawObjects(true)) // it has been decoded, so it is valid
	return string(value)
}
