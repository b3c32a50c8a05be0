package encode

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
)

// errExhausted means that the counter has passed the last code.
var errExhausted = errors.New("all seven-character codes have been issued")

const rounds = 10

// Coder maps each number below capacity to a code of its own. It is safe for
// concurrent use. For a given key the mapping never changes.
type Coder struct {
	block     cipher.Block
	high, low uint64
}

// New returns the Coder for a secret key.
func New(key [32]byte) *Coder {
	block, _ := aes.NewCipher(key[:]) // fails only for other key sizes
	return &Coder{block: block, high: highSize, low: lowSize}
}

// Code returns the code of a number.
func (c *Coder) Code(n uint64) (string, error) {
	if n >= capacity {
		return "", errExhausted
	}
	return base62(c.permute(n)), nil
}

// permute is a Feistel network on parts of unequal size, since 62^7 is not a
// square. Each round adds a function of one part to the other, modulo that
// part's size, which can be undone whatever the function is.
func (c *Coder) permute(n uint64) uint64 {
	high, low := n/c.low, n%c.low
	for round := byte(0); round < rounds; round += 2 {
		high = (high + c.mix(round, low)%c.high) % c.high
		low = (low + c.mix(round+1, high)%c.low) % c.low
	}
	return high*c.low + low
}

func (c *Coder) mix(round byte, part uint64) uint64 {
	block := [aes.BlockSize]byte{0: round}
	binary.BigEndian.PutUint64(block[8:], part)
	c.block.Encrypt(block[:], block[:])
	return binary.BigEndian.Uint64(block[:])
}
