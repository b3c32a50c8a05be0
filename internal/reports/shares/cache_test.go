package shares

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestAReloadLoopDrawsSeldom(t *testing.T) {
	for name, c := range map[string]struct {
		takes time.Duration
		err   error
		draws int
	}{
		"a quick page":  {time.Millisecond, nil, 10},
		"a slow page":   {20 * time.Second, nil, 2},
		"a quick error": {time.Millisecond, errors.New("the store is away"), 100},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cache, draws := newPageCache(time.Now), 0
				hungUp, cancel := context.WithCancel(t.Context())
				cancel()
				var readers sync.WaitGroup
				// A reload comes each second for ten minutes, and each reader hangs up at once.
				for range 600 {
					readers.Go(func() {
						page, err := cache.get(hungUp, "key", func(ctx context.Context) ([]byte, error) {
							draws++
							time.Sleep(c.takes)
							return []byte("page"), cmp.Or(c.err, ctx.Err())
						})
						if string(page) != "page" || !errors.Is(err, c.err) {
							t.Errorf("got %q and %v", page, err)
						}
					})
					time.Sleep(time.Second)
				}
				readers.Wait()
				if draws != c.draws {
					t.Errorf("drew %d times, want %d", draws, c.draws)
				}
			})
		})
	}
}

func TestOnePageIsDrawnAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, began := newPageCache(time.Now), time.Now()
		var readers sync.WaitGroup
		for _, key := range []string{"a", "b", "c"} {
			readers.Go(func() {
				page, err := cache.get(t.Context(), key, func(context.Context) ([]byte, error) {
					time.Sleep(time.Second)
					return []byte(key), nil
				})
				if string(page) != key || err != nil {
					t.Errorf("%s got %q and %v", key, page, err)
				}
			})
		}
		readers.Wait()
		if took := time.Since(began); took != 3*time.Second {
			t.Errorf("three pages of a second each took %v", took)
		}
	})
}
