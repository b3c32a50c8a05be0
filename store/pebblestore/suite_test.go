package pebblestore_test

import (
	"testing"

	"hop/internal/testutil/pebbletest"
	"hop/store"
	"hop/store/storetest"
)

func TestSuite(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return pebbletest.New(t) })
}
