package pebblestore

import (
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"hop/store"
)

// tagCounts holds amounts by their key in spaceTagCount or spaceWorkspaceTagCount.
type tagCounts map[string]int64

func (t tagCounts) add(l *store.Link, n int64) {
	if l.State >= store.Deleted {
		return
	}
	for _, key := range tagCountKeys(l) {
		t[key] += n
	}
}

func tagCountKeys(l *store.Link) (keys []string) {
	for _, tag := range distinctTags(l) {
		keys = append(keys, string(textPrefix(spaceTagCount, ""))+tag)
		if l.Workspace != "" {
			keys = append(keys, string(textPrefix(spaceWorkspaceTagCount, string(l.Workspace)))+tag)
		} else if l.Owner != "" {
			keys = append(keys, string(textPrefix(spaceTagCount, string(l.Owner)))+tag)
		}
	}
	return keys
}

// dropUnusedTags deletes those of the counts that are 0, so that a tag's name does not outlast
// its links. A merger could do that, but Pebble 2.1's compactions can panic on a DeletableValueMerger.
func (s *Store) dropUnusedTags(db *pebble.DB, keys []string) {
	inUse := func(key string) bool {
		var count sums
		value, err := get(db, []byte(key))
		return value == nil || err != nil || count.add(value) != nil || count != sums{}
	}
	if keys = slices.DeleteFunc(keys, inUse); len(keys) == 0 {
		return
	}
	// A count is merged without a lock on its key, so no commit may run between the read and the delete.
	s.applying.Lock()
	defer s.applying.Unlock()
	for _, key := range slices.DeleteFunc(keys, inUse) {
		if err := db.Delete([]byte(key), pebble.NoSync); err != nil {
			s.log.Errorf("deleting an unused tag: %v", err)
		}
	}
}
