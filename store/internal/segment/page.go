package segment

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"time"

	"hop/store"
)

// Page numbers the parts in which a segment is stored, so that a search reads only a few.
type Page uint16

// The first two pages have a value for each row. Each of the others is a series of
// lists: a name and its rows, both preceded by their length as a varint.
const (
	idsPage   Page = iota // each id less the one before
	timesPage             // a rowTimes
	// HostsPage has a list for each host, by its name. It is the only page that holds
	// any text of a link, so a purge deletes it. A search can do without it.
	HostsPage
	firstFactPage // lists by the digest of a fact
	firstTextPage = firstFactPage + factPages
	// Pages is the number of pages in a segment.
	Pages = firstTextPage + textBuckets/bucketsPerPage

	factPages      = 32
	bucketsPerPage = 16
)

// Reader returns a page of one segment, or nil if it is not stored.
type Reader func(Page) ([]byte, error)

func (read Reader) required(page Page) ([]byte, error) {
	data, err := read(page)
	if data == nil && err == nil {
		return nil, fmt.Errorf("%w: page %d of a segment of the search index is missing", store.ErrCorrupt, page)
	}
	return data, err
}

var errDamaged = fmt.Errorf("%w: a page of the search index cannot be read", store.ErrCorrupt)

func appendList(page []byte, name string, packedRows []byte) []byte {
	page = append(binary.AppendUvarint(page, uint64(len(name))), name...)
	return append(binary.AppendUvarint(page, uint64(len(packedRows))), packedRows...)
}

func eachList(page []byte, fn func(name, packedRows []byte)) error {
	for len(page) > 0 {
		var fields [2][]byte
		for i := range fields {
			n, width := binary.Uvarint(page)
			if width <= 0 || n > uint64(len(page)-width) {
				return errDamaged
			}
			fields[i], page = page[width:width+int(n)], page[width+int(n):]
		}
		fn(fields[0], fields[1])
	}
	return nil
}

// row is the position of a link in its segment, in order of id.
type row = uint16

// appendRows packs rising rows as a Rice code of their gaps, from the lowest bit of each
// byte up. Four bits give k. Then each gap is gap>>k zeros, a one, and its low k bits.
// A list of most rows is thus a bitmap, and a list of one row in a hundred takes a byte a row.
func appendRows(dst []byte, rows []row) []byte {
	k := uint(bits.Len(uint(rows[len(rows)-1])/uint(len(rows))|1) - 1)
	word, used := uint64(k), uint(4)
	next := uint(0)
	for _, r := range rows {
		gap := uint(r) - next
		next = uint(r) + 1
		for used += gap >> k; used >= 32; used -= 32 {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(word))
			word >>= 32
		}
		word |= uint64(gap&(1<<k-1)<<1|1) << used
		used += k + 1
	}
	for ; used > 0; used -= min(used, 8) {
		dst = append(dst, byte(word))
		word >>= 8
	}
	return dst
}

// unpackRows appends the rows that appendRows packed. Damaged bytes give wrong rows.
func unpackRows(rows []row, packed []byte) []row {
	if len(packed) == 0 {
		return rows
	}
	k := uint(packed[0] & 15)
	word, left := uint64(packed[0]>>4), uint(4)
	packed = packed[1:]
	for next := uint(0); ; {
		for ; left <= 56 && len(packed) > 0; left += 8 {
			word |= uint64(packed[0]) << left
			packed = packed[1:]
		}
		zeros := uint(bits.TrailingZeros64(word))
		switch {
		case word == 0 && len(packed) == 0:
			return rows
		case zeros >= 32:
			next += 32 << k
			word >>= 32
			left -= 32
		default:
			next += zeros<<k | uint(word>>(zeros+1))&(1<<k-1)
			rows = append(rows, row(next))
			next++
			word >>= zeros + 1 + k
			left -= zeros + 1 + k
		}
	}
}

func readIDs(ids []store.LinkID, read Reader) ([]store.LinkID, error) {
	page, err := read.required(idsPage)
	for id := store.LinkID(0); len(page) > 0; {
		step, width := binary.Uvarint(page)
		if width <= 0 {
			return nil, errDamaged
		}
		id += store.LinkID(step)
		ids = append(ids, id)
		page = page[width:]
	}
	return ids, err
}

// rowTimes is what decides a link's availability and the filters on its times. The
// times are seconds since 1970, less the zero time's where a link may lack one.
// Each field is stored as a varint, less the same field of the row before.
type rowTimes [5]int64

const (
	createdAt = iota
	updatedAt
	startsAt
	expiresAt
	maxClicks
)

// zeroTime is time.Time{}.Unix().
const zeroTime = -62135596800

func timesOf(l *store.Link) rowTimes {
	return rowTimes{
		l.CreatedAt.Unix(), l.UpdatedAt.Unix(), l.StartsAt.Unix() - zeroTime, l.ExpiresAt.Unix() - zeroTime, int64(l.MaxClicks),
	}
}

func (t *rowTimes) copyTo(l *store.Link) {
	l.CreatedAt, l.UpdatedAt = time.Unix(t[createdAt], 0), time.Unix(t[updatedAt], 0)
	l.StartsAt, l.ExpiresAt = time.Unix(t[startsAt]+zeroTime, 0), time.Unix(t[expiresAt]+zeroTime, 0)
	l.MaxClicks = uint64(t[maxClicks])
}

func readTimes(times []rowTimes, read Reader) ([]rowTimes, error) {
	page, err := read.required(timesPage)
	for t := (rowTimes{}); len(page) > 0; times = append(times, t) {
		for i := range t {
			step, width := binary.Varint(page)
			if width <= 0 {
				return nil, errDamaged
			}
			t[i] += step
			page = page[width:]
		}
	}
	return times, err
}
