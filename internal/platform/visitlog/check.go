package visitlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"hop/store"
)

// Check reads every block, and describes the faults that it finds. Others may write meanwhile.
func (l *Log) Check(ctx context.Context) (problems []string, err error) {
	end, err := l.End(ctx)
	if err != nil {
		return nil, err
	}
	// next is the lowest position that the next visit may have.
	var next Position
	for s, err := range l.eachSummary(ctx, everything) {
		if err == nil {
			next, err = l.checkBlock(ctx, s, next)
		}
		if err == nil && next > end {
			end, err = l.End(ctx)
		}
		switch {
		case errors.Is(err, store.ErrCorrupt):
			problems = append(problems, err.Error())
		case err != nil:
			return problems, err
		case next > end:
			problems = append(problems, fmt.Sprintf("the block of visits %s lies past the end of the log", s.start.key()))
		}
	}
	return problems, nil
}

// checkBlock gives store.ErrCorrupt unless a block matches its summary and has no position
// below next. It returns the position after the block's last.
func (l *Log) checkBlock(ctx context.Context, s summary, next Position) (Position, error) {
	b, err := l.loadBlock(ctx, s.start)
	if err != nil {
		return next, err
	}
	for _, v := range b.visits {
		if v.Position < max(next, s.start) {
			return next, fmt.Errorf("%w: the block of visits %s is out of order", store.ErrCorrupt, s.start.key())
		}
		next = v.Position + 1
	}
	if bytes.Equal(b.packSummary(), s.packed) {
		return next, nil
	}
	// The block may have been rewritten or removed since its summary was read.
	present, err := l.store.Record(ctx, summaryKind, s.start.key())
	switch {
	case errors.Is(err, store.ErrNotFound):
		return next, nil
	case err == nil && bytes.Equal(present.Value, s.packed):
		return next, fmt.Errorf("%w: the block of visits %s is missing, or differs from its summary", store.ErrCorrupt, s.start.key())
	}
	return next, err
}
