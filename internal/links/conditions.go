package links

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"hop/internal/links/destination"
	"hop/internal/links/health"
	"hop/internal/platform/fault"
	"hop/store"
)

// Condition describes one condition of a Selection, for the API's document, the commands' flags and forms.
type Condition struct {
	// Name is that of the query parameter and of the member of a JSON filter.
	Name string
	// Flag is the name on the command line.
	Flag string
	// Label is the name in the dashboard.
	Label string
	// Placeholder stands for the value in a command's help, as in "--tag TAG".
	Placeholder string
	// About completes "Only links ...".
	About string
	// Choices lists the values, if there are only a few.
	Choices []string

	conditionField
}

// conditionField ties a condition to its field of Selection.
type conditionField struct {
	// mayBeEmpty is set if the empty value has a meaning of its own.
	mayBeEmpty bool
	get        func(*Selection) (value string, set bool)
	// set's error continues a sentence that starts with the condition's name.
	set func(*Selection, string) error
}

// Conditions returns every condition of a Selection. The caller must not change the result.
func Conditions() []Condition { return conditions }

// ConditionNames returns the Name of every condition.
func ConditionNames() []string {
	names := make([]string, len(conditions))
	for i := range conditions {
		names[i] = conditions[i].Name
	}
	return names
}

var conditions = []Condition{{
	Name: "q", Flag: "search", Label: "Text", Placeholder: "TEXT",
	About:          "with this text in a code, destination, title or tag",
	conditionField: textField(func(s *Selection) *string { return &s.Text }, nil),
}, {
	Name: "words", Flag: "words", Label: "Search", Placeholder: "WORDS",
	About:          "that hold each of these words somewhere, or that this pasted short link names",
	conditionField: textField(func(s *Selection) *string { return &s.Words }, checkWords),
}, {
	Name: "tag", Flag: "tag", Label: "Tag", Placeholder: "TAG",
	About:          "with this tag",
	conditionField: textField(func(s *Selection) *string { return &s.Tag }, nil),
}, {
	Name: "status", Flag: "status", Label: "Status", Placeholder: "STATUS",
	About:          "with this status: active, disabled, quarantined, deleted or all (by default all but deleted)",
	Choices:        []string{"active", "disabled", "quarantined", "deleted", allStatuses},
	conditionField: textField(func(s *Selection) *string { return &s.Status }, checkWith(parseStatuses)),
}, {
	Name: "availability", Flag: "availability", Label: "Availability", Placeholder: "AVAILABILITY",
	About:          "that visitors now find " + orList(store.Availabilities()),
	Choices:        texts(store.Availabilities()),
	conditionField: textField(func(s *Selection) *store.Availability { return &s.Availability }, checkAmong(store.Availabilities())),
}, {
	Name: "health", Flag: "health", Label: "Health", Placeholder: "HEALTH",
	About:          "whose destination was checked and found " + orList(health.Statuses()),
	Choices:        texts(health.Statuses()),
	conditionField: textField(func(s *Selection) *health.Status { return &s.Health }, checkAmong(health.Statuses())),
}, {
	Name: "owner", Flag: "owner", Label: "Owner", Placeholder: "NAME",
	About:          "of this user or service account",
	conditionField: textField(func(s *Selection) *store.Owner { return &s.Owner }, nil),
}, {
	Name: "workspace", Flag: "workspace", Label: "Workspace", Placeholder: "NAME",
	About: "in this workspace; empty for personal links",
	conditionField: conditionField{
		mayBeEmpty: true,
		get:        func(s *Selection) (string, bool) { return string(s.Workspace), s.Workspace != "" || s.Personal },
		set: func(s *Selection, name string) error {
			s.Workspace, s.Personal = store.Workspace(name), name == ""
			return nil
		},
	},
}, {
	Name: "domain", Flag: "domain", Label: "Domain", Placeholder: "HOST",
	About: "on this short domain; empty for the default one",
	conditionField: conditionField{
		mayBeEmpty: true,
		get: func(s *Selection) (string, bool) {
			if s.Domain == nil {
				return "", false
			}
			return *s.Domain, true
		},
		set: func(s *Selection, host string) error {
			s.Domain = &host
			return nil
		},
	},
}, {
	Name: "host", Flag: "host", Label: "Destination host", Placeholder: "HOST",
	About:          "with any destination on exactly this host, such as www.example.com",
	conditionField: textField(func(s *Selection) *string { return &s.Host }, checkWith(parseHost)),
}, {
	Name: "campaign", Flag: "campaign", Label: "Campaign", Placeholder: "NAME",
	About:          "whose destination has this utm_campaign",
	conditionField: textField(func(s *Selection) *string { return &s.Campaign }, nil),
}, {
	Name: "meta", Flag: "meta", Label: "Metadata", Placeholder: "KEY:VALUE",
	About:          "whose metadata has this KEY:VALUE at its top level",
	conditionField: textField(func(s *Selection) *string { return &s.Meta }, checkMeta),
}, {
	Name: "createdBefore", Flag: "created-before", Label: "Created before", Placeholder: "TIME",
	About:          "created before this date (in UTC) or time",
	conditionField: timeField(func(s *Selection) *time.Time { return &s.CreatedBefore }),
}, {
	Name: "createdAfter", Flag: "created-after", Label: "Created since", Placeholder: "TIME",
	About:          "created on or after this date (in UTC) or time",
	conditionField: timeField(func(s *Selection) *time.Time { return &s.CreatedAfter }),
}, {
	Name: "expiresBefore", Flag: "expires-before", Label: "Expires before", Placeholder: "TIME",
	About:          "with an expiry before this date (in UTC) or time",
	conditionField: timeField(func(s *Selection) *time.Time { return &s.ExpiresBefore }),
}, {
	Name: "notClickedSince", Flag: "not-clicked-since", Label: "Not clicked since", Placeholder: "TIME",
	About:          "that nobody has clicked since this date (in UTC) or time",
	conditionField: timeField(func(s *Selection) *time.Time { return &s.NotClickedSince }),
}}

