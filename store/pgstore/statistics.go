package pgstore

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"hop/store"
)

type bucketKey struct {
	link int64
	tier int16
	slot int64
}

func keyOf(b *store.Bucket) bucketKey { return bucketKey{int64(b.Link), int16(b.Tier), int64(b.Slot)} }

// lastClick returns the column last_click of the key's row.
func (key bucketKey) lastClick(rollup store.PackedRollup) (int64, error) {
	bucket := store.Bucket{Tier: store.Tier(key.tier), Slot: store.Slot(key.slot), Rollup: rollup}
	last, err := bucket.LastClick()
	return int64(last), err
}

// clamp fits a count into a bigint.
func clamp(n uint64) int64 { return int64(min(n, math.MaxInt64)) }

// Tallies implements store.Store.
func (s *Store) Tallies(ctx context.Context, ids []store.LinkID) ([]store.Tally, error) {
	return readTallies(ctx, s.primary, ids)
}

func readTallies(ctx context.Context, from connSource, ids []store.LinkID) ([]store.Tally, error) {
	tallies := make([]store.Tally, len(ids))
	for i, id := range ids {
		tallies[i].Link = id
	}
	err := from.call(ctx, pointReads, readTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		var i int
		var t store.Tally
		return each(ctx, conn, `select n - 1, clicks, bots, spent from unnest($1::bigint[]) with ordinality w (id, n),
			lateral (select * from hop.tallies where link = w.id offset 0) t`,
			[]any{bigints(ids)}, []any{&i, &t.Clicks, &t.Bots, &t.Spent}, func() error {
				t.Link = ids[i]
				tallies[i] = t
				return nil
			})
	})
	if err != nil {
		return nil, err
	}
	return tallies, nil
}

// Rollups implements store.Store.
func (s *Store) Rollups(ctx context.Context, r store.RollupRange, fn func(store.Bucket) error) error {
	return readRollups(ctx, s.primary, r, fn)
}

func readRollups(ctx context.Context, from connSource, r store.RollupRange, fn func(store.Bucket) error) error {
	return from.call(ctx, scans, scanTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		var slot int64
		var packed pgtype.DriverBytes
		return each(ctx, conn, `select slot, packed from hop.rollups
			where link = $1 and tier = $2 and slot >= $3 and slot < $4 order by slot`,
			[]any{int64(r.Link), int16(r.Tier), int64(r.From), int64(r.To)}, []any{&slot, &packed}, func() error {
				bucket := store.Bucket{Link: r.Link, Tier: r.Tier, Slot: store.Slot(slot), Rollup: store.PackedRollup(packed)}
				return fromCaller(fn(bucket))
			})
	})
}

// spendClick is one statement, so that a popular link's tally is locked for no
// longer than a commit takes. It returns a row if a click was spent.
const spendClick = `
	with click as (
		insert into hop.tallies as t (link, clicks, bots, spent)
		select $1::bigint, 0, 0, 1 where $2::bigint > 0 and not exists (select from hop.links where id = $1 and status = 'purged')
		on conflict (link) do update set spent = t.spent + 1 where t.spent < $2
		returning spent = $2 as last
	), stored as (
		insert into hop.records (kind, key, value, version, expires_at)
		select r.* from click, unnest($3::bytea[], $4::bytea[], $5::bytea[], $6::bigint[], $7::bigint[]) r where last
	), logged as (
		insert into hop.changes (origin, entry) select $8, $9 from click where last and cardinality($3) > 0
	)
	select last from click`

// Spend implements store.Store.
func (s *Store) Spend(ctx context.Context, id store.LinkID, limit uint64, ifLast ...store.Record) (bool, error) {
	var logEntry entry
	var records recordColumns
	for _, r := range ifLast {
		if !slices.Contains(logEntry.Kinds, r.Kind) {
			logEntry.Kinds = append(logEntry.Kinds, r.Kind)
		}
		records.add(r)
	}
	encoded, _ := json.Marshal(logEntry) // holds nothing that can fail

	var spent, last bool
	var b pgx.Batch
	// The lock keeps a purge from coming between the test and the insert.
	b.Queue(`select pg_advisory_xact_lock_shared($1)`, linkLocks.ofLink(id))
	args := []any{
		int64(id), clamp(limit),
		records.kinds, records.keys, records.values, records.versions, records.expiries,
		s.origin.Load(), encoded,
	}
	queueEach(&b, spendClick, args, []any{&last}, func() error {
		spent = true
		return nil
	})
	err := s.writeBatch(ctx, &b)
	unknown := len(ifLast) > 0 && errors.Is(err, store.ErrUnavailable)
	if unknown {
		s.origin.Store(rand.Int64()) // as in Commit
	}
	if last && err == nil || unknown {
		s.notifyWatchers(logEntry)
	}
	return spent && err == nil, err
}

func (st *storedState) queueStatistics(b *pgx.Batch, change *store.Change) {
	var ids []int64
	for _, id := range countedLinks(change) {
		ids = append(ids, int64(id))
	}
	if len(ids) == 0 {
		return
	}
	var key bucketKey
	queueEach(b, `select id from unnest($1::bigint[]) w (id),
		lateral (select from hop.links where id = w.id and status = 'purged' offset 0) l`,
		[]any{ids}, []any{&key.link}, func() error {
			st.purged[store.LinkID(key.link)] = true
			return nil
		})
	var keys bucketColumns
	for i := range change.Buckets {
		keys.add(keyOf(&change.Buckets[i]))
	}
	var packed []byte
	queueEach(b, `select link, tier, slot, packed from unnest($1::bigint[], $2::smallint[], $3::bigint[]) w (link, tier, slot),
		lateral (select packed from hop.rollups where link = w.link and tier = w.tier and slot = w.slot offset 0) r`,
		[]any{keys.links, keys.tiers, keys.slots}, []any{&key.link, &key.tier, &key.slot, &packed}, func() error {
			st.rollups[key] = packed
			return nil
		})
}

