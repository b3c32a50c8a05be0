package pgstore

import (
	"context"

	"github.com/jackc/pgx/v5"

	"hop/store"
)

// dropRollups deletes the old ones among the rows that follow a key. It returns the last
// key that it looked at and the number deleted, or no row at the end of the table.
// It skips the rows that a commit is writing, so it cannot be part of a deadlock.
const dropRollups = `
	with seen as (
		select link, tier, slot from hop.rollups where (link, tier, slot) > ($1::bigint, $2::smallint, $3::bigint)
		order by link, tier, slot limit 2000
	), dropped as (
		delete from hop.rollups where ctid = any (array(
			select r.ctid from seen s, lateral (
				select ctid from hop.rollups where link = s.link and tier = s.tier and slot = s.slot for update skip locked
			) r where s.slot < case s.tier when $4::smallint then $5::bigint else $6::bigint end
		)) returning 1
	)
	select link, tier, slot, (select count(*) from dropped) from seen order by link desc, tier desc, slot desc limit 1`

// DropRollups implements store.RollupDropper.
func (s *Store) DropRollups(ctx context.Context, before store.Slot) (dropped uint64, err error) {
	after := bucketKey{link: -1}
	for more := true; more; {
		more = false
		var n uint64
		var b pgx.Batch
		args := []any{after.link, after.tier, after.slot, int16(store.Day), int64(before), int64(before) * store.QuartersPerDay}
		queueEach(&b, dropRollups, args, []any{&after.link, &after.tier, &after.slot, &n}, func() error {
			more = true
			return nil
		})
		if err := s.writeBatch(ctx, &b); err != nil {
			return dropped, err
		}
		dropped += n
	}
	return dropped, nil
}
