package pebblestore

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"hop/store"
	"hop/store/internal/segment"
)

// indexer keeps the search index up to date. Only one call of Build may run at a time.
type indexer struct {
	store *Store
	size  int
	// markUpTo is at least the last id of every segment, also of one that is being built.
	// Commits mark the links up to it as changed, so a new link seldom costs a write here.
	markUpTo atomic.Uint64
	running  sync.WaitGroup
}

// hostsLock keeps a segment from storing the host of a link that is being purged.
const hostsLock = "hosts"

// load must be called before the first write.
func (x *indexer) load(v view) error {
	keys := prefixRange(spaceSegment)
	keys.reverse = true
	return v.scan(keys, func(_, value []byte) error {
		x.markUpTo.Store(uint64(trailingID(value)))
		return errStop
	})
}

// run works until the store is closed.
func (x *indexer) run() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		<-x.store.closing
		cancel()
	}()
	segment.Maintain(ctx, x, x.size, x.store.Watch, func(err error) {
		if !errors.Is(err, store.ErrDiskFull) && !errors.Is(err, store.ErrUnavailable) { // those are logged where they arise
			x.store.log.Warn("cannot update the search index, so searches may be slow", "error", err)
		}
	})
}

// markChanged adds to a write what the index needs to know of a link's new version.
func (x *indexer) markChanged(w *write, l *store.Link) error {
	if uint64(l.ID) > x.markUpTo.Load() {
		return nil
	}
	w.set(changeKey(l), []byte{statusByte(l.Status())})
	if l.State != store.Purged {
		return nil
	}
	upToLink := keyRange{lower: []byte{spaceSegment}, upper: idKey(spaceSegment, l.ID+1), reverse: true}
	return w.scan(upToLink, func(key, value []byte) error {
		if l.ID <= trailingID(value) {
			w.delete(pageKey(trailingID(key), segment.HostsPage))
		}
		return errStop
	})
}

// Backlogs implements segment.Index.
func (x *indexer) Backlogs(ctx context.Context) (backlogs []segment.Backlog, err error) {
	err = x.store.view(ctx, func(v view) error {
		spans, err := v.spans()
		if err != nil {
			return err
		}
		for _, span := range spans {
			backlogs = append(backlogs, segment.Backlog{Span: span})
		}
		return v.scan(prefixRange(spaceChanged), func(key, value []byte) error {
			c, err := unpackChange(key, value)
			backlog := &backlogs[segment.Locate(spans, c.id)]
			backlog.Changes++
			backlog.Purged = backlog.Purged || c.purged
			return err
		})
	})
	return backlogs, err
}

// Build implements segment.Index.
func (x *indexer) Build(ctx context.Context, span segment.Span) (_ segment.Span, ok bool, err error) {
	if err := x.store.Ready(ctx); err != nil {
		return span, false, err
	}
	if span.IsTail() {
		if span, ok, err = x.startMarking(ctx, span); !ok || err != nil {
			return span, false, err
		}
	}
	var pages, marks [][]byte
	err = x.store.view(ctx, func(v view) (err error) {
		if span, _, err = v.cut(span, x.size); err != nil {
			return err
		}
		pages, marks, err = v.buildSegment(span)
		return err
	})
	if err == nil {
		err = x.store.write(ctx, []string{hostsLock}, func(w *write) error { return w.putSegment(span, pages, marks) })
	}
	return span, err == nil, err
}

// startMarking picks the part of the tail that gets the next segment, if it has enough links.
// Once it has returned, each commit in that part has either been applied or leaves marks.
func (x *indexer) startMarking(ctx context.Context, tail segment.Span) (part segment.Span, ok bool, err error) {
	err = x.store.view(ctx, func(v view) (err error) {
		part, ok, err = v.cut(tail, x.size)
		return err
	})
	if !ok || err != nil {
		return part, false, err
	}
	x.markUpTo.Store(max(x.markUpTo.Load(), uint64(part.Last)))
	// A commit reads markUpTo while it holds its locks.
	return part, true, x.store.locks.awaitHolders(ctx)
}

// cut is segment.Cut for the stored links.
func (v view) cut(span segment.Span, size int) (_ segment.Span, ok bool, err error) {
	var ids []store.LinkID
	err = v.scan(spanRange(spaceID, span), func(key, _ []byte) error {
		ids = append(ids, trailingID(key))
		if len(ids) > segment.MostLinks(size) {
			return errStop
		}
		return nil
	})
	span, ok = segment.Cut(span, ids, size)
	return span, ok, err
}

// buildSegment returns the pages of a span's segment, and the marks of the changes that they include.
func (v view) buildSegment(span segment.Span) (pages, marks [][]byte, err error) {
	builder := segment.NewBuilder(span)
	if err := v.eachLinkIn(span, builder.Add); err != nil {
		return nil, nil, err
	}
	err = v.scan(spanRange(spaceChanged, span), func(key, _ []byte) error {
		marks = append(marks, bytes.Clone(key))
		return nil
	})
	return builder.Pages(), marks, err
}

// putSegment stores a segment and deletes the marks that it includes, which must be in order.
func (w *write) putSegment(span segment.Span, pages, marks [][]byte) error {
	purgedSince := false
	err := w.scan(spanRange(spaceChanged, span), func(key, value []byte) error {
		if len(marks) > 0 && bytes.Equal(key, marks[0]) {
			// Unlike Delete, this leaves no tombstone for searches to step over once it has met the mark.
			_ = w.batch.SingleDelete(key, nil)
			marks = marks[1:]
			return nil
		}
		c, err := unpackChange(key, value)
		purgedSince = purgedSince || c.purged
		return err
	})
	w.set(idKey(spaceSegment, span.First), appendID(nil, span.Last))
	for page, data := range pages {
		w.set(pageKey(span.First, segment.Page(page)), data)
	}
	if purgedSince {
		w.delete(pageKey(span.First, segment.HostsPage))
	}
	return err
}
