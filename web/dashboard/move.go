package dashboard

import (
	"hop/internal/access"
	"hop/internal/links"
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
