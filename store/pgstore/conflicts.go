package pgstore

import (
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"hop/store"
)

// findings are the stored data on which a change depends.
type findings struct {
	links map[store.LinkID]store.Link
	codes map[store.Key]store.LinkID
	// aliases is keyed by the folded code.
	aliases map[store.Key][]store.LinkID
	records map[store.RecordKey]store.RecordVersion
	purged  map[store.LinkID]bool
	rollups map[bucketKey]store.PackedRollup
	// damaged holds the rollups that the commit sets aside.
	damaged []bucketKey
}

// queueFindings returns findings that are filled in when the batch is sent.
func queueFindings(b *pgx.Batch, change *store.Change) *findings {
	f := &findings{
		links:   map[store.LinkID]store.Link{},
		codes:   map[store.Key]store.LinkID{},
		aliases: map[store.Key][]store.LinkID{},
		records: map[store.RecordKey]store.RecordVersion{},
		purged:  map[store.LinkID]bool{},
		rollups: map[bucketKey]store.PackedRollup{},
	}
	f.queueLinks(b, change)
	f.queueRecords(b, change.Records)
	f.queueStatistics(b, change)
	return f
}

// The look-ups below are lateral subqueries that cannot be flattened, so each
// is one index probe even while the planner still thinks that a table is small.

func (f *findings) queueLinks(b *pgx.Batch, change *store.Change) {
	var ids []int64
	var domains, codes, folds [][]byte
	for _, l := range linksOf(change) {
		ids = append(ids, int64(l.ID))
		for _, c := range l.Codes {
			domains, codes, folds = append(domains, raw(l.Domain)), append(codes, raw(c.Text)), append(folds, raw(store.Fold(c.Text)))
		}
	}
	if len(ids) == 0 {
		return
	}
	var packed, domain, code []byte
	var id int64
	queueEach(b, `select packed from unnest($1::bigint[]) w (id), lateral (select packed from hop.links where id = w.id offset 0) l`,
		[]any{ids}, []any{&packed}, func() error {
			l, err := store.UnpackLink(packed)
			f.links[l.ID] = l
			return err
		})
	queueEach(b, `select domain, code, link from unnest($1::bytea[], $2::bytea[]) w (domain, code),
		lateral (select link from hop.codes where code = w.code and domain = w.domain offset 0) c`,
		[]any{domains, codes}, []any{&domain, &code, &id}, func() error {
			f.codes[store.Key{Domain: string(domain), Code: string(code)}] = store.LinkID(id)
			return nil
		})
	if change.Verbatim {
		return
	}
	queueEach(b, `select domain, fold, link from unnest($1::bytea[], $2::bytea[]) w (domain, fold),
		lateral (select distinct link from hop.codes where fold = w.fold and domain = w.domain limit 2) c`,
		[]any{domains, folds}, []any{&domain, &code, &id}, func() error {
			key := store.Key{Domain: string(domain), Code: string(code)}
			f.aliases[key] = append(f.aliases[key], store.LinkID(id))
			return nil
		})
}

func (f *findings) queueRecords(b *pgx.Batch, writes []store.RecordWrite) {
	var kinds, keys [][]byte
	for _, w := range writes {
		if w.Expect != store.AnyVersion {
			kinds, keys = append(kinds, raw(w.Kind)), append(keys, raw(w.Key))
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
			f.records[store.RecordKey{Kind: store.Kind(kind), Key: string(key)}] = store.RecordVersion(version)
			return nil
		})
}

// conflicts returns a *store.ConflictError if a condition of the change fails.
func (f *findings) conflicts(change *store.Change) error {
	var conflict store.ConflictError
	for i, l := range linksOf(change) {
		old, exists := f.links[l.ID]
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
		clash := f.clash(l, added, change.Verbatim)
		if clash.Reason == 0 && !update && exists {
			clash = store.LinkConflict{ID: l.ID, Reason: store.IDTaken}
		}
		if clash.Reason != 0 {
			conflict.Links = append(conflict.Links, clash)
			continue
		}
		f.admit(l, added)
	}
	for _, w := range change.Records {
		if w.Expect != store.AnyVersion && w.Expect != f.records[w.RecordKey] {
			conflict.Records = append(conflict.Records, w.RecordKey)
		}
	}
	if len(conflict.Links)+len(conflict.Records) > 0 {
		return &conflict
	}
	return nil
}

// clash returns the zero conflict if the link may have the added codes.
func (f *findings) clash(l *store.Link, added []store.Code, verbatim bool) store.LinkConflict {
	for _, c := range added {
		if _, taken := f.codes[store.Key{Domain: l.Domain, Code: c.Text}]; taken {
			return store.LinkConflict{ID: l.ID, Reason: store.CodeTaken, Code: c.Text}
		}
	}
	for _, c := range added {
		holders := f.aliases[store.Key{Domain: l.Domain, Code: store.Fold(c.Text)}]
		if !verbatim && slices.ContainsFunc(holders, func(id store.LinkID) bool { return id != l.ID }) {
			return store.LinkConflict{ID: l.ID, Reason: store.CaseTaken, Code: c.Text}
		}
	}
	return store.LinkConflict{}
}

// admit lets the later parts of the change see a link as stored.
func (f *findings) admit(l *store.Link, added []store.Code) {
	f.links[l.ID] = *l
	f.purged[l.ID] = l.State == store.Purged
	for _, c := range added {
		f.codes[store.Key{Domain: l.Domain, Code: c.Text}] = l.ID
		if c.Alias {
			key := store.Key{Domain: l.Domain, Code: store.Fold(c.Text)}
			f.aliases[key] = append(f.aliases[key], l.ID)
		}
	}
}
