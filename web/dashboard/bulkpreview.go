package dashboard

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/links/bulk"
	"hop/internal/platform/fault"
	"hop/store"
)

const bulkPreviewPath = "/-/bulk/new"

// bulkPreviewPage asks what to do to some links, and shows what that would change.
type bulkPreviewPage struct {
	frame
	Form *form
	// Picked holds the fields that say which links are meant, and Chosen those that say what to do.
	Picked, Chosen url.Values
	Conditions     []string
	Matched        uint64
	Choices        []option
	MoveTo         []option
	// Back is the URL of the list that the links were picked in.
	Back string
	// Preview is nil until the form describes a change.
	Preview *jobView
}

// pickedLinks returns the links that a form names: by their ids, or in "matching" by the query of a selection.
// The query is in one field, so that a damaged address cannot lose a condition and pick more.
func (r *request) pickedLinks() (bulk.Filter, error) {
	if !r.form.Has("matching") {
		filter := bulk.Filter{Selection: links.Selection{Status: "all"}, IDs: make([]store.LinkID, len(r.form.Values["id"]))}
		for i, text := range r.form.Values["id"] {
			if filter.IDs[i].UnmarshalText([]byte(text)) != nil {
				return filter, fault.New(fault.NotFound, "there is no such link")
			}
		}
		if len(filter.IDs) == 0 {
			return filter, errNothingPicked()
		}
		return filter, nil
	}
	query, err := url.ParseQuery(r.form.Get("matching"))
	if err != nil || len(unknownParameters(query, nil)) > 0 {
		return bulk.Filter{}, fault.New(fault.Invalid, "the filter in this address is damaged; pick the links again in the list")
	}
	selection, err := links.ParseSelection(query)
	if err == nil && selection.Unfiltered() {
		err = errNothingPicked()
	}
	return bulk.Filter{Selection: selection}, err
}

func errNothingPicked() error {
	return fault.New(fault.Invalid, "no links are picked; tick some in the list, or filter it and select all that match")
}

func (d *Dashboard) bulkPreviewPage(r *request) error { return d.showBulkPreview(r, nil) }

// showBulkPreview shows the page, with the reason for which the change was not started, if there is one.
func (d *Dashboard) showBulkPreview(r *request, refusal error) error {
	filter, err := r.pickedLinks()
	if err != nil {
		return err
	}
	r.menuPath = "/-/links"
	page := bulkPreviewPage{
		frame: r.frame("Change links"), Form: r.form, MoveTo: r.moveOptions(string(showPersonal)),
		Picked: fieldsNamed(r.form, "id", "matching", shownField), Conditions: describeFilter(&filter),
		Chosen: fieldsNamed(r.form, "action", "from", "to", "tag", "expiresAt", "workspace"),
		Back:   d.base + r.listPathOf(filter.Selection, filter.IDs == nil),
	}
	page.Choices = r.offeredChoices(page.MoveTo != nil)
	if r.form.Get("action") != "" {
		preview, err := d.previewBulk(r, filter)
		if err == nil {
			page.Preview, page.Matched = r.viewJob(preview), preview.Matched
		}
		if err = fault.Join(err, refusal); err != nil {
			r.reject(err)
		}
	}
	if page.Preview == nil {
		page.Matched, err = d.cfg.Bulk.Count(r.Context(), r.caller, filter)
		if err != nil {
			return fmt.Errorf("counting the picked links: %w", err)
		}
	}
	if !r.form.Has("from") && filter.Selection.Host != "" {
		r.form.Set("from", "https://"+filter.Selection.Host+"/")
	}
	return render(r, "bulkpreview.html", page)
}

func (d *Dashboard) previewBulk(r *request, filter bulk.Filter) (bulk.Job, error) {
	_, action, err := r.bulkAction()
	if err != nil {
		return bulk.Job{}, err
	}
	return d.cfg.Bulk.Start(r.Context(), r.caller, bulk.Request{Filter: filter, Action: action, DryRun: true})
}

func (r *request) offeredChoices(canMove bool) (offered []option) {
	for _, c := range bulkChoices {
		if c.Name == "move" && !canMove || c.Name == purgeChoice && !r.caller.CanSomewhere(access.PurgeLinks) {
			continue
		}
		offered = append(offered, option{Value: c.Name, Label: c.Label})
	}
	return offered
}

// fieldsNamed returns the fields of a form that have these names and a value.
func fieldsNamed(f *form, names ...string) url.Values {
	fields := url.Values{}
	for name, values := range f.Values {
		if slices.Contains(names, name) && f.Get(name) != "" {
			fields[name] = values
		}
	}
	return fields
}

// listPathOf returns the path of the list, with a selection's conditions if filtered is set.
func (r *request) listPathOf(selection links.Selection, filtered bool) string {
	if !filtered {
		selection = links.Selection{}
	}
	return amended("/-/links", selection.Values(), "workspace", "", shownField, r.shownParameter())
}

// startBulk starts the change that the preview has shown. To erase links, their number must have been typed.
func (d *Dashboard) startBulk(r *request) error {
	filter, err := r.pickedLinks()
	if err != nil {
		return err
	}
	_, action, err := r.bulkAction()
	if err != nil {
		return d.showBulkPreview(r, err)
	}
	asked := bulk.Request{Filter: filter, Action: action}
	if action.Purge {
		typed, err := strconv.ParseUint(strings.NewReplacer(",", "", " ", "").Replace(r.form.Get("count")), 10, 63)
		if err != nil {
			return d.showBulkPreview(r, fault.New(fault.Invalid, "type the number of links, in digits").In("count"))
		}
		asked.Expect = &typed
	}
	job, err := d.cfg.Bulk.Start(r.Context(), r.caller, asked)
	if fault.Is(err, fault.PreconditionFailed) {
		err = fault.New(fault.Invalid, "that is not the number of links that match now, so nothing was erased").In("count")
	}
	if err != nil {
		return d.showBulkPreview(r, err)
	}
	return d.goToJob(r, job)
}
