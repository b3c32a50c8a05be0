package dashboard

import (
	"fmt"
	"slices"
	"time"

	"hop/analytics"
	"hop/web/dashboard/internal/chart"
)

// worldMap shades the countries of static/world.svg by their clicks.
type worldMap struct {
	Countries []mapCountry
	Legend    []mapShade
}

type mapCountry struct {
	Code, Name, URL string
	Clicks          uint64
	// Shade runs from 1 to chart.Shades.
	Shade int
}

type mapShade struct {
	Shade int
	Label string
}

// newWorldMap returns nil if no click has a known country.
func newWorldMap(rows []analytics.Row, here statsAddress) *worldMap {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row analytics.Row) bool { return len(row.Name) != len("DE") })
	if len(rows) == 0 {
		return nil
	}
	m, scale := new(worldMap), chart.NewScale(rows[0].Clicks)
	for _, row := range rows {
		name, _ := country(row.Name)
		m.Countries = append(m.Countries, mapCountry{
			Code: row.Name, Name: name, URL: here.with("country", row.Name).String(), Clicks: row.Clicks, Shade: scale.Shade(row.Clicks),
		})
	}
	for _, step := range scale {
		label := number(step.From)
		if step.To > step.From {
			label += "–" + number(step.To)
		}
		m.Legend = append(m.Legend, mapShade{step.Shade, label})
	}
	return m
}

// weekChart shows the clicks of each hour of the week as a dot, whose area follows them.
type weekChart struct {
	Days []weekday
	// Busiest names the hour with the most clicks.
	Busiest string
}

type weekday struct {
	Name  string
	Hours [24]weekHour
}

type weekHour struct {
	Label  string
	Clicks uint64
	// Radius is for a square of 10 by 10.
	Radius string
}

// newWeekChart returns nil if there are no clicks by the hour.
func newWeekChart(week [][24]uint64) *weekChart {
	var most uint64
	for _, hours := range week {
		most = max(most, slices.Max(hours[:]))
	}
	if most == 0 {
		return nil
	}
	c := &weekChart{Days: make([]weekday, len(week))}
	for i, hours := range week {
		day := &c.Days[i]
		day.Name = time.Weekday((i + 1) % 7).String()
		for hour, clicks := range hours {
			label := fmt.Sprintf("%s, %02d:00–%02d:00", day.Name, hour, hour+1)
			day.Hours[hour] = weekHour{Label: label, Clicks: clicks, Radius: fmt.Sprintf("%.2f", chart.DotRadius(clicks, most))}
			if clicks == most && c.Busiest == "" {
				c.Busiest = label
			}
		}
	}
	return c
}
