package api

import (
	"encoding/json"

	"hop/internal/platform/strictjson"
)

// mergePatch applies an RFC 7396 patch to a value.
func mergePatch[T any](value *T, patch []byte) error {
	// The merge would silently drop an unknown field that is null.
	if _, err := decode[T](patch); err != nil {
		return err
	}
	fields, err := strictjson.Decode[map[string]json.RawMessage](patch)
	if err != nil {
		return err
	}
	return strictjson.MergeFields(value, fields)
}
