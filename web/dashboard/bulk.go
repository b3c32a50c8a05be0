package dashboard

import (
	"fmt"
	"slices"
	"strings"

	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

// bulkAction changes one link. Its verb starts the notice.
type bulkAction struct {
	verb  string
	apply func(*links.Edit)
}

func bulkActionOf(f *form) (bulkAction, error) {
	name, tag := f.Get("action"), strings.TrimSpace(f.Get("tag"))
	switch name {
	case "enable":
		return bulkAction{"Enabled", func(e *links.Edit) {
			// For a quarantined link "active" would lift the quarantine.
			if e.Status != store.StatusQuarantined {
				e.Status = store.StatusActive
			}
		}}, nil
	case "disable":
		return bulkAction{"Disabled", func(e *links.Edit) { e.Status = store.StatusDisabled }}, nil
	case "delete":
		return bulkAction{"Deleted", func(e *links.Edit) { e.Status = store.StatusDeleted }}, nil
	case "tag":
		return bulkAction{"Tagged", func(e *links.Edit) { e.Tags = append(e.Tags, tag) }}, nil
	case "untag":
		return bulkAction{"Untagged", func(e *links.Edit) {
			e.Tags = slices.DeleteFunc(e.Tags, func(t string) bool { return t == tag })
		}}, nil
	}
	return bulkAction{}, fault.New(fault.Invalid, "%.40q is not an action", name)
}

// bulk applies an action to the ticked links. One that fails stops no other.
func (d *Dashboard) bulk(r *request) error {
	back, ids := ownPage(r.form.Get("back")), r.form.Values["id"]
	action, err := bulkActionOf(r.form)
	switch {
	case err != nil:
		return err
	case len(ids) == 0:
		return r.warn(back, "Tick some links first.")
	case strings.HasSuffix(r.form.Get("action"), "tag") && strings.TrimSpace(r.form.Get("tag")) == "":
		return r.warn(back, "Type a tag first.")
	case len(ids) > links.MaxPage:
		return fault.New(fault.TooLarge, "at most %d links can be changed at once", links.MaxPage)
	}
	var done uint64
	var failure error
	var quarantined bool
	for _, id := range ids {
		l, err := r.linkByID(id)
		if err == nil {
			l, err = d.cfg.Links.Update(r.Context(), r.caller, l.Ref(), links.AnyVersion, func(e *links.Edit) error {
				action.apply(e)
				return nil
			})
		}
		if err != nil {
			failure = err
			continue
		}
		done++
		quarantined = quarantined || l.Status == store.StatusQuarantined
	}
	if done == 0 {
		return failure
	}
	notice := fmt.Sprintf("%s %s.", action.verb, count(done, "link"))
	if failure != nil {
		return r.warn(back, fmt.Sprintf("%s %d failed: %s.", notice, uint64(len(ids))-done, r.explain(failure).Detail))
	}
	if quarantined && r.form.Get("action") == "enable" {
		return r.warn(back, notice+" A link in quarantine stays there until an admin lifts it on its page.")
	}
	return r.done(back, notice)
}
