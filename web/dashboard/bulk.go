package dashboard

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

// bulkAction is what a button does to each selected link.
type bulkAction struct {
	// verb starts the notice, as in "Disabled 2 links".
	verb string
	// skip returns why the action leaves a link alone, in words that follow
	// "2 links are". It returns "" for a link that the action changes.
	skip  func(linkView) string
	apply func(context.Context, links.Link) (links.Link, error)
	// switchesOn is set if the user expects the link to work afterwards.
	switchesOn bool
}

func (r *request) bulkAction() (bulkAction, error) {
	setStatus := func(status store.Status) func(context.Context, links.Link) (links.Link, error) {
		return func(ctx context.Context, l links.Link) (links.Link, error) {
			return r.d.cfg.Links.SetStatus(ctx, r.caller, l.Ref(), l.Version, status)
		}
	}
	switch name := r.form.Get("action"); name {
	case "enable":
		return bulkAction{verb: "Enabled", skip: skipEnable, apply: setStatus(store.StatusActive), switchesOn: true}, nil
	case "restore":
		restore := func(ctx context.Context, l links.Link) (links.Link, error) {
			return r.d.cfg.Links.Restore(ctx, r.caller, l.Ref(), l.Version)
		}
		return bulkAction{verb: "Restored", skip: skipRestore, apply: restore, switchesOn: true}, nil
	case "disable":
		return bulkAction{verb: "Disabled", skip: skipDisable, apply: setStatus(store.StatusDisabled)}, nil
	case "delete":
		return bulkAction{verb: "Deleted", skip: skipDelete, apply: setStatus(store.StatusDeleted)}, nil
	case "move":
		return r.moveAction()
	case "tag":
		return r.tagAction("Tagged", "tagged that way already", addTags)
	case "untag":
		return r.tagAction("Untagged", "not tagged that way", removeTags)
	default:
		return bulkAction{}, fault.New(fault.Invalid, "%.40q is not an action", name)
	}
}

func skipEnable(l linkView) string {
	switch {
	case l.Status == store.StatusDisabled:
		return ""
	case l.Status == store.StatusDeleted:
		return "deleted, and must be restored first"
	case l.Status == store.StatusQuarantined:
		return "in quarantine, which only an admin can lift, on the link’s page"
	case l.NotWorking != "":
		return "enabled already, but " + l.NotWorking
	}
	return "enabled already"
}

func skipDisable(l linkView) string {
	if l.Off() {
		return string(l.Status) + " already"
	}
	return ""
}

func skipDelete(l linkView) string {
	if l.Status == store.StatusDeleted {
		return "deleted already"
	}
	return ""
}

func skipRestore(l linkView) string {
	if l.Status != store.StatusDeleted {
		return "not deleted"
	}
	return ""
}

// tagAction changes each link's tags by those typed in the form.
func (r *request) tagAction(verb, unchanged string, change func(tags, typed []string) []string) (bulkAction, error) {
	typed, err := splitTags(r.form.Get("tag"))
	if err != nil {
		return bulkAction{}, fault.New(fault.Invalid, misplacedQuote)
	}
	if len(typed) == 0 {
		return bulkAction{}, fault.New(fault.Invalid, "type a tag first")
	}
	return bulkAction{
		verb: verb,
		skip: func(l linkView) string {
			if slices.Equal(change(slices.Clone(l.Tags), typed), l.Tags) {
				return unchanged
			}
			return ""
		},
		apply: func(ctx context.Context, l links.Link) (links.Link, error) {
			return r.d.cfg.Links.Update(ctx, r.caller, l.Ref(), links.AnyVersion, func(e *links.Edit) error {
				e.Tags = change(e.Tags, typed)
				return nil
			})
		},
	}, nil
}

func addTags(tags, typed []string) []string {
	for _, tag := range typed {
		if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

func removeTags(tags, typed []string) []string {
	return slices.DeleteFunc(tags, func(tag string) bool { return slices.Contains(typed, tag) })
}

// bulk applies an action to the selected links. One that fails stops no other.
func (d *Dashboard) bulk(r *request) error {
	back, ids := ownPage(r.form.Get("back")), r.form.Values["id"]
	action, err := r.bulkAction()
	switch {
	case len(ids) == 0:
		return r.warn(back, "Tick some links first.")
	case len(ids) > links.MaxPage:
		return fault.New(fault.TooLarge, "at most %d links can be changed at once", links.MaxPage)
	case err != nil:
		return r.warn(back, sentence(r.explain(err).Detail))
	}
	result := bulkResult{remarks: map[string]uint64{}}
	for _, id := range ids {
		if err := r.applyBulk(action, id, &result); err != nil {
			result.failed++
			result.lastError = err
		}
	}
	if result.failed == len(ids) && fault.Is(result.lastError, fault.NotFound) {
		return result.lastError
	}
	return r.reportBulk(back, action.verb, result)
}

// bulkResult counts what became of the selected links.
type bulkResult struct {
	changed uint64
	// remarks counts the links by why they were skipped, or still do not work.
	remarks   map[string]uint64
	failed    int
	lastError error
}

func (r *request) applyBulk(action bulkAction, id string, result *bulkResult) error {
	l, err := r.linkByID(id)
	if err != nil {
		return err
	}
	if reason := action.skip(r.view(l)); reason != "" {
		result.remarks[reason]++
		return nil
	}
	l, err = action.apply(r.Context(), l)
	if err != nil {
		return err
	}
	result.changed++
	if reason := r.view(l).NotWorking; action.switchesOn && reason != "" {
		result.remarks["still "+reason]++
	}
	return nil
}

func (r *request) reportBulk(back, verb string, result bulkResult) error {
	sentences := []string{"Nothing has changed."}
	if result.changed > 0 {
		sentences[0] = fmt.Sprintf("%s %s.", verb, count(result.changed, "link"))
	}
	if result.failed > 0 {
		sentences = append(sentences, fmt.Sprintf("%d failed. %s", result.failed, sentence(r.explain(result.lastError).Detail)))
	}
	for _, remark := range slices.Sorted(maps.Keys(result.remarks)) {
		n, be := result.remarks[remark], "are"
		if n == 1 {
			be = "is"
		}
		sentences = append(sentences, fmt.Sprintf("%s %s %s.", count(n, "link"), be, remark))
	}
	if len(sentences) > 1 {
		return r.warn(back, strings.Join(sentences, " "))
	}
	return r.done(back, sentences[0])
}
