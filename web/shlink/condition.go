package shlink

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hop/analytics"
	"hop/store"
)

type conditionType string

// The types of condition that hop can test. The last is hop's own, and is shown but cannot be added.
const (
	onDevice        conditionType = "device"
	onLanguage      conditionType = "language"
	onCountry       conditionType = "geolocation-country-code"
	onParameter     conditionType = "query-param"
	onBareParameter conditionType = "valueless-query-param"
	afterDate       conditionType = "after-date"
	beforeDate      conditionType = "before-date"
	onReferrer      conditionType = "referrer"
)

// condition is one test of a visit.
type condition struct {
	Type  conditionType `json:"type"`
	Key   nullable      `json:"matchKey"`
	Value nullable      `json:"matchValue"`
}

// nullable is a string that is written as null when it is empty.
type nullable string

func (n nullable) MarshalJSON() ([]byte, error) { return json.Marshal(nullIfEmpty(string(n))) }

// phoneOrTablet is what Shlink means by the device "mobile".
var phoneOrTablet = []string{string(analytics.Mobile), string(analytics.Tablet)}

func isPhoneOrTablet(devices []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(devices)), phoneOrTablet)
}

func presentConditions(c store.Condition) []condition {
	var all []condition
	add := func(kind conditionType, values string) {
		if values != "" {
			all = append(all, condition{Type: kind, Value: nullable(values)})
		}
	}
	if isPhoneOrTablet(c.Devices) {
		c.Devices = []string{string(analytics.Mobile)}
	}
	add(onDevice, strings.Join(c.Devices, ", "))
	add(onDevice, strings.ToLower(strings.Join(c.Systems, ", ")))
	add(onCountry, strings.Join(c.Countries, ", "))
	add(onLanguage, strings.Join(c.Languages, ", "))
	add(onReferrer, strings.Join(c.Referrers, ", "))
	for _, name := range slices.Sorted(maps.Keys(c.Query)) {
		kind := onParameter
		if c.Query[name] == "" {
			kind = onBareParameter
		}
		all = append(all, condition{Type: kind, Key: nullable(name), Value: nullable(c.Query[name])})
	}
	if c.After != nil {
		add(afterDate, c.After.Format(dateLayout))
	}
	if c.Before != nil {
		add(beforeDate, c.Before.Format(dateLayout))
	}
	return all
}

// parseConditions leaves it to the rules for links to check each value.
func parseConditions(sent []condition) (store.Condition, error) {
	var c store.Condition
	for _, one := range sent {
		value := string(one.Value)
		var repeated bool
		setList := func(list *[]string, values ...string) {
			repeated = *list != nil
			*list = values
		}
		switch one.Type {
		case onDevice:
			switch device := analytics.Device(strings.ToLower(value)); device {
			case analytics.Mobile:
				setList(&c.Devices, phoneOrTablet...)
			case analytics.Desktop, analytics.Tablet:
				setList(&c.Devices, value)
			default:
				setList(&c.Systems, value)
			}
		case onCountry:
			setList(&c.Countries, value)
		case onLanguage:
			setList(&c.Languages, strings.ReplaceAll(value, "_", "-"))
		case onParameter, onBareParameter:
			if c.Query == nil {
				c.Query = map[string]string{}
			}
			if one.Type == onBareParameter {
				value = ""
			}
			_, repeated = c.Query[string(one.Key)]
			c.Query[string(one.Key)] = value
		case afterDate, beforeDate:
			at, err := time.Parse(time.RFC3339, value)
			if err != nil {
				return c, fmt.Errorf("%s must be a time such as 2027-01-31T09:00:00+01:00, not %.40q", one.Type, value)
			}
			bound := &c.After
			if one.Type == beforeDate {
				bound = &c.Before
			}
			repeated = *bound != nil
			*bound = &at
		default:
			return c, fmt.Errorf("hop cannot add a condition of the type %.40q here", one.Type)
		}
		if repeated {
			return c, fmt.Errorf("hop takes one %s condition in a rule; add a rule for each", one.Type)
		}
	}
	return c, nil
}
