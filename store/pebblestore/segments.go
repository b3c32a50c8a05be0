package pebblestore

import (
	"cmp"
	"encoding/binary"
	"math"

	"hop/store"
	"hop/store/internal/segment"
)

// This file reads the search index, which package segment describes. indexer.go writes it.

func pageKey(first store.LinkID, page segment.Page) []byte {
	return binary.BigEndian.AppendUint16(idKey(spaceSegmentPage, first), uint16(page))
}

// changeKey is the mark of one version of a link. So no mark is written twice, and
// deleting the marks that a segment has taken in cannot lose a later change.
func changeKey(l *store.Link) []byte {
	return binary.BigEndian.AppendUint64(idKey(spaceChanged, l.ID), l.Version)
}

// change is a mark in spaceChanged.
type change struct {
	id     store.LinkID
	purged bool
}

func unpackChange(key, value []byte) (change, error) {
	if len(key) != 17 || len(value) != 1 || value[0] > statusByte(store.StatusPurged) {
		return change{}, corruptError("the mark of a changed link", key)
	}
	return change{trailingID(key[:9]), value[0] == statusByte(store.StatusPurged)}, nil
}

func unpackSpan(key, value []byte) (segment.Span, error) {
	span := segment.Span{First: trailingID(key), Last: trailingID(value), Indexed: true}
	if len(key) != 9 || len(value) != 8 || span.Last < span.First || span.Last > math.MaxInt64 {
		return span, corruptError("the segment", key)
	}
	return span, nil
}

// spanRange returns the keys of a space that start with an id of the span.
func spanRange(space byte, span segment.Span) keyRange {
	return keyRange{lower: idKey(space, span.First), upper: idKey(space, span.Last+1)}
}

// spans returns the spans of all ids, in order.
func (v view) spans() ([]segment.Span, error) {
	var indexed []segment.Span
	err := v.scan(prefixRange(spaceSegment), func(key, value []byte) error {
		span, err := unpackSpan(key, value)
		indexed = append(indexed, span)
		return err
	})
	if err != nil {
		return nil, err
	}
	return segment.FillGaps(indexed), nil
}

func (v view) pagesOf(span segment.Span) segment.Reader {
	return func(page segment.Page) ([]byte, error) { return get(v, pageKey(span.First, page)) }
}

// changedIn returns the changed links of a span in order, and whether one was purged.
func (v view) changedIn(span segment.Span) (ids []store.LinkID, purged bool, err error) {
	err = v.scan(spanRange(spaceChanged, span), func(key, value []byte) error {
		c, err := unpackChange(key, value)
		if len(ids) == 0 || ids[len(ids)-1] != c.id {
			ids = append(ids, c.id)
		}
		purged = purged || c.purged
		return err
	})
	return ids, purged, err
}

// eachLinkIn calls fn for the links of a span, in order of id.
func (v view) eachLinkIn(span segment.Span, fn func(*store.Link)) error {
	codes, err := v.lookupIter(spaceCode)
	if err != nil {
		return err
	}
	defer codes.Close()
	return v.scan(spanRange(spaceID, span), func(key, pointer []byte) error {
		if len(pointer) < 2 || !codes.SeekPrefixGE(pointer[1:]) {
			return cmp.Or(readError(codes.Error()), corruptError("the index entry", key))
		}
		value, err := codes.ValueAndErr()
		if err != nil {
			return readError(err)
		}
		l, err := unpackCode(value)
		if err != nil {
			return err
		}
		if l.ID != trailingID(key) {
			return corruptError("the index entry", key)
		}
		fn(&l)
		return nil
	})
}
