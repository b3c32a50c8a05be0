package links

import (
	"context"
	"fmt"
	"sync"

	"hop/encode"
	"hop/store"
)

// rangeSize is how many numbers are taken from the counter at a time. Those
// that are unused when the process ends are skipped for good.
const rangeSize = 4096

// codeGenerator hands out the counter's numbers and their codes.
type codeGenerator struct {
	store store.Store

	mu        sync.Mutex
	coder     *encode.Coder
	next, end uint64
	// prefetched delivers the next range, which is asked for when half of this one is left.
	prefetched chan reservedRange
}

type reservedRange struct {
	first uint64
	err   error
}

func (g *codeGenerator) reserve(ctx context.Context) reservedRange {
	first, err := g.store.ReserveIDs(ctx, rangeSize)
	return reservedRange{first, err}
}

func (g *codeGenerator) nextRange(ctx context.Context) reservedRange {
	if prefetched := g.prefetched; prefetched != nil {
		g.prefetched = nil
		if r := <-prefetched; r.err == nil {
			return r
		}
	}
	return g.reserve(ctx)
}

func (g *codeGenerator) take(ctx context.Context) (serial uint64, code string, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.coder == nil {
		key, err := store.Secret(ctx, g.store, "codes")
		if err != nil {
			return 0, "", fmt.Errorf("reading the key of generated codes: %w", err)
		}
		g.coder = encode.New(key)
	}
	if g.next == g.end {
		r := g.nextRange(ctx)
		if r.err != nil {
			return 0, "", fmt.Errorf("reserving link numbers: %w", r.err)
		}
		g.next, g.end = r.first, r.first+rangeSize
	}
	if g.end-g.next == rangeSize/2 {
		prefetched := make(chan reservedRange, 1)
		g.prefetched = prefetched
		go func() { prefetched <- g.reserve(context.WithoutCancel(ctx)) }()
	}
	serial = g.next
	g.next++
	code, err = g.coder.Code(serial)
	return serial, code, err
}

// assignID gives a link a new id and, unless it has codes, a generated code.
func (s *Service) assignID(ctx context.Context, l *store.Link, codeLength int) error {
	for {
		serial, code, err := s.generator.take(ctx)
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
