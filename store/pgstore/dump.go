package pgstore

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"hop/store"
)

// A dump's change ends when it reaches either bound.
const (
	dumpItems = 1000
	dumpBytes = 1 << 20
)

// stream is each for a whole table, inside a view. It does not read the rest
// of the table when fn fails: the view closes the connection.
func stream(ctx context.Context, conn *pgx.Conn, sql string, columns []any, fn func() error) error {
	return each(ctx, conn, sql, nil, columns, func() error {
		err := fn()
		if err != nil {
			_ = conn.PgConn().Conn().Close()
		}
		return err
	})
}

// dumper gathers rows into changes.
type dumper struct {
	fn          func(store.Change) error
	change      store.Change
	items, size int
}

func (d *dumper) added(size int) error {
	d.items++
	d.size += size
	if d.items < dumpItems && d.size < dumpBytes {
		return nil
	}
	return d.flush()
}

func (d *dumper) flush() error {
	if d.items == 0 {
		return nil
	}
	change := d.change
	change.Verbatim = true
	*d = dumper{fn: d.fn}
	return fromCaller(d.fn(change))
}

// Dump implements store.Store. It does not sort, which could need disk space.
func (s *Store) Dump(ctx context.Context, fn func(store.Change) error) (nextID uint64, err error) {
	if err := s.checkFormat(); err != nil { // the dump would lack what this release does not know
		return 0, err
	}
	err = s.primary.view(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		if err := conn.QueryRow(ctx, `select next from hop.counter`).Scan(&nextID); err != nil {
			return err
		}
		d := &dumper{fn: fn}
		for _, table := range []connFunc{d.links, d.tallies, d.rollups, d.records} {
			if err := table(ctx, conn); err != nil {
				return err
			}
		}
		return d.flush()
	})
	return nextID, err
}

func (d *dumper) links(ctx context.Context, conn *pgx.Conn) error {
	var packed pgtype.DriverBytes
	return stream(ctx, conn, `select packed from hop.links`, []any{&packed}, func() error {
		l, err := store.UnpackLink(packed)
		if err != nil {
			return err
		}
		d.change.Creates = append(d.change.Creates, l)
		return d.added(len(packed))
	})
}

func (d *dumper) tallies(ctx context.Context, conn *pgx.Conn) error {
	var id int64
	var t store.Tally
	columns := []any{&id, &t.Clicks, &t.Bots, &t.Spent}
	return stream(ctx, conn, `select link, clicks, bots, spent from hop.tallies`, columns, func() error {
		t.Link = store.LinkID(id)
		d.change.Tallies = append(d.change.Tallies, t)
		return d.added(0)
	})
}

func (d *dumper) rollups(ctx context.Context, conn *pgx.Conn) error {
	var key bucketKey
	var packed []byte
	columns := []any{&key.link, &key.tier, &key.slot, &packed}
	return stream(ctx, conn, `select link, tier, slot, packed from hop.rollups`, columns, func() error {
		d.change.Buckets = append(d.change.Buckets,
			store.Bucket{Link: store.LinkID(key.link), Tier: store.Tier(key.tier), Slot: store.Slot(key.slot), Rollup: packed})
		return d.added(len(packed))
	})
}

func (d *dumper) records(ctx context.Context, conn *pgx.Conn) error {
	var row recordRow
	return stream(ctx, conn, selectRecords, row.columns(), func() error {
		d.change.Records = append(d.change.Records, store.RecordWrite{Record: row.record(), Expect: store.Absent})
		return d.added(len(row.key) + len(row.value))
	})
}
