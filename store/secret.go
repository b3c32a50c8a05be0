package store

import (
	"context"
	"crypto/rand"
	"fmt"
)

// secretKind is the kind of the records that hold an installation's keys.
// Backups carry them; exports must not.
const secretKind Kind = "secret"

// Secret returns the installation's random key of this name, making it on first use.
func Secret(ctx context.Context, s Store, name string) ([32]byte, error) {
	secrets := Table[[]byte]{Kind: secretKind}
	var key [32]byte
	err := Retry(ctx, func() error {
		row, err := secrets.Get(ctx, s, name)
		if err != nil {
			return err
		}
		if row.Version == Absent {
			_, _ = rand.Read(key[:]) // never fails
			row.Value = key[:]
			return s.Commit(ctx, Change{Records: []RecordWrite{secrets.Put(row)}})
		}
		if copy(key[:], row.Value) != len(key) {
			return fmt.Errorf("%w: the key %q is too short", ErrCorrupt, name)
		}
		return nil
	})
	if err != nil {
		return [32]byte{}, err
	}
	return key, nil
}
