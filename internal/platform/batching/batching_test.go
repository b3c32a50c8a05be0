package batching

import (
	"runtime"
	"slices"
	"sync"
	"testing"
)

func TestEachCallerIsInOneBatchThatItsLeaderSeesWhole(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that callers queue up behind a leader
	const callers, limit = 500, 8
	var collector Collector[[]int]
	closed := make(chan []int, callers)
	var running sync.WaitGroup
	for i := range callers {
		running.Go(func() {
			add := func(members *[]int) bool {
				if len(*members) == limit {
					return false
				}
				*members = append(*members, i)
				return true
			}
			if members, leader := collector.Join(add, func() *[]int { return &[]int{i} }); leader {
				closed <- slices.Clone(*members)
			}
		})
	}
	running.Wait()
	close(closed)

	if len(closed) == callers {
		t.Error("no two callers shared a batch")
	}
	var all []int
	for members := range closed {
		all = append(all, members...)
	}
	slices.Sort(all)
	if len(all) != callers || len(slices.Compact(all)) != callers {
		t.Errorf("the leaders saw %d members of %d callers", len(all), callers)
	}
}
