package pgstore

import (
	"testing"

	"hop/internal/testutil/pgtest"
	"hop/store/storetest"
)

func TestRetention(t *testing.T) { storetest.RunRetention(t, open(t, pgtest.URL(t))) }
