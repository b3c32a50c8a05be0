package verdict

import (
	"math"
	"math/rand/v2"
	"testing"
)

// simulate runs 1,000 tests. In each, the visitors come over 30 days, and the verdict is read
// every day. It returns how many tests first named each arm as the winner.
func simulate(seed uint64, visitors int, weights []int, rates []float64) []int {
	random := rand.New(rand.NewPCG(seed, 1))
	var total int
	for _, weight := range weights {
		total += weight
	}
	wins := make([]int, len(weights))
	for range 1000 {
		arms := make([]Arm, len(weights))
		for i := range arms {
			arms[i].Weight = weights[i]
		}
		for range 30 {
			for range visitors / 30 {
				// One draw picks the visitor's arm, and whether they convert.
				draw, i := random.Float64()*float64(total), 0
				for ; draw >= float64(weights[i]); i++ {
					draw -= float64(weights[i])
				}
				if draw < rates[i]*float64(weights[i]) {
					arms[i].Converted++
				}
			}
			if winner := Winner(arms); winner >= 0 {
				wins[winner]++
				break
			}
		}
	}
	return wins
}

func TestEqualVariantsRarelyHaveAWinner(t *testing.T) {
	t.Parallel()
	for i, weights := range [][]int{{1, 1}, {9, 1}, {1, 1, 1}} {
		var named int
		for _, wins := range simulate(uint64(i), 20_000, weights, []float64{0.05, 0.05, 0.05}) {
			named += wins
		}
		t.Logf("weights %v: %d of 1,000 tests named a winner", weights, named)
		if named > 50 {
			t.Errorf("with the weights %v, that is over 5%%", weights)
		}
	}
}

func TestABetterVariantIsFound(t *testing.T) {
	t.Parallel()
	wins := simulate(7, 20_000, []int{1, 1}, []float64{0.05, 0.075})
	t.Logf("5%% against 7.5%%: the wins in 1,000 tests are %v", wins)
	if wins[1] < 800 || wins[0] > 5 {
		t.Error("the better variant must win at least 80% of them, and the worse one almost none")
	}
}

func TestWinner(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		arms []Arm
		want int
	}{
		{nil, -1},
		{[]Arm{{1, 500}}, -1},
		{[]Arm{{1, 0}, {1, 0}}, -1},
		{[]Arm{{1, 5}, {1, 0}}, -1},
		{[]Arm{{1, 500}, {0, 0}}, -1},
		{[]Arm{{0, 900}, {1, 10}, {1, 100}}, 2},
		{[]Arm{{9, 900}, {1, 100}}, -1},
		{[]Arm{{9, 900}, {1, 200}}, 1},
		{[]Arm{{1, 10}, {1, 100}, {1, 101}}, -1},
	} {
		if got := Winner(c.arms); got != c.want {
			t.Errorf("%v: got %d, want %d", c.arms, got, c.want)
		}
	}
}

func TestIntervalHoldsTheTrueRate(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	const rate, trials = 0.05, 2000
	var held float64
	for range trials {
		var converted uint64
		for range 400 {
			if random.Float64() < rate {
				converted++
			}
		}
		if low, high := Interval(converted, 400); low <= rate && rate <= high {
			held++
		}
	}
	if math.Abs(held/trials-0.95) > 0.02 {
		t.Errorf("%.1f%% of the intervals hold it", 100*held/trials)
	}
}
