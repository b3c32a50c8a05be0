package dashboard

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"hop/internal/links"
	"hop/internal/platform/fault"
)

// listParameters are those of the list's address that are not conditions.
var listParameters = []string{"sort", "cursor", "page", "earlier", "count", "created", shownField}

// unknownParameters returns the names in a query that are neither conditions nor among the known ones.
func unknownParameters(query url.Values, known []string) []string {
	known = append(links.ConditionNames(), known...)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(query)), func(name string) bool { return slices.Contains(known, name) })
}

// ignoredNote returns the warning for a list whose address has parameters that it does not know, or else "".
func ignoredNote(query url.Values) string {
	unknown := unknownParameters(query, listParameters)
	if len(unknown) == 0 {
		return ""
	}
	quoted := unknown[:min(len(unknown), 5)]
	for i := range quoted {
		quoted[i] = fault.Quote(quoted[i])
	}
	return "The list is not filtered by " + strings.Join(quoted, " or ") + " in the address, because there is no such filter."
}

// listSelection returns the links that the list's address and the switcher pick.
func (r *request) listSelection(query url.Values) (links.Selection, error) {
	given := maps.Clone(query)
	// An unused field of the form is empty. For these two conditions, that would have a meaning.
	maps.DeleteFunc(given, func(name string, _ []string) bool { return query.Get(name) == "" })
	selection, err := links.ParseSearch(given)
	if selection.Workspace == "" {
		selection.Workspace, selection.Personal = r.shown.workspace(), r.shown == showPersonal
	}
	return selection, err
}

// filterChips returns the conditions that only an address can set, which the list shows with a button to remove each.
func filterChips(query url.Values) (chips []links.Condition) {
	for _, c := range links.Conditions() {
		if slices.Contains([]string{"q", "owner", "domain", "workspace"}, c.Name) && query.Get(c.Name) != "" {
			chips = append(chips, c)
		}
	}
	return chips
}
