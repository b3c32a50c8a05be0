package sso

import (
	"encoding/json"
	"slices"
	"strings"
)

// claims are those of an ID token or of the user info.
type claims map[string]json.RawMessage

// text returns "" unless the claim is a string.
func (c claims) text(name string) (s string) {
	_ = json.Unmarshal(c[name], &s)
	return s
}

// object returns nil unless the claim is an object.
func (c claims) object(name string) (inner claims) {
	_ = json.Unmarshal(c[name], &inner)
	return inner
}

// isTrue reads a flag, which some providers send as a string.
func (c claims) isTrue(name string) bool {
	return slices.Contains([]string{`true`, `"true"`, `"1"`}, string(c[name]))
}

// find returns the claim at a path such as realm_access.roles, or nil.
// A name may itself contain dots, as https://example.com/groups does.
func (c claims) find(path string) json.RawMessage {
	if value, ok := c[path]; ok {
		return value
	}
	for i, r := range path {
		if r != '.' || c[path[:i]] == nil {
			continue
		}
		if value := c.object(path[:i]).find(path[i+1:]); value != nil {
			return value
		}
	}
	return nil
}

// groups returns the names at a path, or nil if it holds neither a name nor a list of names.
//
// Keycloak sends a group as its path, such as /staff/ops. That is returned both with and without its first slash.
// It is not returned as ops alone, since another group may have a subgroup of that name.
func (c claims) groups(path string) []string {
	value := c.find(path)
	var names []string
	var only string
	if json.Unmarshal(value, &only) == nil && only != "" {
		names = []string{only}
	} else if json.Unmarshal(value, &names) != nil {
		return nil
	}
	for _, name := range names {
		if bare, isPath := strings.CutPrefix(name, "/"); isPath && bare != "" {
			names = append(names, bare)
		}
	}
	return names
}

// withholds reports whether the provider left out a claim because it is too long.
// Entra ID does so for a person in more than 200 groups, and calls it an overage.
func (c claims) withholds(name string) bool {
	return c.object("_claim_names")[name] != nil || name == "groups" && c.isTrue("hasgroups")
}
