package links

import (
	"context"
	"fmt"
	"time"

	"hop/internal/access"
	"hop/store"
)

// changeBuilder collects one attempt at a commit of links, with the records that must go with them.
type changeBuilder struct {
	*Service
	caller access.Caller
	change store.Change
	// held holds the workspaces that the change keeps from being removed.
	held map[store.Workspace]bool
	// locked holds the names of the locks that the change takes.
	locked map[string]bool
	// newBacklinks holds the backlinks that the change stores, by word.
	newBacklinks map[string][]store.LinkID
}

// optimisticLocks are records without content. Two commits that each depend on
// what they read beforehand write the same record, so that one of them conflicts.
var optimisticLocks = store.Table[struct{}]{Kind: "guard"}

// lockRecordLifetime is how long the record of a lock is kept after its last use.
const lockRecordLifetime = time.Hour

// lock makes the commit conflict if another commit takes the same lock after this call. It never waits.
func (b *changeBuilder) lock(ctx context.Context, name string) error {
	if b.locked[name] {
		return nil
	}
	row, err := optimisticLocks.Get(ctx, b.store, name)
	if err != nil {
		return fmt.Errorf("reading the lock %s: %w", name, err)
	}
	if b.locked == nil {
		b.locked = map[string]bool{}
	}
	b.locked[name] = true
	row.Expires = b.clock().Add(lockRecordLifetime)
	b.change.Records = append(b.change.Records, optimisticLocks.Put(row))
	return nil
}
