package server

import "hop/store"

// Unwrap lets reports reach the snapshots of the store inside.
func (s ownedStore) Unwrap() store.Store { return s.Store }
