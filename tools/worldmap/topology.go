package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"golang.org/x/text/language"
)

// point is a place on the globe, in degrees.
type point struct{ longitude, latitude float64 }

// ring is a closed line: a coast, a border or the edge of a hole.
type ring []point

// topology is the part of a TopoJSON file that the map needs.
type topology struct {
	Transform struct{ Scale, Translate [2]float64 }
	// Arcs are lines that neighbours share. Each position is relative to the one before.
	Arcs    [][][2]float64
	Objects struct {
		Countries struct{ Geometries []geometry }
	}
}

type geometry struct {
	Type string
	// ID is the country's number in ISO 3166-1.
	ID         string
	Properties struct{ Name string }
	Arcs       json.RawMessage
}

// unnumbered gives the areas that have no number the code under which geolocation databases list them.
var unnumbered = map[string]string{"Kosovo": "XK", "N. Cyprus": "CY", "Somaliland": "SO"}

// readCountries returns the rings of each country by its two letters.
func readCountries(file string) (map[string][]ring, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var t topology
	if err := json.Unmarshal(data, &t); err != nil {
		return nil, fmt.Errorf("reading %s: %w", file, err)
	}
	countries := map[string][]ring{}
	for _, g := range t.Objects.Countries.Geometries {
		code := unnumbered[g.Properties.Name]
		if region, err := language.ParseRegion(g.ID); err == nil {
			code = region.String()
		}
		if code == "" {
			continue
		}
		rings, err := g.rings()
		if err != nil {
			return nil, fmt.Errorf("reading %s in %s: %w", g.Properties.Name, file, err)
		}
		for _, arcs := range rings {
			countries[code] = append(countries[code], t.join(arcs))
		}
	}
	return countries, nil
}

// rings returns the numbers of the arcs that make up each ring.
func (g *geometry) rings() ([][]int, error) {
	if g.Type == "Polygon" {
		var rings [][]int
		err := json.Unmarshal(g.Arcs, &rings)
		return rings, err
	}
	var polygons [][][]int
	err := json.Unmarshal(g.Arcs, &polygons)
	return slices.Concat(polygons...), err
}

// join makes a ring of arcs. A negative number stands for the arc of its complement, backward.
func (t *topology) join(arcs []int) (joined ring) {
	for _, number := range arcs {
		var line []point
		var x, y float64
		for _, step := range t.Arcs[max(number, ^number)] {
			x += step[0]
			y += step[1]
			line = append(line, point{
				longitude: x*t.Transform.Scale[0] + t.Transform.Translate[0],
				latitude:  y*t.Transform.Scale[1] + t.Transform.Translate[1],
			})
		}
		if number < 0 {
			slices.Reverse(line)
		}
		joined = append(joined, line...)
	}
	return joined
}
