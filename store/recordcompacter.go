package store

import "context"

// RecordCompacter is a Compacter that can rewrite only the files of some records.
type RecordCompacter interface {
	// CompactRecords frees the space of the deleted records of a kind whose keys sort before a key.
	CompactRecords(ctx context.Context, kind Kind, before string) error
}

// CompactRecords calls the method of a RecordCompacter. Any other store sees to that by itself.
func CompactRecords(ctx context.Context, s Store, kind Kind, before string) error {
	if compacter, ok := As[RecordCompacter](s); ok {
		return compacter.CompactRecords(ctx, kind, before)
	}
	return nil
}
