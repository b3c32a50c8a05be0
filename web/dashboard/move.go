package dashboard

import (
	"context"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
)

// canMove reports whether the caller can move a link into or out of a workspace.
// A link on a workspace's own domain stays in that workspace.
func (r *request) canMove(l links.Link) bool {
	bound := l.Workspace != "" && r.d.cfg.Domains.ForHost([]byte(l.Domain)).Workspace == l.Workspace
	return !bound && r.caller.CanOn(access.MoveLinks, l.Target())
}

// moveOptions lists where the caller can move links, or nothing if that leaves
// no choice. personal is the value that stands for no workspace.
func (r *request) moveOptions(personal string) []option {
	options := r.workspaceOptionsIn(showAll, access.CreateLinks, "Personal")
	if len(options) < 2 {
		return nil
	}
	if options[0].Value == "" {
		options[0].Value = personal
	}
	return options
}

// moveAction moves each link to where the form says.
func (r *request) moveAction() (bulkAction, error) {
	to := shown(r.form.Get("to"))
	if to == "" || to == showAll {
		return bulkAction{}, fault.New(fault.Invalid, "choose where to move the links first")
	}
	return bulkAction{
		verb: "Moved",
		skip: func(l linkView) string {
			if l.Workspace == to.workspace() {
				return "there already"
			}
			return ""
		},
		apply: func(ctx context.Context, l links.Link) (links.Link, error) {
			return r.d.cfg.Links.Update(ctx, r.caller, l.Ref(), l.Version, func(e *links.Edit) error {
				e.Workspace = to.workspace()
				return nil
			})
		},
	}, nil
}
