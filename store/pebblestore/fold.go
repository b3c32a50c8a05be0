package pebblestore

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"hop/store"
)

// appendFolded is store.AppendFold for bytes that are mostly ASCII, which it
// folds eight at a time. It leaves out bytes that are not text.
func appendFolded(dst, data []byte) []byte {
	const ones, topBits = 0x0101010101010101, 0x8080808080808080
	for len(data) > 0 {
		if len(data) >= 8 && data[0] < utf8.RuneSelf {
			// The first sum sets the top bit of each byte from 'A' up, and the second
			// of each byte past 'Z'. Only a byte that is not ASCII can carry into the
			// next, and everything from that byte on is dropped again below.
			word := binary.LittleEndian.Uint64(data)
			upper := (word + (0x80-'A')*ones) &^ (word + (0x80-'Z'-1)*ones) & topBits
			dst = binary.LittleEndian.AppendUint64(dst, word|upper>>2)
			if word&topBits == 0 {
				data = data[8:]
			} else {
				ascii := bits.TrailingZeros64(word&topBits) / 8
				dst = dst[:len(dst)-8+ascii]
				data = data[ascii:]
			}
			continue
		}
		r, width := utf8.DecodeRune(data)
		if width > 1 || r != utf8.RuneError {
			dst = store.AppendFold(dst, string(data[:width]))
		}
		data = data[width:]
	}
	return dst
}
