package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"

	"hop/analytics"
)

const (
	chartHeight = 6
	barWidth    = 24
	nameWidth   = 26
)

// barLength scales n against most to a length in eighths of a cell. Anything above 0 shows.
func barLength(n, most uint64, cells int) int {
	if n == 0 {
		return 0
	}
	return max(1, int(float64(n)/float64(most)*float64(cells*8)))
}

// chart draws a series as columns. If it is too wide, neighbours share a column.
func chart(series []analytics.Point, layout string, width int) []string {
	const margin = 16
	room := max(width-margin, 10)
	group := (len(series) + room - 1) / room
	var columns []uint64
	for points := range slices.Chunk(series, group) {
		var sum uint64
		for _, point := range points {
			sum += point.Clicks
		}
		columns = append(columns, sum)
	}
	most, gap := slices.Max(columns), ""
	if 2*len(columns) <= room {
		gap = " "
	}

	indent := len(number(most)) + 2
	var lines []string
	for row := chartHeight - 1; row >= 0; row-- {
		line := fmt.Sprintf("%*s │", indent, "")
		if row == chartHeight-1 {
			line = fmt.Sprintf("%*s ┤", indent, number(most))
		}
		for _, n := range columns {
			line += string([]rune(" ▁▂▃▄▅▆▇█")[min(max(barLength(n, most, chartHeight)-8*row, 0), 8)]) + gap
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	length := len(columns) * (1 + len(gap))
	dates := series[0].Time.Format(layout)
	if len(series) > 1 {
		dates += fmt.Sprintf(" %*s", max(length-len(dates)-1, 0), series[len(series)-1].Time.Format(layout))
	}
	return append(lines, fmt.Sprintf("%*d └%s", indent, 0, strings.Repeat("─", length)), fmt.Sprintf("%*s  %s", indent, "", dates))
}

// weekChart draws a row of hours for each weekday from Monday on, with that day's total.
func weekChart(week [][24]uint64) (lines []string) {
	var most uint64
	for _, hours := range week {
		most = max(most, slices.Max(hours[:]))
	}
	for day, hours := range week {
		var sum uint64
		var row strings.Builder
		for _, n := range hours {
			sum += n
			row.WriteString(strings.Repeat(string([]rune(" ▁▂▃▄▅▆▇█")[barLength(n, most, 1)]), 2))
		}
		lines = append(lines, fmt.Sprintf("  %.3s │%s│ %s", time.Weekday((day+1)%7), row.String(), number(sum)))
	}
	return append(lines, fmt.Sprintf("       %-12s%-12s%-12s%s", "00:00", "06:00", "12:00", "18:00"))
}

// bars draws a breakdown, a row to a line.
func bars(rows []analytics.Row) (lines []string) {
	var most uint64
	for _, row := range rows {
		most = max(most, row.Clicks)
	}
	for _, row := range rows {
		length := barLength(row.Clicks, most, barWidth)
		bar := strings.Repeat("█", length/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[length%8]
		name := text.Pad(text.Snip(safe(row.Name), nameWidth, "…"), nameWidth, ' ')
		if outcomes := describeOutcomes(row.Conversions); outcomes != "" {
			bar = text.Pad(bar, barWidth, ' ') + "  " + outcomes
		}
		lines = append(lines, fmt.Sprintf("  %s %9s  %s", name, number(row.Clicks), bar))
	}
	return lines
}
