package encode

import (
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// unpermute runs the rounds backwards. That it undoes permute shows that no two numbers share a code.
func (c *Coder) unpermute(n uint64) uint64 {
	high, low := n/c.low, n%c.low
	for round := byte(rounds); round > 0; round -= 2 {
		low = (low + c.low - c.mix(round-1, high)%c.low) % c.low
		high = (high + c.high - c.mix(round-2, low)%c.high) % c.high
	}
	return high*c.low + low
}

func TestSmallDomainsArePermuted(t *testing.T) {
	for _, size := range [][2]uint64{{1, 7}, {2, 3}, {5, 25}, {base, base * base}} {
		c := New([32]byte{byte(size[0])})
		c.high, c.low = size[0], size[1]
		seen := make([]bool, c.high*c.low)
		for n := range uint64(len(seen)) {
			image := c.permute(n)
			if seen[image] {
				t.Fatalf("parts %v: %d is the image of two numbers", size, image)
			}
			seen[image] = true
		}
	}
}

func TestEveryCodeLeadsBackToItsNumber(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := New([32]byte(rapid.SliceOfN(rapid.Byte(), 32, 32).Draw(t, "key")))
		n := rapid.Uint64Range(0, capacity-1).Draw(t, "n")
		code, err := c.Code(n)
		if err != nil || len(code) != Length {
			t.Fatalf("Code(%d) = %q, %v", n, code, err)
		}
		var value uint64
		for _, digit := range code {
			value = value*base + uint64(strings.IndexRune(alphabet, digit))
		}
		if back := c.unpermute(value); back != n {
			t.Fatalf("%q leads back to %d, want %d", code, back, n)
		}
	})
}

// If these change, an installation would issue its old codes again. They were
// worked out apart from this package, with OpenSSL's AES.
func TestGoldenCodes(t *testing.T) {
	var key [32]byte
	for i := range key {
		key[i] = byte(i)
	}
	for n, want := range map[uint64]string{0: "gaCZLwy", 1: "R3QX4Gc", 2: "w17ILl3", 1073741824: "2wxFT5e", 3521614606207: "XVKnizZ"} {
		if got, err := New(key).Code(n); got != want || err != nil {
			t.Errorf("Code(%d) = %q, %v; want %q", n, got, err, want)
		}
	}
	if _, err := New(key).Code(capacity); !errors.Is(err, errExhausted) {
		t.Errorf("Code(capacity) gave %v, want errExhausted", err)
	}
}

func TestRandomCodesFavourNoCharacter(t *testing.T) {
	const each = 2000
	code := Random(base * each)
	if len(code) != base*each {
		t.Fatalf("got %d characters", len(code))
	}
	// The bounds are seven standard deviations; a bias from a remainder would be nine.
	for _, digit := range alphabet {
		if n := strings.Count(code, string(digit)); n < each-310 || n > each+310 {
			t.Errorf("%c came %d times, want about %d", digit, n, each)
		}
	}
}