// blank reports whether a value says nothing, so that it would narrow no selection.
func (c *Condition) blank(value string) bool {
	if value == "" {
		return !c.mayBeEmpty
	}
	if c.Name == "status" {
		value = strings.ReplaceAll(value, ",", "")
	}
	return strings.TrimSpace(value) == ""
}

// textField is for a condition that is kept as it was written. check may be nil.
func textField[T ~string](field func(*Selection) *T, check func(string) error) conditionField {
	return conditionField{
		get: func(s *Selection) (string, bool) { return string(*field(s)), *field(s) != "" },
		set: func(s *Selection, value string) error {
			*field(s) = T(value)
			if check == nil {
				return nil
			}
			return check(value)
		},
	}
}

func timeField(field func(*Selection) *time.Time) conditionField {
	return conditionField{
		get: func(s *Selection) (string, bool) {
			t := field(s).UTC()
			return strings.TrimSuffix(t.Format(time.RFC3339Nano), "T00:00:00Z"), !t.IsZero()
		},
		set: func(s *Selection, value string) (err error) {
			*field(s), err = parseTime(value)
			return err
		},
	}
}

func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		// In a query, the plus of an offset arrives as a space unless it was escaped.
		t, err := time.Parse(layout, strings.Replace(strings.TrimSpace(text), " ", "+", 1))
		if err == nil && t.Unix() > 0 && t.UTC().Year() <= 9999 {
			return t.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("must be a date after 1970-01-01 such as 2027-01-31, or a time such as 2027-01-31T18:00:00Z, not %s",
		fault.Quote(text))
}

// maxWords bounds the work of one search.
const maxWords = 32

func checkWords(words string) error {
	if n := len(strings.Fields(words)); n > maxWords {
		return fmt.Errorf("can hold up to %d words, not %d", maxWords, n)
	}
	return nil
}

func checkMeta(text string) error {
	if key, _, ok := strings.Cut(text, ":"); !ok || key == "" {
		return fmt.Errorf("must be KEY:VALUE, such as order:1042, not %s", fault.Quote(text))
	}
	return nil
}

// parseHost returns a host as destinations have it: in lower case and in ASCII.
func parseHost(text string) (string, error) {
	name := strings.TrimSpace(text)
	hasPort := strings.Contains(name[strings.LastIndexByte(name, ']')+1:], ":")
	host := destination.Host("https://" + name + "/")
	if host == "" || hasPort || strings.ContainsAny(name, `/\?#@*`) || strings.ContainsFunc(name, unicode.IsSpace) {
		return "", fmt.Errorf("must be a host name such as www.example.com, with no scheme, port or path, not %s", fault.Quote(text))
	}
	return host, nil
}

// allStatuses is the value of Selection.Status that includes deleted links.
const allStatuses = "all"

func parseStatuses(text string) ([]store.Status, error) {
	if text == allStatuses {
		text = "active,disabled,quarantined,deleted"
	}
	var statuses []store.Status
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		switch status := store.Status(name); status {
		case store.StatusActive, store.StatusDisabled, store.StatusQuarantined, store.StatusDeleted:
			statuses = append(statuses, status)
		default:
			return nil, fmt.Errorf("must be active, disabled, quarantined, deleted or all, not %s", fault.Quote(name))
		}
	}
	return statuses, nil
}

// checkWith makes a check of a function that parses.
func checkWith[T any](parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		_, err := parse(text)
		return err
	}
}

func checkAmong[T ~string](choices []T) func(string) error {
	return func(text string) error {
		if !slices.Contains(choices, T(text)) {
			return fmt.Errorf("must be %s, not %s", orList(choices), fault.Quote(text))
		}
		return nil
	}
}

// orList writes two or more choices as "a, b or c".
func orList[T ~string](choices []T) string {
	last := len(choices) - 1
	return strings.Join(texts(choices[:last]), ", ") + " or " + string(choices[last])
}

func texts[T ~string](values []T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = string(value)
	}
	return all
}
