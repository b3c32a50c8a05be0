package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// mergePatch applies an RFC 7396 patch to a value.
func mergePatch[T any](value *T, patch []byte) error {
	// The merge would silently drop an unknown field that is null.
	if _, err := decode[T](patch); err != nil {
		return err
	}
	before, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encoding the value to patch: %w", err)
	}
	var target, changes map[string]any
	if err := errors.Join(decodeObject(before, &target), decodeObject(patch, &changes)); err != nil {
		return fmt.Errorf("decoding a patch and its target: %w", err)
	}
	after, err := json.Marshal(merge(target, changes))
	if err != nil {
		return fmt.Errorf("encoding the patched value: %w", err)
	}
	*value, err = decode[T](after)
	return err
}

// decodeObject decodes an object, and keeps its numbers as they were written.
func decodeObject(text []byte, object *map[string]any) error {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	return dec.Decode(object)
}

func merge(target, patch map[string]any) map[string]any {
	if target == nil {
		target = map[string]any{}
	}
	for name, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(target, name)
		case map[string]any:
			old, _ := target[name].(map[string]any)
			target[name] = merge(old, value)
		default:
			target[name] = value
		}
	}
	return target
}
