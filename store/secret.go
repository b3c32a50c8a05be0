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
	for {
		row, err := secrets.Get(ctx, s, name)
		if err != nil {
			return key, err
		}
		if row.Version != Absent {
			if copy(key[:], row.Value) != len(key) {
				return key, fmt.Errorf("%w: the key %q is too short", ErrCorrupt, name)
			}
			return key, nil
		}
		row.Value = make([]byte, len(key))
		_, _ = rand.Read(row.Value) // never fails
		if err := s.Commit(ctx, Change{Records: []RecordWrite{secrets.Put(row)}}); err != nil && !IsConflict(err) {
			return key, err
		}
	}
}
