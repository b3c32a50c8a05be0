package pebblestore

import (
	"encoding/binary"
	"errors"

	"hop/store"
	"hop/store/internal/segment"
)

// decodeSearchIndex checks that an entry of the search index belongs to a segment or a link.
func (c *checker) decodeSearchIndex(key, value []byte) error {
	switch key[0] {
	case spaceSegment:
		span, err := unpackSpan(key, value)
		if err != nil {
			return err
		}
		if n := len(c.segments); n > 0 && span.First <= c.segments[n-1].Last {
			return errors.New("this segment of the search index overlaps the one before")
		}
		c.segments = append(c.segments, span)
	case spaceSegmentPage:
		if len(key) != 11 || segment.Page(binary.BigEndian.Uint16(key[9:])) >= segment.Pages || !c.segmentStartsAt(trailingID(key[:9])) {
			return errors.New("this page of the search index belongs to no segment")
		}
	case spaceChanged:
		mark, err := unpackChange(key, value)
		if err != nil {
			return err
		}
		_, err = c.linkByID(mark.id)
		if errors.Is(err, store.ErrNotFound) {
			return errors.New("a link that does not exist is marked as changed")
		}
		return err
	}
	return nil
}

func (c *checker) segmentStartsAt(id store.LinkID) bool {
	return len(c.segments) > 0 && c.segments[segment.Locate(c.segments, id)].First == id
}

// compareSegments builds each segment of the search index again, and compares it with the stored one.
func (c *checker) compareSegments() error {
	for _, span := range c.segments {
		err := c.compareSegment(span)
		if errors.Is(err, store.ErrCorrupt) {
			c.problem("the search index of the links from %s to %s: %v", span.First, span.Last, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) compareSegment(span segment.Span) error {
	changed, purged, err := c.changedIn(span)
	if err != nil {
		return err
	}
	expected := segment.NewChecker(span, changed, purged)
	if err := c.eachLinkIn(span, expected.Add); err != nil {
		return err
	}
	return expected.Compare(c.pagesOf(span))
}
