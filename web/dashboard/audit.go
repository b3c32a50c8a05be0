package dashboard

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/platform/fault"
	"hop/internal/platform/spreadsheet"
	"hop/web/internal/stream"
)

const auditPageSize = 50

type auditPage struct {
	frame
	// Filter is nil in a workspace whose log is closed to the caller. If it was refused, there are no entries.
	Filter  *form
	Actions []option
	Entries []audit.Entry
	// Newest, Older and CSV are URLs. The first two are empty if there is no such page.
	Newest, Older, CSV string
}

// actionLabel puts an action such as user.role_changed into words.
func actionLabel(action audit.Action) string {
	switch action {
	case audit.SignedIn:
		return "Signed in"
	case audit.SignInFailed:
		return "Sign-in failed"
	case audit.LinkPurged:
		return "Link erased"
	default:
		return capital(strings.NewReplacer(".", " ", "_", " ").Replace(string(action)))
	}
}

// actionOptions lists every action.
func actionOptions() []option {
	options := optionsOf(audit.Actions(), func(name string) string { return actionLabel(audit.Action(name)) })
	slices.SortFunc(options, func(a, b option) int { return strings.Compare(a.Label, b.Label) })
	return options
}

// auditFilter reads the query. Its dates are in the viewer's zone, and both are included.
func (r *request) auditFilter() (audit.Filter, error) {
	q := r.form
	filter := audit.Filter{Actor: strings.TrimSpace(q.Get("actor")), Action: q.Get("action"), Workspace: r.shown.workspace()}
	from, errFrom := r.startOfDay("from", 0)
	to, errTo := r.startOfDay("to", 1)
	filter.From, filter.To = from, to
	return filter, cmp.Or(errFrom, errTo)
}

// startOfDay returns when the day starts that lies some days after a field's date. It is zero for an empty field.
func (r *request) startOfDay(field string, daysLater int) (time.Time, error) {
	text := r.form.Get(field)
	if text == "" {
		return time.Time{}, nil
	}
	day, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return day, fault.New(fault.Invalid, "%.40q is not a date; write it like 2027-01-31", text).In(field)
	}
	return time.Date(day.Year(), day.Month(), day.Day()+daysLater, 0, 0, 0, 0, r.now.Location()), nil
}

func (d *Dashboard) auditPage(r *request) error {
	if name := r.shown.workspace(); name != "" && !r.caller.CanOn(access.ReadAudit, access.In(name)) {
		return render(r, "audit.html", auditPage{frame: r.frame("Audit log")})
	}
	var found audit.Page
	filter, err := r.auditFilter()
	if err == nil {
		filter.Cursor, filter.Limit = r.form.Get("cursor"), auditPageSize
		found, err = d.cfg.Audit.List(r.Context(), r.caller, filter)
	}
	if err != nil {
		r.reject(err)
	}
	path, query := d.base+"/-/audit", r.form.Values
	page := auditPage{
		frame: r.frame("Audit log"), Filter: r.form, Actions: actionOptions(), Entries: found.Entries,
		CSV: amended(path+"/log.csv", query, "cursor", ""),
	}
	if filter.Cursor != "" {
		page.Newest = amended(path, query, "cursor", "")
	}
	if found.Next != "" {
		page.Older = amended(path, query, "cursor", found.Next)
	}
	return render(r, "audit.html", page)
}

func (d *Dashboard) auditCSV(r *request) error {
	filter, err := r.auditFilter()
	if err != nil {
		return err
	}
	file := stream.New(r.w, spreadsheet.Media)
	filename := "hop-audit-" + r.now.Format(time.DateOnly) + ".csv"
	return r.finishDownload(file, d.cfg.Audit.WriteCSV(r.Context(), r.caller, filter, file.SaveAs(filename)))
}