type bucketColumns struct {
	links, slots []int64
	tiers        []int16
}

func (c *bucketColumns) add(key bucketKey) {
	c.links, c.tiers, c.slots = append(c.links, key.link), append(c.tiers, key.tier), append(c.slots, key.slot)
}

// queueStatistics queues the writes to tallies last, because a Spend waits for
// their rows from then until the commit.
func queueStatistics(b *pgx.Batch, change *store.Change, state *storedState) error {
	if err := queueBuckets(b, change.Buckets, state); err != nil {
		return err
	}
	var purged []int64
	var names []string
	for _, l := range linksOf(change) {
		if l.State == store.Purged {
			purged, names = append(purged, int64(l.ID)), append(names, l.ID.String())
		}
	}
	if len(purged) > 0 {
		b.Queue(`delete from hop.rollups where link = any ($1)`, purged)
		b.Queue(`delete from hop.tallies where link = any ($1)`, purged)
		b.Queue(`delete from hop.records where kind = $1 and split_part(encode(key, 'escape'), '/', 1) = any ($2)`,
			bytea(damagedRollups.Kind), names)
	}
	var ids, clicks, bots, spent []int64
	for _, t := range change.Tallies {
		if !state.purged[t.Link] && t != (store.Tally{Link: t.Link}) {
			ids = append(ids, int64(t.Link))
			clicks = append(clicks, clamp(t.Clicks))
			bots = append(bots, clamp(t.Bots))
			spent = append(spent, clamp(t.Spent))
		}
	}
	if len(ids) > 0 {
		// Sums stop at the largest bigint: an overflow would fail every later flush.
		b.Queue(`insert into hop.tallies as t (link, clicks, bots, spent)
			select link, least(sum(clicks), $5::bigint), least(sum(bots), $5), least(sum(spent), $5)
			from unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[]) w (link, clicks, bots, spent) group by link
			on conflict (link) do update set
				clicks = t.clicks + least(excluded.clicks, $5 - t.clicks),
				bots = t.bots + least(excluded.bots, $5 - t.bots),
				spent = t.spent + least(excluded.spent, $5 - t.spent)`, ids, clicks, bots, spent, int64(math.MaxInt64))
	}
	return nil
}

// damagedRollups keeps the bytes of stored rollups that could not take more
// clicks, under "LINK/TIER/SLOT/DIGEST". Left in place, one would fail every flush.
var damagedRollups = store.Table[[]byte]{Kind: "damaged-rollup"}

// moveDamagedRollup queues the record that keeps a damaged rollup.
func (st *storedState) moveDamagedRollup(b *pgx.Batch, key bucketKey) {
	stored := st.rollups[key]
	name := fmt.Sprintf("%s/%d/%d/%x", store.LinkID(key.link), key.tier, key.slot, sha256.Sum256(stored))
	write := damagedRollups.Put(store.Row[[]byte]{Key: name, Value: stored, Version: store.AnyVersion})
	queueRecords(b, []store.RecordWrite{write})
	st.damaged = append(st.damaged, key)
}

func queueBuckets(b *pgx.Batch, buckets []store.Bucket, state *storedState) error {
	var order []bucketKey
	parts := make(map[bucketKey][]store.PackedRollup, len(buckets))
	for i := range buckets {
		if state.purged[buckets[i].Link] {
			continue
		}
		key := keyOf(&buckets[i])
		if parts[key] == nil {
			order = append(order, key)
			if stored, ok := state.rollups[key]; ok {
				parts[key] = append(parts[key], stored)
			}
		}
		parts[key] = append(parts[key], buckets[i].Rollup)
	}
	if len(order) == 0 {
		return nil
	}
	var keys bucketColumns
	packs := make([][]byte, len(order))
	lastClicks := make([]int64, len(order))
	for i, key := range order {
		merged := parts[key][0]
		var err error
		if len(parts[key]) == 1 {
			err = merged.Check() // a damaged part would block its bucket
		} else {
			merged, err = store.MergeRollups(parts[key]...)
		}
		if err != nil && state.rollups[key].Check() != nil {
			state.moveDamagedRollup(b, key)
			merged, err = store.MergeRollups(parts[key][1:]...)
		}
		if err == nil {
			lastClicks[i], err = key.lastClick(merged)
		}
		if err != nil {
			return fmt.Errorf("add clicks to link %s: %w", store.LinkID(key.link), err)
		}
		keys.add(key)
		packs[i] = bytea(merged)
	}
	b.Queue(`insert into hop.rollups (link, tier, slot, packed, last_click)
		select * from unnest($1::bigint[], $2::smallint[], $3::bigint[], $4::bytea[], $5::bigint[])
		on conflict (link, tier, slot) do update set packed = excluded.packed, last_click = excluded.last_click`,
		keys.links, keys.tiers, keys.slots, packs, lastClicks)
	return nil
}
