package chart

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestAxis(t *testing.T) {
	for peak, want := range map[uint64][]string{
		0:       {"0", "1", "2", "3", "4"},
		5:       {"0", "2", "4", "6", "8"},
		100:     {"0", "25", "50", "75", "100"},
		5900:    {"0", "1.5k", "3k", "4.5k", "6k"},
		3000000: {"0", "800k", "1.6M", "2.4M", "3.2M"},
	} {
		var got []string
		for _, line := range NewLine([]uint64{peak}).Grid {
			got = append(got, line.Label)
		}
		if !slices.Equal(got, want) {
			t.Errorf("a peak of %d has the axis %q, want %q", peak, got, want)
		}
	}
}

func TestLineStaysInItsBox(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Uint64(), 2, 200).Draw(t, "values")
		line, edge := NewLine(values), Percent(0)
		for i, p := range line.Points {
			if p.Y < 0 || p.Y > 100 || values[i] == 0 && p.Y != 100 || math.Abs(float64(p.Left-edge)) > 1e-6 {
				t.Fatalf("point %d is %+v, after a strip that ends at %v", i, p, edge)
			}
			edge = p.Left + p.Width
		}
		if edge.String() != "100.00%" || len(line.Ticks) > maxTicks {
			t.Fatalf("the strips end at %v, with %d ticks", edge, len(line.Ticks))
		}
	})
}

func TestSparkline(t *testing.T) {
	if got := NewSparkline([]uint64{0, 4, 1}).Stroke; got != "M0.0 100.0L50.0 0.0L100.0 75.0" {
		t.Errorf("the line is %q", got)
	}
	if got := NewSparkline([]uint64{0, 0}); got != (Sparkline{}) {
		t.Errorf("no clicks give %+v", got)
	}
}

func TestScaleCoversEachCountOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		peak := rapid.Uint64Range(1, 1<<62).Draw(t, "peak")
		scale, next := NewScale(peak), uint64(1)
		for _, step := range scale {
			if step.From != next || step.To < step.From || step.Shade < 1 || scale.Shade(step.From) != step.Shade {
				t.Fatalf("the scale is %v", scale)
			}
			next = step.To + 1
		}
		if next != peak+1 || scale.Shade(peak) != Shades {
			t.Fatalf("the scale is %v", scale)
		}
	})
}

func TestLineBehindSharesTheAxis(t *testing.T) {
	l := NewLine([]uint64{0, 2, 4}, 8, 4)
	if l.Stroke != "M0.0 100.0L50.0 75.0L100.0 50.0" || l.Behind != "M0.0 0.0L50.0 50.0" {
		t.Errorf("the line is %s, with %s behind", l.Stroke, l.Behind)
	}
}
