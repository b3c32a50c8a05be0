package shares

import (
	"encoding/json"

	"hop/internal/links"
	"hop/internal/platform/fault"
)

// Filter picks the links of a share. As JSON it is the selection's object, or {"all": true} for
// a selection without conditions. So a filter that is empty by mistake publishes nothing.
type Filter struct {
	Selection links.Selection
	All       bool
}

// MarshalJSON implements json.Marshaler.
func (f Filter) MarshalJSON() ([]byte, error) {
	if f.All && len(f.Selection.Values()) == 0 {
		return []byte(`{"all":true}`), nil
	}
	return json.Marshal(f.Selection)
}

// UnmarshalJSON implements json.Unmarshaler. It refuses an unknown or empty condition.
func (f *Filter) UnmarshalJSON(data []byte) (err error) {
	var members map[string]json.RawMessage
	if json.Unmarshal(data, &members) != nil {
		return fault.New(fault.Invalid, `filter must be an object such as {"tag":"spring"}`).In("filter")
	}
	*f = Filter{}
	if all, given := members["all"]; given && json.Unmarshal(all, &f.All) != nil {
		return fault.New(fault.Invalid, "all must be true or false").In("all")
	}
	delete(members, "all")
	f.Selection, err = links.ParseSelectionJSON(members)
	return err
}
