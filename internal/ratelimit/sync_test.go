package ratelimit

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"testing"
	"testing/synctest"
	"time"

	"hop/internal/testutil/pebbletest"
)

func TestNodesShareCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := pebbletest.New(t)
		ctx, cancel := context.WithCancel(t.Context())
		defer synctest.Wait()
		defer cancel()
		link := &flaky{Store: shared}
		const rules = `{name="daily", limit=100}, {name="misses", limit=5, window="1h"}`
		a, b := limiter(t, link, nil, rules), limiter(t, &flaky{Store: shared}, nil, rules)
		go a.Run(ctx)
		go b.Run(ctx)
		synctest.Wait()
		expect := func(when string, wait time.Duration, wantA, wantB int64) {
			t.Helper()
			time.Sleep(wait)
			synctest.Wait()
			left := func(l *Limiter) int64 { return l.Create(member, 101, nil).allowances[0].remaining }
			if left(a) != wantA || left(b) != wantB {
				t.Fatalf("%s: %d and %d are left, want %d and %d", when, left(a), left(b), wantA, wantB)
			}
		}

		a.Create(member, 10, nil)
		b.Create(member, 20, nil)
		admitted(func() bool { return a.Miss(home) == 0 })
		expect("after a sync", 2*time.Second, 70, 70)
		if b.Miss(home) == 0 {
			t.Error("misses are not shared")
		}

		link.down.Store(true)
		a.Create(member, 1, nil)
		b.Create(member, 5, nil)
		expect("cut off", 5*time.Second, 69, 65)
		a.Create(member, 2, nil)
		link.down.Store(false)
		expect("back", 3*time.Second, 62, 62)

		link.loseReply.Store(true)
		a.Create(member, 2, nil)
		expect("writing again and again", 5*time.Second, 60, 60)
		link.loseReply.Store(false)

		expect("idle", 2*nodeCountersLife, 60, 60)
		if err := shared.Sweep(ctx, time.Now()); err != nil {
			t.Fatal(err)
		}
		expect("swept", 2*time.Second, 60, 60)
		a.Create(member, 10, nil)
		expect("used after the sweep", 2*time.Second, 50, 50)
	})
}

func TestNodeCountersAreBounded(t *testing.T) {
	for size, want := range map[int]int{10: maxBatches, maxRecordBytes / 4: 4, 2 * maxRecordBytes: 1} {
		var b nodeCounters
		for n := range uint64(100) {
			b.add(batch{n, make([]byte, size)})
		}
		if len(b.Batches) != want || b.Batches[want-1].Number != 99 {
			t.Errorf("batches of %d bytes: kept %d, want %d", size, len(b.Batches), want)
		}
	}
}

func TestIncrementLayout(t *testing.T) {
	data, err := binary.Append(nil, binary.BigEndian, increment{Table: 1, Key: 2, First: 3, Last: 4, Count: 5, Window: 6})
	const want = "01" + "0000000000000002" + "0000000000000003" + "0000000000000004" + "0000000000000005" + "0000000000000006"
	if got := hex.EncodeToString(data); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}
