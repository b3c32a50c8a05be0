package pgstore

import (
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"hop/store"
)

// storedState is the stored data on which a change depends.
type storedState struct {
	links map[store.LinkID]store.Link
	codes map[store.Key]store.LinkID
	// aliases is keyed by the folded code.
	aliases map[store.Key][]store.LinkID
	records map[store.RecordKey]store.RecordVersion
	purged  map[store.LinkID]bool
	rollups map[bucketKey]store.PackedRollup
	// damaged holds the rollups that the commit moves to damagedRollups.
	damaged []bucketKey
}

// queueStateReads returns a state that is filled in when the batch is sent.
func queueStateReads(b *pgx.Batch, change *store.Change) *storedState {
	st := &storedState{
		links:   map[store.LinkID]store.Link{},
		codes:   map[store.Key]store.LinkID{},
		aliases: map[store.Key][]store.LinkID{},
		records: map[store.RecordKey]store.RecordVersion{},
		purged:  map[store.LinkID]bool{},
		rollups: map[bucketKey]store.PackedRollup{},
	}
	st.queueLinks(b, change)
	st.queueRecords(b, change.Records)
	st.queueStatistics(b, change)
	return st
}

// The look-ups below are lateral subqueries that cannot be flattened, so each
// is one index probe even while the planner still thinks that a table is small.

func (st *storedState) queueLinks(b *pgx.Batch, change *store.Change) {
	var ids []int64
	var domains, codes, folds [][]byte
	for _, l := range linksOf(change) {
		ids = append(ids, int64(l.ID))
		for _, c := range l.Codes {
			domains = append(domains, bytea(l.Domain))
			codes = append(codes, bytea(c.Text))
			folds = append(folds, bytea(store.Fold(c.Text)))
		}
	}
	if len(ids) == 0 {
		return
	}
	var packed, domain, code []byte
	var id int64
	queueEach(b, `select packed from unnest($1::bigint[]) w (id),
		lateral (select packed from hop.links where id = w.id offset 0) l`,
		[]any{ids}, []any{&packed}, func() error {
			l, err := store.UnpackLink(packed)
			st.links[l.ID] = l
			return err
		})
	queueEach(b, `select domain, code, link from unnest($1::bytea[], $2::bytea[]) w (domain, code),
		lateral (select link from hop.codes where code = w.code and domain = w.domain offset 0) c`,
		[]any{domains, codes}, []any{&domain, &code, &id}, func() error {
			st.codes[store.Key{Domain: string(domain), Code: string(code)}] = store.LinkID(id)
			return nil
		})
	if change.Verbatim {
		return
	}
	queueEach(b, `select domain, fold, link from unnest($1::bytea[], $2::bytea[]) w (domain, fold),
		lateral (select distinct link from hop.codes where fold = w.fold and domain = w.domain limit 2) c`,
		[]any{domains, folds}, []any{&domain, &code, &id}, func() error {
			key := store.Key{Domain: string(domain), Code: string(code)}
			st.aliases[key] = append(st.aliases[key], store.LinkID(id))
			return nil
		})
}

func (st *storedState) queueRecords(b *pgx.Batch, writes []store.RecordWrite) {
	var kinds, keys [][]byte
	for _, w := range writes {
		if w.Expect != store.AnyVersion {
			kinds, keys = append(kinds, bytea(w.Kind)), append(keys, bytea(w.Key))
		}
	}
	if len(keys) == 0 {
		return
	}
	var kind, key []byte
	var version int64
	queueEach(b, `select kind, key, version from unnest($1::bytea[], $2::bytea[]) w (kind, key),
		lateral (select version from hop.records where kind = w.kind and key = w.key offset 0) r`,
		[]any{kinds, keys}, []any{&kind, &key, &version}, func() error {
			st.records[store.RecordKey{Kind: store.Kind(kind), Key: string(key)}] = store.RecordVersion(version)
			return nil
		})
}

// conflicts returns a *store.ConflictError if a condition of the change fails.
func (st *storedState) conflicts(change *store.Change) error {
	var conflict store.ConflictError
	for i, l := range linksOf(change) {
		old, exists := st.links[l.ID]
		update := i >= len(change.Creates)
		if update && (!exists || old.Version+1 != l.Version) {
			conflict.Links = append(conflict.Links, store.LinkConflict{ID: l.ID, Reason: store.Stale})
			continue
		}
		added := l.Codes
		if update {
			if old.Domain != l.Domain || slices.ContainsFunc(old.Codes, func(c store.Code) bool { return !l.HasCode(c.Text) }) {
				return fmt.Errorf("an update of link %s must keep its domain and its codes", l.ID)
			}
			added = slices.DeleteFunc(slices.Clone(added), func(c store.Code) bool { return old.HasCode(c.Text) })
		}
		failed := st.codeConflict(l, added, change.Verbatim)
		if failed.Reason == 0 && !update && exists {
			failed = store.LinkConflict{ID: l.ID, Reason: store.IDTaken}
		}
		if failed.Reason != 0 {
			conflict.Links = append(conflict.Links, failed)
			continue
		}
		st.assumeStored(l, added)
	}
	for _, w := range change.Records {
		if w.Expect != store.AnyVersion && w.Expect != st.records[w.RecordKey] {
			conflict.Records = append(conflict.Records, w.RecordKey)
		}
	}
	if len(conflict.Links)+len(conflict.Records) > 0 {
		return &conflict
	}
	return nil
}

// codeConflict returns the zero conflict if the link may have the added codes.
func (st *storedState) codeConflict(l *store.Link, added []store.Code, verbatim bool) store.LinkConflict {
	for _, c := range added {
		if _, taken := st.codes[store.Key{Domain: l.Domain, Code: c.Text}]; taken {
			return store.LinkConflict{ID: l.ID, Reason: store.CodeTaken, Code: c.Text}
		}
	}
	for _, c := range added {
		holders := st.aliases[store.Key{Domain: l.Domain, Code: store.Fold(c.Text)}]
		if !verbatim && slices.ContainsFunc(holders, func(id store.LinkID) bool { return id != l.ID }) {
			return store.LinkConflict{ID: l.ID, Reason: store.CaseTaken, Code: c.Text}
		}
	}
	return store.LinkConflict{}
}

// assumeStored lets the later parts of the change see a link as stored.
func (st *storedState) assumeStored(l *store.Link, added []store.Code) {
	st.links[l.ID] = *l
	st.purged[l.ID] = l.State == store.Purged
	for _, c := range added {
		st.codes[store.Key{Domain: l.Domain, Code: c.Text}] = l.ID
		if c.Alias {
			key := store.Key{Domain: l.Domain, Code: store.Fold(c.Text)}
			st.aliases[key] = append(st.aliases[key], l.ID)
		}
	}
}
