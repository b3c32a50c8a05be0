package pgstore

import (
	"testing"

	"hop/internal/testutil/pgtest"
	"hop/store/storetest"
)

func TestClickScans(t *testing.T) { storetest.RunClickScans(t, open(t, pgtest.URL(t))) }
