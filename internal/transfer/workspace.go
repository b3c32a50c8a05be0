package transfer

import (
	"context"
	"fmt"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/platform/fault"
	"hop/internal/transfer/source"
	"hop/store"
)

// addWorkspace takes a line of the type "workspace". An import into one workspace passes over it.
func (im *importer) addWorkspace(ctx context.Context, row *source.Row) error {
	if im.workspace != "" {
		return nil
	}
	entry, refusal := decode[workspaceEntry](row.Entry)
	if refusal == nil {
		if err := im.provideWorkspace(ctx, entry.Name, entry.Title); err != nil {
			return err
		}
		refusal = im.workspaces[entry.Name]
	}
	if refusal != nil {
		return im.refuse(ctx, row, refusal)
	}
	return nil
}

// assignWorkspace puts a row into the workspace of the import, or else provides the one that
// the row names. It refuses the row if that cannot be a workspace.
func (im *importer) assignWorkspace(ctx context.Context, p *pending) error {
	switch l := &p.link; {
	case im.workspace != "":
		l.Workspace = im.workspace
	case l.Workspace == "":
	case l.State == store.Purged: // a tombstone does not bring a removed workspace back
		if invalid := accounts.CheckWorkspaceName(string(l.Workspace)); invalid != nil {
			p.err = invalid
		}
	default:
		if err := im.provideWorkspace(ctx, l.Workspace, ""); err != nil {
			return err
		}
		p.err = im.workspaces[l.Workspace]
	}
	return nil
}

// provideWorkspace adds a workspace unless it exists. If the name or title is bad, im.workspaces says so.
func (im *importer) provideWorkspace(ctx context.Context, name store.Workspace, title string) error {
	if _, seen := im.workspaces[name]; seen {
		return nil
	}
	if invalid := accounts.CheckWorkspaceName(string(name)); invalid != nil {
		im.workspaces[name] = invalid
		return nil //nolint:nilerr // it refuses rows, and does not end the import
	}
	im.workspaces[name] = nil
	err := im.cfg.Accounts.CheckWorkspace(ctx, im.caller, access.ImportLinks, name)
	if !fault.Is(err, fault.NotFound) {
		return err
	}
	if !im.opts.DryRun {
		added := accounts.NewWorkspace{Name: string(name), WorkspaceSettings: accounts.WorkspaceSettings{Title: title}}
		_, err := im.cfg.Accounts.AddWorkspace(ctx, im.caller, added)
		switch {
		case fault.Is(err, fault.Invalid):
			im.workspaces[name] = fmt.Errorf("the workspace %s cannot be added: %w", name, err)
			return nil
		case fault.Is(err, fault.Conflict): // someone has just added it
			return nil
		case err != nil:
			return err
		}
	}
	im.newWorkspaces = append(im.newWorkspaces, string(name))
	return nil
}
