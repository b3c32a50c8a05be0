// Command worldmap draws the dashboard's map of the world from npm's world-atlas,
// which holds Natural Earth's borders:
//
//	npm pack world-atlas@2.0.2 && tar xzf world-atlas-2.0.2.tgz
//	go -C tools run ./worldmap "$PWD/package" > web/dashboard/static/world.svg
//
// Each country has its two letters as its id, and the group "land" holds all
// the outlines. A country that is too small for an outline is a dot, outside that group.
package main

import (
	"bytes"
	"fmt"
	"log"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The size of the drawing. The dashboard's template repeats it.
const (
	width  = 1000
	height = 440
)

const (
	credit = "Made with Natural Earth (public domain), from world-atlas (ISC licence, copyright 2013-2019 Michael Bostock)."
	// antarctica would take a sixth of the map's height.
	antarctica = "AQ"
	dotRadius  = 5
	// The drawing is centred on this longitude, so that its edges lie in the Bering Strait.
	centre = 11
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: worldmap DIR, where DIR holds the files of world-atlas")
	}
	coarse, err := readCountries(filepath.Join(os.Args[1], "countries-110m.json"))
	if err != nil {
		log.Fatal(err)
	}
	fine, err := readCountries(filepath.Join(os.Args[1], "countries-50m.json"))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := os.Stdout.Write(draw(coarse, fine)); err != nil {
		log.Fatal(err)
	}
}

// draw outlines the coarse countries, and adds a dot for each that only the fine ones have.
func draw(coarse, fine map[string][]ring) []byte {
	var svg bytes.Buffer
	fmt.Fprintf(&svg, "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\">\n", width, height)
	fmt.Fprintf(&svg, "<desc>%s Written by tools/worldmap.</desc>\n<g id=\"land\">\n", credit)
	for _, code := range slices.Sorted(maps.Keys(coarse)) {
		if code == antarctica {
			continue
		}
		var path strings.Builder
		for _, r := range coarse[code] {
			path.WriteString(outline(r.uncut()))
		}
		fmt.Fprintf(&svg, "<path id=%q d=%q/>\n", code, path.String())
	}
	svg.WriteString("</g>\n")
	for _, code := range slices.Sorted(maps.Keys(fine)) {
		if coarse[code] != nil {
			continue
		}
		longest := slices.MaxFunc(fine[code], func(a, b ring) int { return len(a) - len(b) })
		x, y := project(longest.uncut()[0])
		fmt.Fprintf(&svg, "<circle id=%q cx=\"%d\" cy=\"%d\" r=\"%d\"/>\n", code, x, y, dotRadius)
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}

// uncut moves what lies beyond the left edge to the right one, unless the ring reaches across the left edge.
func (r ring) uncut() ring {
	const leftEdge = centre - 180
	moved := slices.Clone(r)
	if slices.ContainsFunc(r, func(p point) bool { return leftEdge <= p.longitude && p.longitude < 0 }) {
		return moved
	}
	for i := range moved {
		if moved[i].longitude < leftEdge {
			moved[i].longitude += 360
		}
	}
	return moved
}

// outline returns a ring as path data, in whole steps.
func outline(r ring) string {
	lastX, lastY := project(r[0])
	start := fmt.Sprintf("M%d %dl", lastX, lastY)
	var steps []string
	for _, p := range r[1:] {
		x, y := project(p)
		if x != lastX || y != lastY {
			steps = append(steps, fmt.Sprint(x-lastX, y-lastY))
		}
		lastX, lastY = x, y
	}
	if len(steps) < 3 {
		return ""
	}
	return start + strings.ReplaceAll(strings.Join(steps, " "), " -", "-") + "z"
}

// project places a point in the drawing by the Equal Earth projection (Šavrič, Patterson and Jenny, 2018).
func project(p point) (x, y int) {
	const (
		a1, a2, a3, a4 = 1.340264, -0.081106, 0.000893, 0.003796
		scale          = 183
		equator        = 243
	)
	t := math.Asin(math.Sqrt(3) / 2 * math.Sin(p.latitude*math.Pi/180))
	north := a1*t + a2*t*t*t + a3*math.Pow(t, 7) + a4*math.Pow(t, 9)
	slope := a1 + 3*a2*t*t + 7*a3*math.Pow(t, 6) + 9*a4*math.Pow(t, 8)
	east := (p.longitude - centre) * math.Pi / 180 * math.Cos(t) * 2 / math.Sqrt(3) / slope
	return int(math.Round(width/2 + scale*east)), int(math.Round(equator - scale*north))
}
