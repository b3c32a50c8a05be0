package links

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"hop/internal/links/health"
	"hop/internal/platform/fault"
	"hop/store"
)

// Selection picks links: those that meet every condition that is set. The zero value
// picks all but the deleted ones. Service.Select applies it for a caller.
//
// As JSON it is an object of strings, with the names of Conditions.
type Selection struct {
	// Text is sought in codes, destinations, titles and tags. It may be a short URL.
	Text string
	// Words must each be in a code, destination, title or tag. Or else they are a short link in any form.
	Words string
	Tag   string
	// Status is a status, several joined by commas, or "all". Empty leaves out deleted links.
	Status       string
	Availability store.Availability
	Health       health.Status
	Owner        store.Owner
	Workspace    store.Workspace
	// Personal picks the caller's personal links, or those of Owner. It is ignored if Workspace is set.
	Personal bool
	// Domain is nil for all domains, and empty for the default one.
	Domain *string
	// Host is that of any destination.
	Host string
	// Campaign is the destination's utm_campaign.
	Campaign string
	// Meta is KEY:VALUE, for a top-level key of the metadata.
	Meta string

	CreatedBefore   time.Time
	CreatedAfter    time.Time
	ExpiresBefore   time.Time
	NotClickedSince time.Time
}

// ParseSelection reads the conditions among query parameters, and ignores other parameters.
//
// It refuses a condition that is blank or given twice. A script that sends host=$OLD
// with $OLD unset must not get every link.
func ParseSelection(given url.Values) (Selection, error) {
	for _, c := range conditions {
		switch values := given[c.Name]; {
		case len(values) > 1:
			return Selection{}, fault.New(fault.Invalid, "%s can be given only once", c.Name).In(c.Name)
		case len(values) == 1 && c.blank(values[0]):
			return Selection{}, blankError(c.Name)
		}
	}
	return ParseSearch(given)
}

// ParseSearch is ParseSelection for a list that is only shown. An empty condition,
// which a form sends for each unused field, counts as not given.
func ParseSearch(given url.Values) (Selection, error) {
	var sel Selection
	for _, c := range conditions {
		value := given.Get(c.Name)
		if !given.Has(c.Name) || value == "" && !c.mayBeEmpty {
			continue
		}
		if !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
			return Selection{}, fault.New(fault.Invalid, "the search is not text: it holds a NUL or invalid UTF-8").In(c.Name)
		}
		if err := c.set(&sel, value); err != nil {
			return Selection{}, fault.New(fault.Invalid, "%s %v", c.Name, err).In(c.Name)
		}
	}
	return sel, nil
}

func blankError(name string) error {
	return fault.New(fault.Invalid, "%s is empty, which would pick every link; give it a value or leave it out", name).In(name)
}

// Values returns the conditions that are set and not blank, as ParseSelection reads them.
func (sel Selection) Values() url.Values {
	values := sel.given()
	for _, c := range conditions {
		if c.blank(values.Get(c.Name)) {
			values.Del(c.Name)
		}
	}
	return values
}

func (sel Selection) given() url.Values {
	values := url.Values{}
	for _, c := range conditions {
		if value, set := c.get(&sel); set {
			values.Set(c.Name, value)
		}
	}
	return values
}

// Empty reports whether no condition narrows the selection. The status "all" does not.
func (sel Selection) Empty() bool {
	if sel.Status == allStatuses {
		sel.Status = ""
	}
	return len(sel.Values()) == 0
}

// Unfiltered reports whether the selection is Empty but for its workspace.
func (sel Selection) Unfiltered() bool {
	sel.Workspace, sel.Personal = "", false
	return sel.Empty()
}

// String describes the selection for people, as in `tag=spring words="annual report"`.
func (sel Selection) String() string {
	values := sel.Values()
	var parts []string
	for _, c := range conditions {
		if !values.Has(c.Name) {
			continue
		}
		value := values.Get(c.Name)
		if quoted := fault.Quote(value); value == "" || strings.Contains(value, " ") || quoted != `"`+value+`"` {
			value = quoted
		}
		parts = append(parts, c.Name+"="+value)
	}
	return strings.Join(parts, " ")
}

// MarshalJSON implements json.Marshaler.
func (sel Selection) MarshalJSON() ([]byte, error) {
	object := map[string]string{}
	for name, values := range sel.Values() {
		object[name] = values[0]
	}
	return json.Marshal(object)
}

// UnmarshalJSON implements json.Unmarshaler with ParseSelectionJSON.
func (sel *Selection) UnmarshalJSON(data []byte) error {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(data, &object); err != nil {
		return fault.New(fault.Invalid, `a filter must be an object such as {"tag":"spring"}`).In("filter")
	}
	parsed, err := ParseSelectionJSON(object)
	*sel = parsed
	return err
}

// ParseSelectionJSON is ParseSelection for the members of a JSON object. It also refuses a null and
// an unknown name, so a filter with members of its own, such as "all", must take those out first.
func ParseSelectionJSON(object map[string]json.RawMessage) (Selection, error) {
	given := url.Values{}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if !slices.Contains(ConditionNames(), name) {
			return Selection{}, fault.New(fault.Invalid, "%s is not a condition of a filter, which takes %s",
				fault.Quote(name), strings.Join(ConditionNames(), ", ")).In("filter")
		}
		var value *string
		if err := json.Unmarshal(object[name], &value); err != nil {
			return Selection{}, fault.New(fault.Invalid, "%s must be a string", name).In(name)
		}
		if value == nil {
			return Selection{}, blankError(name)
		}
		given.Set(name, *value)
	}
	return ParseSelection(given)
}

// SplitFilterJSON reads a filter that may have the member "all". It returns the other members, for ParseSelectionJSON.
func SplitFilterJSON(data []byte) (members map[string]json.RawMessage, all bool, err error) {
	if json.Unmarshal(data, &members) != nil {
		return nil, false, fault.New(fault.Invalid, `filter must be an object such as {"tag":"spring"}`).In("filter")
	}
	if text, given := members["all"]; given && json.Unmarshal(text, &all) != nil {
		return nil, false, fault.New(fault.Invalid, "all must be true or false").In("all")
	}
	delete(members, "all")
	return members, all, nil
}

// WithDeleted adds the deleted links to a selection that has no condition, or only a workspace.
// The clicks of an account or a workspace then do not fall when a link is deleted.
func (sel Selection) WithDeleted() Selection {
	conditions := sel.Values()
	conditions.Del("workspace")
	if len(conditions) == 0 {
		sel.Status = allStatuses
	}
	return sel
}
