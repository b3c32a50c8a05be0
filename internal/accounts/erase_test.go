package accounts

import (
	"context"
	"errors"
	"testing"

	"hop/internal/access"
	"hop/internal/accounts/erasure"
	"hop/internal/platform/fault"
)

func TestAnotherNodeFinishesAnInterruptedErasure(t *testing.T) {
	s := newSite(t)
	add := func() error {
		_, err := s.AddUser(s.ctx, access.Local(), NewUser{Name: "ada"})
		return err
	}
	s.expect("", add())
	cut := errors.New("the power is cut")
	var begun, finished erasure.Pass
	s.EraseWith(func(_ context.Context, p *erasure.Pass) error {
		begun = *p
		return cut
	})
	s.other.EraseWith(func(_ context.Context, p *erasure.Pass) error {
		finished = *p
		return nil
	})
	if _, err := s.EraseUser(s.ctx, access.Local(), "ada", false); !errors.Is(err, cut) {
		t.Fatalf("the erasure gave %v", err)
	}
	s.expect(fault.Conflict, add())

	s.expect("", s.other.FinishErasures(s.ctx))
	if finished.Name != "ada" || finished.Pseudonym != begun.Pseudonym {
		t.Errorf("it began as %s, and finished %q as %s", begun.Pseudonym, finished.Name, finished.Pseudonym)
	}
	s.expect("", add())
}
