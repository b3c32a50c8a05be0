package visits

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"

	"hop/internal/platform/visitlog"
)

// tokens turns positions into ids and cursors. They are encrypted, because the
// distance between two positions would tell how many visits other people's links had.
//
// A token is one block: the position (8 bytes), a mark of its kind (4), and filler (4).
type tokens struct{ key cipher.Block }

const (
	idMark     = "id\x00\x00"
	cursorMark = "next"
)

func newTokens(key [32]byte) tokens {
	block, _ := aes.NewCipher(key[:]) // fails only for a wrong length
	return tokens{block}
}

func (t tokens) id(at visitlog.Position) string { return t.seal(at, idMark, 0) }

// cursor returns a cursor. A disguised one differs each time.
func (t tokens) cursor(at visitlog.Position, disguised bool) string {
	if disguised {
		return t.seal(at, cursorMark, rand.Uint32())
	}
	return t.seal(at, cursorMark, 0)
}

// seal writes hex, so that no token starts with a hyphen, which a command line and a spreadsheet would misread.
func (t tokens) seal(at visitlog.Position, mark string, filler uint32) string {
	block := binary.BigEndian.AppendUint64(make([]byte, 0, aes.BlockSize), uint64(at))
	block = binary.BigEndian.AppendUint32(append(block, mark...), filler)
	t.key.Encrypt(block, block)
	return hex.EncodeToString(block)
}

func (t tokens) parseCursor(text string) (visitlog.Position, bool) {
	block, err := hex.DecodeString(text)
	if err != nil || len(block) != aes.BlockSize {
		return 0, false
	}
	t.key.Decrypt(block, block)
	return visitlog.Position(binary.BigEndian.Uint64(block)), string(block[8:12]) == cursorMark
}
