// Package chart works out the shapes of the dashboard's charts, which its
// templates draw as SVG. Places are percentages of the drawing's width and
// height, from its top left, so a chart fits any screen without a script.
package chart

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Percent prints as an SVG length.
type Percent float64

func (p Percent) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) + "%" }

// Of returns part as a share of whole, and 0 of nothing.
func Of(part, whole uint64) Percent {
	if whole == 0 {
		return 0
	}
	return Percent(100 * float64(part) / float64(whole))
}

// Line is a series over time. Its paths are for a view box of 100 by 100.
type Line struct {
	Stroke, Fill string
	// Behind is the path of a second series, if there is one.
	Behind string
	Grid   []GridLine
	Points []Point
	// Ticks are the indexes of the points that get a label on the axis.
	Ticks []int
}

// GridLine is a level of the vertical axis.
type GridLine struct {
	Y     Percent
	Label string
}

// Point is the place of a value, with the strip in which pointing at it counts.
type Point struct{ X, Y, Left, Width Percent }

const (
	gridSteps = 4
	maxTicks  = 7
)

// NewLine lays out values on an axis that starts at 0 and has round steps. The values
// behind them, of which there may be fewer, share that axis.
func NewLine(values []uint64, behind ...uint64) Line {
	if len(values) == 0 {
		return Line{}
	}
	step := roundStep(slices.Max(slices.Concat(values, behind)))
	var l Line
	for i := range uint64(gridSteps + 1) {
		l.Grid = append(l.Grid, GridLine{100 - Of(i, gridSteps), short(i * step)})
	}
	l.Points = place(values, step*gridSteps)
	l.Stroke, l.Fill = paths(l.Points)
	if len(behind) > 0 {
		padded := make([]uint64, len(values))
		n := copy(padded, behind)
		l.Behind, _ = paths(place(padded, step*gridSteps)[:n])
	}
	for i := 0; i < len(values); i += (len(values) + maxTicks - 1) / maxTicks {
		l.Ticks = append(l.Ticks, i)
	}
	return l
}

// roundStep returns the smallest round number of which gridSteps reach peak.
func roundStep(peak uint64) uint64 {
	need := min(peak, math.MaxInt64/10)
	for scale := uint64(1); ; scale *= 10 {
		for _, tenths := range []uint64{10, 15, 20, 25, 30, 40, 50, 60, 80} {
			if step := tenths * scale / 10; step*gridSteps >= need {
				return step
			}
		}
	}
}

func short(n uint64) string {
	value, unit := float64(n), ""
	for _, next := range []string{"k", "M", "B", "T"} {
		if value >= 1000 {
			value, unit = value/1000, next
		}
	}
	return strconv.FormatFloat(value, 'f', -1, 32) + unit
}

func place(values []uint64, top uint64) []Point {
	points := make([]Point, len(values))
	gap := 100 / Percent(max(len(values)-1, 1))
	for i, v := range values {
		x := Percent(i) * gap
		left, right := max(x-gap/2, 0), min(x+gap/2, 100)
		points[i] = Point{X: x, Y: 100 - Of(min(v, top), top), Left: left, Width: right - left}
	}
	return points
}

func paths(points []Point) (stroke, fill string) {
	if len(points) == 1 {
		points = []Point{points[0], {X: 100, Y: points[0].Y}}
	}
	pairs := make([]string, len(points))
	for i, p := range points {
		pairs[i] = fmt.Sprintf("%.1f %.1f", float64(p.X), float64(p.Y))
	}
	stroke = "M" + strings.Join(pairs, "L")
	return stroke, stroke + "V100H0Z"
}

// Sparkline is a line without axes, for a view box of 100 by 100. It is empty
// if there is nothing to show.
type Sparkline struct{ Stroke, Fill string }

// NewSparkline scales values to their peak.
func NewSparkline(values []uint64) (s Sparkline) {
	if len(values) > 0 && slices.Max(values) > 0 {
		s.Stroke, s.Fill = paths(place(values, slices.Max(values)))
	}
	return s
}
