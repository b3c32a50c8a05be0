package pebblestore_test

import (
	"testing"

	"hop/internal/testutil/pebbletest"
	"hop/store/storetest"
)

func TestRetention(t *testing.T) { storetest.RunRetention(t, pebbletest.New(t)) }
