package shares

import (
	"encoding/json"

	"hop/internal/links"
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
func (f *Filter) UnmarshalJSON(data []byte) error {
	members, all, err := links.SplitFilterJSON(data)
	if err != nil {
		return err
	}
	*f = Filter{All: all}
	f.Selection, err = links.ParseSelectionJSON(members)
	return err
}
