package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
	"hop/web/dashboard/internal/chart"
)

const (
	pageSize      = 25
	sparklineDays = 30
	maxTagOptions = 500
)

type listPage struct {
	frame
	Create createForm
	// Created is the link that was just made, if any.
	Created *linkView
	Filter  *form
	// Tags has only those of this page. The script asks for the rest when they are wanted.
	Tags     []string
	Rows     []listRow
	Filtered bool
	Chips    []links.Condition
	// Mistake is set if a filter has a bad value, and Ignored if the address has a filter that does not exist.
	Mistake *fault.Error
	Ignored string
	// Matching is the query of the selection, if all its links can be selected at once.
	Matching string
	HasJobs  bool
	Pager    pager
	// MoveTo lists where links can be moved. It is empty if none on this page can.
	MoveTo    []option
	CanImport bool
}

type listRow struct {
	linkView
	Sparkline chart.Sparkline
}

// CanWrite reports whether the caller may change any link on the page.
func (p listPage) CanWrite() bool {
	return slices.ContainsFunc(p.Rows, func(row listRow) bool { return row.Writable })
}

// With returns the path of the list with these filters alone, given as names and values in turn.
func (p listPage) With(filters ...string) string {
	return address("/-/links", append(filters, shownField, p.Shown)...)
}

// On returns the path of another page with the list's filters.
func (p listPage) On(path string) string {
	return amended(path, fieldsNamed(p.Filter, append(links.ConditionNames(), shownField)...))
}

// HasDeleted reports whether any link on the page is deleted.
func (p listPage) HasDeleted() bool {
	return slices.ContainsFunc(p.Rows, func(row listRow) bool { return row.Status == store.StatusDeleted })
}

// HasUndeleted reports whether any link on the page is not deleted.
func (p listPage) HasUndeleted() bool {
	return slices.ContainsFunc(p.Rows, func(row listRow) bool { return row.Status != store.StatusDeleted })
}

// Without returns the path of the list's first page, with one filter removed.
func (p listPage) Without(filter string) string {
	return amended("/-/links", p.Filter.Values, filter, "", "created", "", "count", "", "page", "", "cursor", "", "earlier", "")
}

func (d *Dashboard) listPage(r *request) error {
	if !r.caller.CanSomewhere(access.ReadLinks) {
		return render(r, "welcome.html", r.frame("No workspace"))
	}
	return d.showList(r, r.form, newForm(nil))
}

func (d *Dashboard) showList(r *request, query, draft *form) (err error) {
	query.Set(shownField, r.shownParameter())
	page := listPage{
		frame: r.frame("Links"), Filter: query, Chips: filterChips(query.Values), Ignored: ignoredNote(query.Values),
		Filtered:  query.Uses(append(links.ConditionNames(), "cursor")...),
		CanImport: len(r.workspaceOptions(access.ImportLinks, "")) > 0,
	}
	page.Here = amended("/-/links", query.Values, "created", "", "count", "")
	err = d.findLinks(r, &page)
	if problem := filterProblem(err); problem != nil && page.Filtered {
		r.status = problem.Code.Status()
		page.Mistake = problem
	} else if err != nil {
		return err
	}
	page.Create, err = d.createForm(r, draft, r.shown)
	if err != nil {
		return err
	}
	page.Create.Focus = len(query.Values) == 1 // only the switcher's choice
	if l, err := r.linkByID(query.Get("created")); err == nil {
		page.Created = new(r.view(l))
	}
	if tag := query.Get("tag"); tag != "" {
		page.Tags = append(page.Tags, tag)
	}
	slices.Sort(page.Tags)
	page.Tags = slices.Compact(page.Tags)
	if r.caller.CanSomewhere(access.ChangeLinks) {
		jobs, _ := d.cfg.Bulk.List(r.Context(), r.caller, "", 1) // the list should not fail for want of one link
		page.HasJobs = len(jobs.Jobs) > 0
	}
	return render(r, "list.html", page)
}

// filterProblem returns the error if it is about a value that the user gave.
func filterProblem(err error) *fault.Error {
	if !fault.Is(err, fault.Invalid) {
		return nil
	}
	problem := *fault.From(err)
	for _, c := range links.Conditions() {
		if rest, ok := strings.CutPrefix(problem.Detail, c.Name+" "); ok {
			problem.Detail = "“" + c.Label + "” " + rest
		}
	}
	return &problem
}

// findLinks fills in the links that the page's filter picks, and what follows from them.
func (d *Dashboard) findLinks(r *request, page *listPage) error {
	query := page.Filter
	selection, err := r.listSelection(query.Values)
	if err != nil {
		return err
	}
	filter := links.Filter{Selection: selection, Sort: query.Get("sort"), Cursor: query.Get("cursor"), Limit: pageSize}
	found, err := d.cfg.Links.List(r.Context(), r.caller, filter)
	if err != nil {
		return fmt.Errorf("listing links: %w", err)
	}
	page.Pager = d.newPager(query.Values, found.Next)
	page.Pager.Total, err = d.total(r, filter, found, query.Has("count"))
	if err != nil {
		return fmt.Errorf("counting links: %w", err)
	}
	// A list that is not filtered, or not as its address says, offers no way to select every link.
	if !selection.Unfiltered() && page.Ignored == "" && (found.Next != "" || filter.Cursor != "") {
		page.Matching = selection.Values().Encode()
	}
	for _, l := range found.Links {
		var days []uint64
		if l.Clicks > 0 {
			days, err = d.cfg.Reports.Sparkline(r.Context(), &l, sparklineDays, r.now.Location())
			if err != nil {
				return fmt.Errorf("reading the recent clicks of %q: %w", l.Code, err)
			}
		}
		page.Rows = append(page.Rows, listRow{r.view(l), chart.NewSparkline(days)})
		page.Tags = append(page.Tags, l.Tags...)
	}
	if slices.ContainsFunc(found.Links, r.canMove) {
		page.MoveTo = r.moveOptions(string(showPersonal))
	}
	return nil
}

// tagOptions answers the script with the most used tags, as options of a select.
func (d *Dashboard) tagOptions(r *request) error {
	tags, err := d.cfg.Links.Tags(r.Context(), r.caller, r.shown.within())
	if err != nil {
		return fmt.Errorf("listing tags: %w", err)
	}
	slices.SortStableFunc(tags, func(a, b store.TagCount) int { return cmp.Compare(b.Links, a.Links) })
	return render(r, "tag-options", tags[:min(len(tags), maxTagOptions)])
}
