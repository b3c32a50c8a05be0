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

func TestWorkspaces(t *testing.T) { storetest.RunWorkspaces(t, pebbletest.New(t)) }
