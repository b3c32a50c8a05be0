package bulk

import (
	"context"
	"encoding/json"
	"fmt"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

// MaxIDs is how many links a filter can name one by one.
const MaxIDs = links.MaxPage

// Filter picks the links of a job. As JSON it is the selection's object, with the further members "all" and "ids".
type Filter struct {
	Selection links.Selection
	// All allows a selection without conditions.
	All bool
	// IDs, unless it is nil, lists the only links that may be picked.
	IDs []store.LinkID
}

// filterExtras holds the members of a filter's JSON that are not conditions.
type filterExtras struct {
	All bool           `json:"all,omitempty"`
	IDs []store.LinkID `json:"ids,omitzero"`
}

// MarshalJSON implements json.Marshaler.
func (f Filter) MarshalJSON() ([]byte, error) {
	conditions, err := json.Marshal(f.Selection)
	if err != nil {
		return nil, err
	}
	extras, err := json.Marshal(filterExtras{All: f.All, IDs: f.IDs})
	if err != nil {
		return nil, err
	}
	members := map[string]json.RawMessage{}
	for _, object := range [][]byte{conditions, extras} {
		if err := json.Unmarshal(object, &members); err != nil {
			return nil, err
		}
	}
	return json.Marshal(members)
}

// UnmarshalJSON implements json.Unmarshaler. It refuses an unknown or empty condition.
func (f *Filter) UnmarshalJSON(data []byte) error {
	members, all, err := links.SplitFilterJSON(data)
	if err != nil {
		return err
	}
	*f = Filter{All: all}
	if ids, given := members["ids"]; given && (json.Unmarshal(ids, &f.IDs) != nil || f.IDs == nil) {
		return fault.New(fault.Invalid, "ids must be an array of the ids of links").In("ids")
	}
	delete(members, "ids")
	f.Selection, err = links.ParseSelectionJSON(members)
	return err
}

func (f *Filter) check() error {
	// An empty workspace or domain has a meaning, but is also what an unset variable gives.
	written := f.Selection
	written.Personal = false
	if written.Domain != nil && *written.Domain == "" {
		written.Domain = nil
	}
	if written.Empty() && f.IDs == nil && !f.All {
		return fault.New(fault.Invalid, `the filter has no condition with a value; to change every link that it picks, add "all":true`).In("filter")
	}
	if len(f.IDs) > MaxIDs {
		return fault.New(fault.TooLarge, "at most %d links can be named one by one", MaxIDs).In("ids")
	}
	return nil
}

// selectLinks returns the links that the filter picks now, among those that the caller may see.
func (s *Service) selectLinks(ctx context.Context, caller access.Caller, f Filter) (links.Selected, error) {
	selected, err := s.links.Select(ctx, caller, f.Selection)
	if err != nil {
		return selected, fmt.Errorf("selecting links: %w", err)
	}
	if f.IDs != nil {
		selected = selected.Among(f.IDs)
	}
	return selected, nil
}

// Count returns the number of links that a filter picks now.
func (s *Service) Count(ctx context.Context, caller access.Caller, f Filter) (uint64, error) {
	selected, err := s.selectLinks(ctx, caller, f)
	if err != nil {
		return 0, err
	}
	return selected.Count(ctx)
}
