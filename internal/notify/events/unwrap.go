package events

import "hop/store"

// Unwrap lets reports reach the snapshots of the store inside.
func (c flushStore) Unwrap() store.Store { return c.Store }
