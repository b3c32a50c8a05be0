package dashboard

import (
	"cmp"
	"net/url"
	"slices"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/reports/shares"
)

// The pages with which shared reports are made and revoked. sharedreport.go has the page that readers get.

type sharesPage struct {
	frame
	Shares []shareRow
	// Created is the share that was just made, if any.
	Created *shares.Share
}

type shareRow struct {
	shares.Share
	Conditions []string
}

func (d *Dashboard) sharesPage(r *request) error {
	all, err := d.cfg.Shares.List(r.Context(), r.caller)
	if err != nil {
		return err
	}
	var created *shares.Share
	if at := slices.IndexFunc(all, func(s shares.Share) bool { return s.ID == r.form.Get("created") }); at >= 0 {
		created = &all[at]
		r.bringIntoView(created.Workspace)
	}
	r.menuPath = "/-/analytics"
	page := sharesPage{frame: r.frame("Shared reports"), Created: created}
	for _, share := range all {
		if !r.shown.includes(share.Workspace) {
			continue
		}
		row := shareRow{Share: share}
		if share.Filter != nil {
			row.Conditions = conditionLabels(share.Filter.Selection)
		}
		page.Shares = append(page.Shares, row)
	}
	return render(r, "shares.html", page)
}

// The form for a new share has one of these two hidden fields: a link's id, or a selection as a query.
const (
	sharedLinkField      = "link"
	sharedSelectionField = "selection"
)

type newSharePage struct {
	frame
	Form *form
	// Link is nil for the share of a selection.
	Link       *linkView
	Conditions []string
	// Wide is set if the selection has no workspace, although the caller can share the links of some.
	Wide bool
}

// newSharePage takes a link's id, or the query of the Analytics page.
func (d *Dashboard) newSharePage(r *request) error {
	if r.form.Has(sharedLinkField) {
		return d.showNewShare(r, formOf(sharedLinkField, r.form.Get(sharedLinkField)))
	}
	selection, err := d.overviewSelection(r)
	if err != nil {
		return err
	}
	return d.showNewShare(r, formOf(sharedSelectionField, selection.Values().Encode()))
}

func (d *Dashboard) showNewShare(r *request, f *form) error {
	link, selection, err := d.shareSubject(r, f)
	if err != nil {
		return err
	}
	r.menuPath = "/-/analytics"
	page := newSharePage{frame: r.frame("Share a report"), Form: f, Conditions: conditionLabels(selection)}
	if link != nil {
		page.Link = new(r.view(*link))
	} else {
		editable := r.workspaceOptionsIn(showAll, access.ShareReports, "")
		page.Wide = selection.Workspace == "" && !selection.Personal && len(editable) > 1
	}
	return render(r, "sharenew.html", page)
}

// shareSubject returns the link, or else the selection, that a form names and the caller may share.
func (d *Dashboard) shareSubject(r *request, f *form) (*links.Link, links.Selection, error) {
	if !f.Has(sharedSelectionField) {
		l, err := r.linkByID(f.Get(sharedLinkField))
		if err != nil {
			return nil, links.Selection{}, err
		}
		return &l, links.Selection{}, r.caller.CheckOn(access.ShareReports, l.Target())
	}
	query, err := url.ParseQuery(f.Get(sharedSelectionField))
	if err != nil || len(unknownParameters(query, nil)) > 0 {
		return nil, links.Selection{}, errUnreadableForm()
	}
	selection, err := links.ParseSelection(query)
	if err != nil {
		return nil, selection, err
	}
	selection, err = d.cfg.Shares.Resolve(r.Context(), r.caller, selection)
	return nil, selection, err
}

func (d *Dashboard) createShare(r *request) error {
	f := r.form
	link, selection, err := d.shareSubject(r, f)
	if err != nil {
		return err
	}
	in := shares.NewShare{Title: f.Get("title"), Password: f.Get("password"), TZ: r.now.Location().String()}
	in.ShowRevenue = f.Has("showRevenue")
	if link != nil {
		in.Link = link.ShortURL
	} else {
		in.Filter = &shares.Filter{Selection: selection, All: true} // the form has said which links those are
	}
	in.ExpiresAt, err = r.expiryInDays()
	if err != nil {
		return d.showNewShare(r, r.reject(err))
	}
	created, err := d.cfg.Shares.Create(r.Context(), r.caller, in)
	if err != nil {
		return d.showNewShare(r, r.reject(err))
	}
	return r.redirect(address("/-/shares", "created", created.ID, shownField, r.shownParameter()))
}

func (d *Dashboard) revokeShare(r *request) error {
	if err := d.cfg.Shares.Revoke(r.Context(), r.caller, r.form.Get("id")); err != nil {
		return err
	}
	return r.done(address("/-/shares", shownField, r.shownParameter()), "The report is revoked.")
}

// shareLinkURL returns the address of the form that shares a link's report, or "" if the caller may not.
func (r *request) shareLinkURL(l *links.Link) string {
	if !r.caller.CanOn(access.ShareReports, l.Target()) {
		return ""
	}
	return r.d.base + address("/-/shares/new", sharedLinkField, l.ID.String(), shownField, r.shownParameter())
}

// shareSelectionURL is shareLinkURL for a selection.
func (r *request) shareSelectionURL(selection links.Selection) string {
	holder := access.Target{Owner: r.caller.Name, Workspace: cmp.Or(selection.Workspace, r.caller.DefaultWorkspace())}
	if !r.caller.CanOn(access.ShareReports, holder) {
		return ""
	}
	query := selection.Values()
	if choice := r.shownParameter(); choice != "" {
		query.Set(shownField, choice)
	}
	return statsAddress{r.d.base + "/-/shares/new", query}.String()
}
