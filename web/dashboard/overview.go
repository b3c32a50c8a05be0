package dashboard

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/reports"
)

const (
	topLinks  = 10
	topGroups = 50
	// groupField names the parameter that replaces the top links by a league table.
	groupField = "by"
)

type overviewPage struct {
	frame
	Stats stats
	// List is the address of the list of the selected links. It is empty if the query has no condition.
	List string
}

// overviewSelection reads the conditions in the query. The switcher picks the workspace unless they name one.
func (d *Dashboard) overviewSelection(r *request) (links.Selection, error) {
	sel, err := links.ParseSearch(r.form.Values)
	if problem := filterProblem(err); problem != nil {
		return sel, problem
	}
	if !r.form.Has("workspace") {
		within := r.shown.within()
		sel.Workspace, sel.Personal = within.Workspace, within.Personal
	} else if _, known := r.findWorkspace(sel.Workspace); known || sel.Personal {
		r.bringIntoView(sel.Workspace)
	}
	return sel, d.cfg.Reports.Check(r.Context(), r.caller, sel)
}

// overviewParams reads the period and the filters.
func (d *Dashboard) overviewParams(r *request, sel links.Selection) (analytics.Params, error) {
	return r.statsParams(func() (time.Time, error) { return d.cfg.Reports.FirstVisit(r.Context(), r.caller, sel) })
}

func (d *Dashboard) overviewPage(r *request) error {
	sel, err := d.overviewSelection(r)
	if err != nil {
		return err
	}
	p, err := d.overviewParams(r, sel)
	if err != nil {
		return err
	}
	// One link more than is shown tells whether there are others.
	report, top, reportErr := d.cfg.Reports.OverviewWithTop(r.Context(), r.caller, sel, p, topLinks+1)
	page := overviewPage{frame: r.frame("Analytics"), Stats: r.stats(p, report, reportErr)}
	page.Stats.Share = r.shareSelectionURL(sel)
	page.addConditions(r)
	page.Stats.ConversionList = r.conversionsURL(p, "")
	if reportErr != nil {
		return render(r, "overview.html", page)
	}
	ranking := r.topLinksCard(top[:min(len(top), topLinks)], report.Clicks)
	if by := reports.Grouping(r.form.Get(groupField)); r.mayGroupBy(by) {
		groups, err := d.cfg.Reports.Groups(r.Context(), r.caller, sel, p, by, topGroups)
		if err != nil {
			return err
		}
		ranking = r.groupsCard(by, groups, report.Clicks)
	}
	ranking.ID, ranking.Tabs = "ranking", r.rankingTabs(top)
	page.Stats.Breakdowns = slices.Insert(page.Stats.Breakdowns, 0, ranking)
	return render(r, "overview.html", page)
}

// addConditions shows the conditions of the query before the filters.
func (page *overviewPage) addConditions(r *request) {
	here := r.statsAddress()
	list := url.Values{shownField: {page.Shown}}
	var chips []choice
	for _, c := range links.Conditions() {
		if !here.query.Has(c.Name) {
			continue
		}
		value := here.query.Get(c.Name)
		chips = append(chips, choice{Label: conditionLabel(c, value), URL: here.without(c.Name).String()})
		// The list takes an empty value for an unused field.
		switch {
		case value != "":
			list.Set(c.Name, value)
		case c.Name == "domain":
			list.Set(c.Name, r.d.cfg.Domains.Base.Host)
		default:
			list.Set(shownField, string(showPersonal))
		}
	}
	if len(chips) == 0 {
		return
	}
	page.List = amended(r.d.base+"/-/links", list)
	page.Stats.Filters = append(chips, page.Stats.Filters...)
}

func (r *request) topLinksCard(top []reports.TopLink, total uint64) breakdown {
	here := r.statsAddress()
	bars := make([]bar, len(top))
	for i, t := range top {
		bars[i] = bar{
			Label: t.Link.Domain + "/" + t.Link.Code, Note: t.Link.Title, Clicks: t.Clicks, Outcome: outcomeNote(t.Conversions),
			URL: here.ofLink(r.d.base + linkPath(t.Link.ID)).String(),
		}
	}
	return newBreakdown("Top links", bars, total)
}

func (r *request) groupsCard(by reports.Grouping, groups []reports.Group, total uint64) breakdown {
	here := r.statsAddress().without(groupField)
	bars := make([]bar, len(groups))
	for i, g := range groups {
		bars[i] = bar{Label: g.Name, Note: count(uint64(g.Links), "link"), Clicks: g.Clicks, URL: here.with(string(by), g.Name).String()}
		bars[i].Outcome = outcomeNote(g.Conversions)
		switch {
		case by == reports.ByDomain:
			bars[i].Label = cmp.Or(g.Name, r.d.cfg.Domains.Base.Host)
		case by == reports.ByWorkspace && g.Name == "":
			bars[i].Label = "In no workspace"
			if r.caller.CanOnAll(access.ReadLinks) {
				bars[i].URL = "" // the row has everyone's personal links, which no condition picks
			}
		}
	}
	return newBreakdown("Top "+string(by)+"s", bars, total)
}

// mayGroupBy is false for owners if pages do not name other people to the caller.
func (r *request) mayGroupBy(by reports.Grouping) bool {
	return slices.Contains(reports.Groupings(), by) && (by != reports.ByOwner || r.caller.Can(access.FindAccounts))
}

// rankingTabs offers the league tables that would tell something. Someone with a few plain links gets none.
func (r *request) rankingTabs(top []reports.TopLink) []choice {
	here, current := r.statsAddress(), reports.Grouping(r.form.Get(groupField))
	var tabs []choice
	for _, by := range reports.Groupings() {
		tells := slices.ContainsFunc(top, func(t reports.TopLink) bool { return setsApart(by, &t.Link, &top[0].Link) })
		mayTell := len(top) > topLinks && (by != reports.ByWorkspace || len(r.workspaces) > 0)
		if r.mayGroupBy(by) && (by == current || tells || mayTell) {
			tabs = append(tabs, choice{capital(string(by)) + "s", here.with(groupField, string(by)).String() + "#ranking", by == current})
		}
	}
	if len(tabs) == 0 {
		return nil
	}
	return slices.Insert(tabs, 0, choice{"Links", here.without(groupField).String() + "#ranking", !r.mayGroupBy(current)})
}

// setsApart reports whether a link has a tag or a campaign, or is in another group than the first link.
func setsApart(by reports.Grouping, l, first *links.Link) bool {
	switch by {
	case reports.ByTag:
		return len(l.Tags) > 0
	case reports.ByCampaign:
		return strings.Contains(l.URL, "utm_campaign=")
	case reports.ByDomain:
		return l.Domain != first.Domain
	case reports.ByOwner:
		return l.Owner != first.Owner
	case reports.ByWorkspace:
		return l.Workspace != first.Workspace
	}
	return false
}
