package accounts

import (
	"context"
	"fmt"
	"slices"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

// changeUsers commits the writes of plan together with the usersLock, so that
// what plan read about other users still holds at the commit.
func (s *Service) changeUsers(ctx context.Context, plan func(*usersLock) ([]store.RecordWrite, error)) error {
	return s.commit(ctx, func() ([]store.RecordWrite, error) {
		row, err := usersLockTable.Get(ctx, s.store, usersLockKey)
		if err != nil {
			return nil, fmt.Errorf("loading the lock on users: %w", err)
		}
		before := row.Value
		writes, err := plan(&row.Value)
		if err != nil || len(writes) == 0 && row.Value == before {
			return nil, err
		}
		return append(writes, usersLockTable.Put(row)), nil
	})
}

// put returns the write that stores an account, and voids the set-up token if
// the account is an admin's.
func (lock *usersLock) put(row store.Row[account]) store.RecordWrite {
	if row.Value.isAdmin() {
		lock.SetupToken = ""
	}
	return accountTable.Put(row)
}

// checkNotLastAdmin refuses to let the last admin go, unless the local caller asks,
// who can always make another.
func (s *Service) checkNotLastAdmin(ctx context.Context, c access.Caller, leaving account) error {
	if !leaving.isAdmin() || c.IsLocal() {
		return nil
	}
	other, err := s.hasAdmin(ctx, leaving.ID)
	if err == nil && !other {
		err = fault.New(fault.Conflict, "%q is the only admin; make another user an admin first", leaving.Name)
	}
	return err
}

func (s *Service) hasAdmin(ctx context.Context, exceptID string) (bool, error) {
	rows, err := listAll(ctx, s.store, accountTable)
	return slices.ContainsFunc(rows, func(row store.Row[account]) bool {
		return row.Value.isAdmin() && row.Value.ID != exceptID
	}), err
}
