package store

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
)

// Workspace is the name of a workspace. A link without one is a personal link of its owner.
type Workspace string

// MarshalJSON writes the name, or null for no workspace.
func (w Workspace) MarshalJSON() ([]byte, error) {
	if w == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(w))
}

// Scope is a set of links by whom they belong to. The zero value holds no link.
type Scope struct {
	// Owner, unless empty, brings in that owner's personal links.
	Owner Owner
	// Workspaces brings in all their links, whoever made them. Each is named once.
	Workspaces []Workspace
}

// Holds reports whether a link is in the scope. A nil scope holds every link.
func (s *Scope) Holds(l *Link) bool {
	switch {
	case s == nil:
		return true
	case l.Workspace != "":
		return slices.Contains(s.Workspaces, l.Workspace)
	}
	return s.Owner != "" && l.Owner == s.Owner
}

// WorkspaceTagger is a Store that knows of workspaces. It also keeps
// Link.Workspace and heeds Query.Scope, as storetest.RunWorkspaces checks.
type WorkspaceTagger interface {
	// WorkspaceTags returns the tags of the links in some workspaces, in any
	// order and perhaps once for each workspace. Deleted links are left out.
	WorkspaceTags(ctx context.Context, workspaces []Workspace) ([]TagCount, error)
}

// TagsIn returns the tags of the links in a scope, in byte order. Deleted links are left out.
func TagsIn(ctx context.Context, s Store, scope *Scope) (tags []TagCount, err error) {
	if scope == nil {
		return s.Tags(ctx, "")
	}
	if scope.Owner != "" {
		tags, err = s.Tags(ctx, scope.Owner)
	}
	if err != nil || len(scope.Workspaces) == 0 {
		return tags, err
	}
	tagger, ok := As[WorkspaceTagger](s)
	if !ok {
		return nil, errors.New("this store has no workspaces")
	}
	shared, err := tagger.WorkspaceTags(ctx, scope.Workspaces)
	if err != nil {
		return nil, err
	}
	counts := map[string]uint64{}
	for _, count := range slices.Concat(tags, shared) {
		counts[count.Tag] += count.Links
	}
	tags = tags[:0]
	for _, tag := range slices.Sorted(maps.Keys(counts)) {
		tags = append(tags, TagCount{Tag: tag, Links: counts[tag]})
	}
	return tags, nil
}
