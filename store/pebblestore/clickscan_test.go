package pebblestore

import (
	"testing"

	"hop/store/storetest"
)

func TestClickScans(t *testing.T) {
	storetest.RunClickScans(t, open(t, t.TempDir(), Options{Create: true}))
}
