// Package encode turns the numbers of a counter into short codes that do not
// reveal their order.
package encode

import "crypto/rand"

const (
	alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	base     = 62

	// Length is the number of characters in a code.
	Length = 7
	// capacity is the number of different codes, 62^7.
	capacity uint64 = highSize * lowSize

	highSize = base * base * base
	lowSize  = highSize * base
)

// base62 writes n, which is below capacity, with Length digits.
func base62(n uint64) string {
	var digits [Length]byte
	for i := Length - 1; i >= 0; i-- {
		digits[i] = alphabet[n%base]
		n /= base
	}
	return string(digits[:])
}

// Random returns an unguessable code of the given length.
func Random(length int) string {
	code := make([]byte, 0, length)
	var random [64]byte
	for len(code) < length {
		_, _ = rand.Read(random[:]) // never fails
		for _, b := range random {
			// Six bits, drawn again when past the alphabet, favour no character.
			if digit := b & 63; digit < base && len(code) < length {
				code = append(code, alphabet[digit])
			}
		}
	}
	return string(code)
}
