package links

import (
	"context"
	"sync"

	"hop/encode"
	"hop/store"
)

// reservation is how many numbers are taken from the counter at a time. Those
// that are unused when the process ends are skipped for good.
const reservation = 4096

// mint hands out the counter's numbers and their codes.
type mint struct {
	store store.Store

	mu        sync.Mutex
	coder     *encode.Coder
	next, end uint64
	// spare brings the next range, which is asked for when half of this one is left.
	spare chan reserved
}

type reserved struct {
	first uint64
	err   error
}

func (m *mint) reserve(ctx context.Context) reserved {
	first, err := m.store.ReserveIDs(ctx, reservation)
	return reserved{first, err}
}

func (m *mint) nextRange(ctx context.Context) reserved {
	if spare := m.spare; spare != nil {
		m.spare = nil
		if r := <-spare; r.err == nil {
			return r
		}
	}
	return m.reserve(ctx)
}

func (m *mint) take(ctx context.Context) (serial uint64, code string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.coder == nil {
		key, err := store.Secret(ctx, m.store, "codes")
		if err != nil {
			return 0, "", err
		}
		m.coder = encode.New(key)
	}
	if m.next == m.end {
		r := m.nextRange(ctx)
		if r.err != nil {
			return 0, "", r.err
		}
		m.next, m.end = r.first, r.first+reservation
	}
	if m.end-m.next == reservation/2 {
		spare := make(chan reserved, 1)
		m.spare = spare
		go func() { spare <- m.reserve(context.WithoutCancel(ctx)) }()
	}
	serial = m.next
	m.next++
	code, err = m.coder.Code(serial)
	return serial, code, err
}

// identify gives a link a new id and, unless it has codes, a generated code.
func (s *Service) identify(ctx context.Context, l *store.Link, codeLength int) error {
	for {
		serial, code, err := s.mint.take(ctx)
		if err != nil {
			return err
		}
		l.ID = store.NewLinkID(l.CreatedAt, serial)
		if len(l.Codes) > 0 {
			return nil
		}
		if codeLength > encode.Length {
			code = encode.Random(codeLength)
		}
		if !s.reserved(code) {
			l.Codes = []store.Code{{Text: code}}
			return nil
		}
	}
}
