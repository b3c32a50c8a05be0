package reports

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/internal/reports/conversions"
	"hop/store"
)

// Grouping is what a league table groups links by. It is also the name of the
// condition of a links.Selection that picks the links of one group.
type Grouping string

// The groupings.
const (
	ByTag       Grouping = "tag"
	ByCampaign  Grouping = "campaign"
	ByDomain    Grouping = "domain"
	ByOwner     Grouping = "owner"
	ByWorkspace Grouping = "workspace"
)

// Groupings returns every grouping.
func Groupings() []Grouping { return []Grouping{ByTag, ByCampaign, ByDomain, ByOwner, ByWorkspace} }

func (by Grouping) check() error {
	if slices.Contains(Groupings(), by) {
		return nil
	}
	return fault.New(fault.Invalid, "by must be tag, campaign, domain, owner or workspace, not %s", fault.Quote(string(by))).In("by")
}

// names returns the groups that a link is in.
func (by Grouping) names(l *store.Link) []string {
	var name string
	switch by {
	case ByTag:
		return slices.Compact(slices.Sorted(slices.Values(l.Tags)))
	case ByDomain:
		return []string{l.Domain}
	case ByWorkspace:
		return []string{string(l.Workspace)}
	case ByCampaign:
		name = l.Campaign()
	case ByOwner:
		name = string(l.Owner)
	}
	if name == "" {
		return nil
	}
	return []string{name}
}

// Group is a row of a league table.
type Group struct {
	Name        string              `json:"name" doc:"Empty for the default domain, and for the links that are in no workspace"`
	Clicks      uint64              `json:"clicks"`
	Links       int                 `json:"links" doc:"How many of its links have clicks in the range"`
	Conversions *analytics.Outcomes `json:"conversions,omitempty" doc:"Absent if none of the selected links has any"`
}

// Groups returns up to n groups of a selection's links, most clicked first, and none without
// clicks. A group has the clicks that Overview gives when its name is added to the selection.
func (s *Service) Groups(
	ctx context.Context, caller access.Caller, sel links.Selection, p analytics.Params, by Grouping, n int,
) ([]Group, error) {
	if err := by.check(); err != nil {
		return nil, err
	}
	if by == ByWorkspace {
		sel = sel.WithDeleted()
	}
	selected, err := s.links.Select(ctx, caller, sel)
	if err != nil {
		return nil, err
	}
	ids, err := selected.ClickedIDs(ctx, s.clicks.UnflushedLinks())
	if err != nil {
		return nil, err
	}
	clicked, err := s.clicks.TopLinks(ctx, ids, p, len(ids))
	if err != nil {
		return nil, err
	}
	groups, err := sumGroups(ctx, selected, clicked, by)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Or(cmp.Compare(b.Clicks, a.Clicks), strings.Compare(a.Name, b.Name)) })
	groups = groups[:min(len(groups), n)]
	sums, err := s.conversions.Sum(ctx, selected.Matcher(), p)
	if err == nil && sums.Any() {
		addOutcomes(groups, sums, by)
	}
	return groups, err
}

func addOutcomes(groups []Group, sums *conversions.Sums, by Grouping) {
	byName := map[string]*analytics.Outcomes{}
	for id, outcomes := range sums.ByLink {
		for _, name := range by.names(sums.Links.Link(id)) {
			byName[name] = cmp.Or(byName[name], new(analytics.Outcomes))
			byName[name].Add(outcomes)
		}
	}
	for i, g := range groups {
		groups[i].Conversions = byName[g.Name].Among(g.Clicks)
	}
}

// sumGroups reads the clicked links through the selection, so one that has just moved out of sight is left out.
func sumGroups(ctx context.Context, selected links.Selected, clicked []store.LinkClicks, by Grouping) ([]Group, error) {
	clicks := make(map[store.LinkID]uint64, len(clicked))
	for _, link := range clicked {
		clicks[link.Link] = link.Clicks
	}
	sums := map[string]Group{}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(clicks)), links.MaxPage) {
		page, err := selected.Among(ids).Page(ctx, store.Cursor{}, len(ids))
		if err != nil {
			return nil, err
		}
		for i := range page.Links {
			l := &page.Links[i]
			for _, name := range by.names(l) {
				sum := sums[name]
				sums[name] = Group{Name: name, Clicks: sum.Clicks + clicks[l.ID], Links: sum.Links + 1}
			}
		}
	}
	return slices.AppendSeq([]Group{}, maps.Values(sums)), nil
}
