package pgstore

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"hop/store"
)

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, change store.Change) error {
	if groupable(&change) {
		if err := s.commitInGroup(ctx, &change); !errors.Is(err, errCommitAlone) {
			return err
		}
	}
	return s.commit(ctx, &change)
}

// commit takes two round trips: one locks and reads, and the other writes.
func (s *Store) commit(ctx context.Context, change *store.Change) error {
	if err := validate(change); err != nil {
		return err
	}
	entry, needsEntry := entryOf(change)
	items := sizeOf(change)
	if items == 0 {
		return s.primary.call(ctx, pointReads, readTimeout, func(context.Context, *pgx.Conn) error { return nil })
	}
	sent := false
	timeout := writeTimeout + time.Duration(items)*timePerItem
	err := s.write(ctx, timeout, func(ctx context.Context, conn *pgx.Conn) error {
		reads := begin(timeout)
		reads.Queue(`select count(pg_advisory_xact_lock(key)) from unnest($1::bigint[]) key`, locksOf(change))
		state := queueStateReads(reads, change)
		if err := conn.SendBatch(ctx, reads).Close(); err != nil {
			return err
		}
		if err := state.conflicts(change); err != nil {
			return err
		}
		var b pgx.Batch
		if err := queueLinks(&b, change); err != nil {
			return err
		}
		queueRecords(&b, change.Records)
		if needsEntry {
			queueEntry(&b, s.origin.Load(), entry)
		}
		if err := queueStatistics(&b, change, state); err != nil {
			return err
		}
		b.Queue(`commit`)
		sent = true
		if err := conn.SendBatch(ctx, &b).Close(); err != nil {
			return err
		}
		for _, key := range state.damaged {
			s.log.Error("damaged statistics were set aside, so reports lack the earlier clicks of that period",
				"link", store.LinkID(key.link).String(), "from", store.Tier(key.tier).Start(store.Slot(key.slot)))
		}
		return nil
	})
	unknown := sent && errors.Is(err, store.ErrUnavailable)
	if unknown {
		// If the commit appears in the change log later, the new origin makes it look
		// like another node's, so the watchers are told then. It may instead have
		// appeared already and been skipped as ours, so they are told now as well.
		s.origin.Store(rand.Int64())
	}
	if needsEntry && (err == nil || unknown) {
		s.notifyWatchers(entry)
	}
	return err
}

func validate(change *store.Change) error {
	for _, l := range linksOf(change) {
		if int64(l.ID) <= 0 || len(l.Codes) == 0 {
			return errors.New("a link needs a positive id and a code")
		}
	}
	seen := make(map[store.RecordKey]bool, len(change.Records))
	for _, w := range change.Records {
		if seen[w.RecordKey] {
			return errors.New("a record appears twice in one change")
		}
		seen[w.RecordKey] = true
	}
	return nil
}

// begin starts a batch with a transaction that is durable whatever the
// server's defaults are, and that frees its locks if this node is silent
// for as long as the timeout.
func begin(timeout time.Duration) *pgx.Batch {
	var b pgx.Batch
	b.Queue(`begin isolation level read committed`)
	b.Queue(`select set_config('idle_in_transaction_session_timeout', $1, true),
		case current_setting('synchronous_commit') when 'off' then set_config('synchronous_commit', 'on', true) end`,
		strconv.FormatInt(timeout.Milliseconds(), 10))
	return &b
}

// write runs fn, which begins a transaction and commits it unless it fails.
func (s *Store) write(caller context.Context, timeout time.Duration, fn connFunc) error {
	if err := s.checkFormat(); err != nil {
		return err
	}
	err := s.primary.call(caller, writes, timeout, func(ctx context.Context, conn *pgx.Conn) error {
		err := fn(ctx, conn)
		if err != nil && !conn.IsClosed() {
			_, _ = conn.Exec(ctx, `rollback`) // failing that, the pool drops the connection
		}
		return err
	})
	if err == nil {
		s.refused.Store(false)
	} else if errors.Is(err, store.ErrDiskFull) || errors.Is(err, store.ErrUnavailable) && caller.Err() == nil {
		s.refused.Store(true)
	}
	return err
}

// writeBatch runs statements as a transaction, in one round trip.
func (s *Store) writeBatch(ctx context.Context, statements *pgx.Batch) error {
	b := begin(writeTimeout)
	b.QueuedQueries = append(b.QueuedQueries, statements.QueuedQueries...)
	b.Queue(`commit`)
	return s.write(ctx, writeTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.SendBatch(ctx, b).Close()
	})
}

// queueEach queues a query whose rows are each scanned into columns, and then
// handled by fn.
func queueEach(b *pgx.Batch, sql string, args, columns []any, fn func() error) {
	b.Queue(sql, args...).Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, columns, fn)
		return err
	})
}

// each is queueEach for a query on its own. It stops when ctx ends, even among
// rows that have already arrived.
func each(ctx context.Context, conn *pgx.Conn, sql string, args, columns []any, fn func() error) error {
	rows, _ := conn.Query(ctx, sql, args...) // ForEachRow returns the error
	_, err := pgx.ForEachRow(rows, columns, func() error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return fn()
	})
	return err
}

// bytea turns text into a bytea argument. It is never nil, which would be null.
func bytea[T ~string | ~[]byte](text T) []byte { return append([]byte{}, text...) }
