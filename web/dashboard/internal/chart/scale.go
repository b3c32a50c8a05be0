package chart

import "math"

// Shades is how many shades a Scale has at most.
const Shades = 4

// Scale divides the counts from 1 up to a peak into ranges, lowest first. The low ranges
// are the narrowest, or a few large counts would leave all others in the palest shade.
type Scale []Step

// Step is the counts that get one shade, with both ends included.
type Step struct {
	From, To uint64
	// Shade is Shades for the step of the peak, and one less for each step below.
	Shade int
}

// NewScale returns the scale up to a peak of at least 1.
func NewScale(peak uint64) (s Scale) {
	for i, from := 1, uint64(1); from <= peak && i <= Shades; i++ {
		to := peak
		if i < Shades {
			to = max(from, uint64(float64(peak)*float64(i*i)/(Shades*Shades)))
		}
		s = append(s, Step{From: from, To: to})
		from = to + 1
	}
	for i := range s {
		s[i].Shade = Shades - len(s) + 1 + i
	}
	return s
}

// Shade returns the shade of a count.
func (s Scale) Shade(count uint64) int {
	for _, step := range s {
		if count <= step.To {
			return step.Shade
		}
	}
	return Shades
}

// DotRadius returns the radius of a dot whose area follows a count, in a square of 10 by 10.
// The smallest counts get a dot that can still be seen.
func DotRadius(count, peak uint64) float64 {
	const smallest, largest = 1.2, 4.7
	return max(smallest, largest*math.Sqrt(float64(count)/float64(peak)))
}
