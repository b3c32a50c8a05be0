package notify

import (
	"context"
	"fmt"
	"time"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

// testsPerHour limits the test messages of anyone but an admin.
const testsPerHour = 20

// Test sends a message through a channel at once, even in its quiet hours, and
// returns what became of it. A test that fails is dead after its one attempt.
func (s *Service) Test(ctx context.Context, caller access.Caller, ref string) (Delivery, error) {
	l, err := s.find(ctx, caller, ref)
	if err != nil {
		return Delivery{}, err
	}
	if !l.active() {
		return Delivery{}, fault.New(fault.Conflict, "the channel sends nothing, because its owner is now a guest")
	}
	if !caller.Can(access.SkipLimits) {
		if err := s.countTest(ctx, caller.Name); err != nil {
			return Delivery{}, err
		}
	}
	row := newDelivery(l.id, newSerial(s.now()), testType, s.now())
	o := outcome{row: row, status: Delivered, inbox: l.Kind == Inbox}
	o.row.Value.Sealed = true
	o.row.Value.Detail = fmt.Sprintf("This channel works. Its messages come from %s.", s.config.Domains.Base)
	m, err := s.compose(ctx, &l, o.row, 0)
	if err != nil {
		return Delivery{}, err
	}
	if o.row.Value.recordAttempt(s.send(ctx, &l, m), s.now()) != Delivered {
		o.status = Dead
	}
	if err := s.commit(ctx, o.finish()...); err != nil {
		return Delivery{}, fmt.Errorf("saving the result of the test: %w", err)
	}
	return storedDelivery{o.row, o.status, &l}.view(s.now()), nil
}

func (s *Service) countTest(ctx context.Context, owner store.Owner) error {
	_, err := testTable.Update(ctx, s.store, string(owner), func(row *store.Row[int]) error {
		if now := s.now(); !row.Live(now) {
			row.Value, row.Expires = 0, now.Add(time.Hour)
		} else if row.Value >= testsPerHour {
			refused := fault.New(fault.RateLimited, "an account may send %d tests an hour; try again later", testsPerHour)
			refused.RetryAfter = row.Expires.Sub(now)
			return refused
		}
		row.Value++
		return nil
	})
	return err
}
