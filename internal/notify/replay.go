package notify

import (
	"context"
	"fmt"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

// Replay puts a dead delivery back in its queue, under the same id, or ends
// the wait of a pending one that has failed.
func (s *Service) Replay(ctx context.Context, caller access.Caller, id string) (Delivery, error) {
	var replayed Delivery
	err := store.Retry(ctx, func() error {
		f, err := s.findDelivery(ctx, caller, id)
		if err != nil {
			return err
		}
		var writes []store.RecordWrite
		switch {
		case f.status == Delivered:
			return fault.New(fault.Conflict, "the message has arrived, so it is not sent again")
		case f.status == Dead:
			f.Row, writes = s.requeue(f.Row)
		case f.Value.Attempts > 0:
			f.Value.Due = s.now()
			writes = append(writes, queueTable.Put(f.Row))
		}
		if err := s.commit(ctx, writes...); err != nil {
			return fmt.Errorf("queueing delivery %s again: %w", id, err)
		}
		f.status = Pending
		replayed = f.view(s.now())
		return nil
	})
	return replayed, err
}

// requeue returns a dead delivery as a pending one, and the writes that move it into the queue.
func (s *Service) requeue(dead store.Row[delivery]) (store.Row[delivery], []store.RecordWrite) {
	row := store.Row[delivery]{Key: dead.Key, Value: dead.Value}
	row.Value.Attempts, row.Value.Due = 0, s.now()
	return row, []store.RecordWrite{deadTable.Delete(dead), queueTable.Put(row)}
}

// ReplayDead replays all of a channel's dead deliveries but its tests, and returns how many.
func (s *Service) ReplayDead(ctx context.Context, caller access.Caller, ref string) (int, error) {
	l, err := s.find(ctx, caller, ref)
	if err != nil {
		return 0, err
	}
	replayed := 0
	rest := store.RecordRange{Prefix: l.id + "-", Limit: batchSize}
	for more := true; more; {
		err := store.Retry(ctx, func() error {
			rows, err := deadTable.List(ctx, s.store, rest)
			if err != nil {
				return err
			}
			var writes []store.RecordWrite
			count := 0
			for _, row := range rows {
				if row.Live(s.now()) && row.Value.Type != testType && l.mayKnow(&row.Value) {
					_, move := s.requeue(row)
					writes = append(writes, move...)
					count++
				}
			}
			if err := s.commit(ctx, writes...); err != nil {
				return err
			}
			replayed += count
			more = len(rows) == batchSize
			if more {
				rest.After = rows[len(rows)-1].Key
			}
			return nil
		})
		if err != nil {
			return replayed, fmt.Errorf("queueing the dead deliveries of channel %s again: %w", l.id, err)
		}
	}
	return replayed, nil
}
