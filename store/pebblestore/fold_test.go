package pebblestore

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"hop/store"
)

// The prefilter of a scan may let too much through, but never too little.
func TestFoldedLinkHoldsItsFoldedText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := sample(rapid.Uint64().Draw(t, "n"), 1)
		l.Title = rapid.StringN(0, 300, -1).Draw(t, "title") + "@AZ[`az{İ\u212a"
		packed, err := store.AppendLink(nil, &l)
		if folded := appendFolded(nil, packed); err != nil || !bytes.Contains(folded, []byte(store.Fold(l.Title))) {
			t.Fatalf("folded to %q, %v", folded, err)
		}
	})
}

func TestFoldingByWordsAgreesWithFold(t *testing.T) {
	character := rapid.OneOf(rapid.RuneFrom([]rune("@AZ[`az{\x00\x7f")), rapid.Rune())
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(character).Draw(t, "text")
		if got := appendFolded(nil, []byte("\xff"+text)); string(got) != store.Fold(text) {
			t.Fatalf("folded to %q", got)
		}
	})
}
