// Package verdict decides an A/B test in a way that allows for looking at it at any time.
//
// Each visitor is sent to a variant by its weight, and always to the same one. So if two variants are
// equally good, each further visitor who converts on one of them is like the toss of a coin with a known
// bias. The test is the mixture sequential probability ratio test for that coin, with a beta prior.
// By Ville's inequality, its ratio ever reaches 1/α for a coin of that bias with a chance of at most α.
package verdict

import "math"

const (
	// alpha bounds the chance that a test of equal variants ever names a winner.
	alpha = 0.05
	// priorSize is the weight of the prior, in conversions. It makes the test
	// quickest for variants whose rates differ by about a half.
	priorSize = 20
	// z is the normal quantile of a 95% interval.
	z = 1.959964
)

// Arm is one variant's weight, and how many different visitors converted on it.
type Arm struct {
	Weight    int
	Converted uint64
}

// Winner returns the place of the arm that is better than each of the others, or -1.
// An arm without weight gets no visitors, and takes no part.
func Winner(arms []Arm) int {
	leader, taking := -1, 0
	for i, arm := range arms {
		if arm.Weight == 0 {
			continue
		}
		taking++
		if leader < 0 || arm.perWeight() > arms[leader].perWeight() {
			leader = i
		}
	}
	if taking < 2 {
		return -1
	}
	// Every winner has been told apart from the first arm, or is the first and has been told apart
	// from the second. Those are taking-1 comparisons, which share alpha.
	threshold := math.Log(float64(taking-1) / alpha)
	for i, arm := range arms {
		if i != leader && arm.Weight > 0 && logRatio(arms[leader], arm) < threshold {
			return -1
		}
	}
	return leader
}

func (a Arm) perWeight() float64 { return float64(a.Converted) / float64(a.Weight) }

// logRatio is the logarithm of how much likelier two arms' conversions are if the arms differ than if they do not.
func logRatio(a, b Arm) float64 {
	share := float64(a.Weight) / float64(a.Weight+b.Weight)
	x, y := float64(a.Converted), float64(b.Converted)
	priorX, priorY := priorSize*share, priorSize*(1-share)
	return logBeta(priorX+x, priorY+y) - logBeta(priorX, priorY) - x*math.Log(share) - y*math.Log1p(-share)
}

func logBeta(x, y float64) float64 {
	logGamma := func(v float64) float64 {
		value, _ := math.Lgamma(v) // the sign is positive for v > 0
		return value
	}
	return logGamma(x) + logGamma(y) - logGamma(x+y)
}

// Interval returns Wilson's 95% interval for a rate. With no visitors it is from 0 to 1.
func Interval(converted, visitors uint64) (low, high float64) {
	if visitors == 0 {
		return 0, 1
	}
	k, n := float64(converted), float64(visitors)
	middle := (k + z*z/2) / (n + z*z)
	margin := z / (n + z*z) * math.Sqrt(k*(n-k)/n+z*z/4)
	return max(middle-margin, 0), min(middle+margin, 1)
}
