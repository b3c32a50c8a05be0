package dashboard

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// rowSet is a part of a form that repeats. Its fields have names such as
// rules[2].url, and a row has them without that prefix.
type rowSet string

const (
	ruleRows    rowSet = "rules"
	variantRows rowSet = "variants"
)

func (s rowSet) prefix(i int) string { return string(s) + "[" + strconv.Itoa(i) + "]." }

// get returns the rows in order, with any gaps closed.
func (s rowSet) get(form url.Values) []url.Values {
	byIndex := map[int]url.Values{}
	for key, values := range form {
		rest, inSet := strings.CutPrefix(key, string(s)+"[")
		digits, name, _ := strings.Cut(rest, "].")
		index, err := strconv.Atoi(digits)
		if !inSet || err != nil {
			continue
		}
		if byIndex[index] == nil {
			byIndex[index] = url.Values{}
		}
		byIndex[index][name] = values
	}
	var rows []url.Values
	for _, index := range slices.Sorted(maps.Keys(byIndex)) {
		rows = append(rows, byIndex[index])
	}
	return rows
}

func (s rowSet) put(form url.Values, i int, row url.Values) {
	for name, values := range row {
		form[s.prefix(i)+name] = values
	}
}

// set replaces all the rows.
func (s rowSet) set(form url.Values, rows []url.Values) {
	maps.DeleteFunc(form, func(key string, _ []string) bool { return strings.HasPrefix(key, string(s)+"[") })
	for i, row := range rows {
		s.put(form, i, row)
	}
}

// prefixes returns each row's prefix, for a template to range over.
func (s rowSet) prefixes(form url.Values) []string {
	prefixes := make([]string, len(s.get(form)))
	for i := range prefixes {
		prefixes[i] = s.prefix(i)
	}
	return prefixes
}

// rearrange does what a button such as "remove 2" asks, and returns the prefix
// of the row that should have the focus, if any.
func (s rowSet) rearrange(form url.Values, command string, blank url.Values) (focus string) {
	rows := s.get(form)
	verb, digits, _ := strings.Cut(command, " ")
	i, _ := strconv.Atoi(digits) // "add" has no number
	switch {
	case verb == "add":
		i = len(rows)
		rows = append(rows, blank)
	case verb == "remove" && i >= 0 && i < len(rows):
		rows = slices.Delete(rows, i, i+1)
		i = min(i, len(rows)-1)
	case verb == "up" && i > 0 && i < len(rows):
		rows[i-1], rows[i] = rows[i], rows[i-1]
		i--
	}
	s.set(form, rows)
	return s.prefix(i)
}
