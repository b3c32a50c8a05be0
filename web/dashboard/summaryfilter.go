package dashboard

import (
	"net/url"
	"slices"
	"strings"

	"hop/internal/links"
	"hop/internal/platform/fault"
)

// summaryPrefix starts the names of the fields that pick the links of a channel's weekly summary.
const summaryPrefix = "summaryFilter."

// emptySuffix ends the name of a checkbox that keeps a condition whose empty value has a meaning.
const emptySuffix = ".empty"

// summaryFields are the parts of a channel's form that pick the links of its weekly summary.
type summaryFields struct {
	Texts, Ticks []option
	// Used is set if any of them has a value or an error.
	Used bool
}

// summaryFieldsOf offers the usual conditions, and any other that the form has a value for.
func summaryFieldsOf(f *form) (fields summaryFields) {
	for _, c := range links.Conditions() {
		name := summaryPrefix + c.Name
		if f.Has(name + emptySuffix) {
			fields.Ticks = append(fields.Ticks, option{name + emptySuffix, conditionLabel(c, "")})
		}
		if f.Uses(name) || slices.Contains([]string{"tag", "campaign", "domain", "host"}, c.Name) {
			fields.Texts = append(fields.Texts, option{name, c.Label})
		}
		fields.Used = fields.Used || f.Uses(name, name+emptySuffix)
	}
	return fields
}

// conditionLabel describes a condition of a selection.
func conditionLabel(c links.Condition, value string) string {
	switch {
	case value == "" && c.Name == "workspace":
		return "Personal links"
	case value == "":
		return "Default domain"
	case len(c.Choices) > 0:
		value = strings.NewReplacer("_", " ", ",", ", ").Replace(value)
	}
	return c.Label + ": " + value
}

func fillSummaryFields(f *form, sel links.Selection) {
	for name, values := range sel.Values() {
		if values[0] == "" {
			f.Set(summaryPrefix+name+emptySuffix, "on")
		} else {
			f.Set(summaryPrefix+name, values[0])
		}
	}
}

func readSummaryFields(f *form) (links.Selection, error) {
	given := url.Values{}
	for _, name := range links.ConditionNames() {
		value := strings.TrimSpace(f.Get(summaryPrefix + name))
		if value != "" || f.Has(summaryPrefix+name+emptySuffix) {
			given.Set(name, value)
		}
	}
	sel, err := links.ParseSearch(given)
	if err != nil {
		problem := fault.From(err)
		return sel, fault.New(problem.Code, "%s%s", summaryPrefix, problem.Detail).In(summaryPrefix + problem.Field)
	}
	return sel, nil
}
