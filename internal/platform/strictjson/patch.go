package strictjson

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// MergeFields applies the members of an RFC 7396 patch to a value. It ignores
// an unknown member that is null, so Decode the patch as a T first.
func MergeFields[T any](value *T, patch map[string]json.RawMessage) error {
	before, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encoding the value to patch: %w", err)
	}
	merged, err := merge(before, patch)
	if err != nil {
		return fmt.Errorf("merging a patch: %w", err)
	}
	*value, err = Decode[T](merged)
	return err
}

func merge(target json.RawMessage, patch map[string]json.RawMessage) (json.RawMessage, error) {
	members, err := membersOf(target)
	if err != nil {
		return nil, err
	}
	for name, value := range patch {
		switch {
		case string(value) == "null":
			delete(members, name)
		case isObject(value):
			inner, err := membersOf(value)
			if err != nil {
				return nil, err
			}
			members[name], err = merge(members[name], inner)
			if err != nil {
				return nil, err
			}
		default:
			members[name] = value
		}
	}
	return json.Marshal(members)
}

func isObject(value json.RawMessage) bool { return bytes.HasPrefix(value, []byte("{")) }

// membersOf returns no members for a value that is not an object.
func membersOf(value json.RawMessage) (map[string]json.RawMessage, error) {
	members := map[string]json.RawMessage{}
	if !isObject(value) {
		return members, nil
	}
	err := json.Unmarshal(value, &members)
	return members, err
}
