package accounts

import (
	"context"
	"fmt"
	"time"

	"hop/internal/access"
	"hop/store"
)

// These records, by workspace, keep a removal and a commit that puts something
// into the workspace from both succeeding. Two such commits do not conflict.
var (
	// lastAdditions gets a new version with each addition. A removal fails if it changed.
	lastAdditions = store.Table[struct{}]{Kind: "workspace-addition"}
	// recentRemovals is written by a removal. An addition fails if it is there.
	recentRemovals = store.Table[struct{}]{Kind: "workspace-removal"}
)

// holdLifetime is how long those records are kept. It is far longer than any commit takes.
const holdLifetime = time.Hour

// HoldWorkspace returns the writes to add, once, to a commit that puts something into a
// workspace. That commit then conflicts if the workspace was removed meanwhile, so call
// this again for each attempt. It refuses a workspace that does not exist, and checks no rights.
func (s *Service) HoldWorkspace(ctx context.Context, name store.Workspace) ([]store.RecordWrite, error) {
	if _, err := s.workspace(ctx, access.Local(), name); err != nil {
		return nil, err
	}
	return []store.RecordWrite{
		lastAdditions.Put(s.holdRow(name, store.AnyVersion)),
		recentRemovals.Delete(s.holdRow(name, store.Absent)),
	}, nil
}

// excludeAdditions returns the writes that make a workspace's removal conflict with every addition after this call.
func (s *Service) excludeAdditions(ctx context.Context, name store.Workspace) ([]store.RecordWrite, error) {
	last, err := lastAdditions.Get(ctx, s.store, string(name))
	if err != nil {
		return nil, fmt.Errorf("reading the last addition to the workspace %q: %w", name, err)
	}
	return []store.RecordWrite{lastAdditions.Delete(last), recentRemovals.Put(s.holdRow(name, store.AnyVersion))}, nil
}

// allowAdditions returns the write that lets a new workspace have the name of one just removed.
func (s *Service) allowAdditions(name store.Workspace) store.RecordWrite {
	return recentRemovals.Delete(s.holdRow(name, store.AnyVersion))
}

func (s *Service) holdRow(name store.Workspace, expect store.RecordVersion) store.Row[struct{}] {
	return store.Row[struct{}]{Key: string(name), Version: expect, Expires: s.now().Add(holdLifetime)}
}

// IsHold reports whether a conflict on a record means that a held workspace was removed.
func IsHold(key store.RecordKey) bool { return key.Kind == recentRemovals.Kind }
