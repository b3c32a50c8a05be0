// Package qr draws QR codes, black on white, with the quiet zone that scanners need.
package qr

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"strings"

	goqr "github.com/piglig/go-qr"

	"hop/internal/platform/fault"
)

// The width and height of an image in pixels, quiet zone included.
const (
	DefaultSize = 512
	MinSize     = 64
	MaxSize     = 4096
)

// quietZone is the margin that the standard asks for, in modules.
const quietZone = 4

// symbol is a code with its quiet zone.
type symbol struct{ code *goqr.QrCode }

func encode(url string) (symbol, error) {
	code, err := goqr.EncodeText(url, goqr.Medium)
	if err != nil {
		return symbol{}, fault.New(fault.Invalid, "a URL of %d bytes does not fit in a QR code", len(url))
	}
	return symbol{code}, nil
}

func (s symbol) width() int { return s.code.Size() + 2*quietZone }

// dark reports whether a module is black. Those of the quiet zone are not.
func (s symbol) dark(x, y int) bool { return s.code.Module(x-quietZone, y-quietZone) }

func encodeSized(url string, size int) (symbol, int, error) {
	size = cmp.Or(size, DefaultSize)
	if size < MinSize || size > MaxSize {
		return symbol{}, 0, fault.New(fault.Invalid, "the size of a QR code is %d to %d pixels, not %d", MinSize, MaxSize, size).In("size")
	}
	s, err := encode(url)
	return s, size, err
}

// PNG returns an image of size by size pixels, or of DefaultSize for 0. Modules
// are whole pixels, so they stay sharp, and the margin takes up the rest.
func PNG(url string, size int) ([]byte, error) {
	s, size, err := encodeSized(url, size)
	if err != nil {
		return nil, err
	}
	scale := size / s.width()
	if scale == 0 {
		return nil, fault.New(fault.Invalid, "this QR code needs a size of at least %d pixels", s.width()).In("size")
	}
	img := image.NewPaletted(image.Rect(0, 0, size, size), color.Palette{color.White, color.Black})
	margin := (size - scale*s.width()) / 2
	for y := range scale * s.width() {
		for x := range scale * s.width() {
			if s.dark(x/scale, y/scale) {
				img.SetColorIndex(margin+x, margin+y, 1)
			}
		}
	}
	var out bytes.Buffer
	err = png.Encode(&out, img)
	return out.Bytes(), err
}

// SVG returns a drawing that is size by size pixels unless it is scaled, or of
// DefaultSize for 0. It has no script, style or text, so a page can embed it.
func SVG(url string, size int) ([]byte, error) {
	s, size, err := encodeSized(url, size)
	if err != nil {
		return nil, err
	}
	out := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[1]d" viewBox="0 0 %[2]d %[2]d" shape-rendering="crispEdges">`+
		`<rect width="%[2]d" height="%[2]d" fill="#fff"/><path fill="#000" d="`, size, s.width())
	for y := range s.width() {
		for x := 0; x < s.width(); x++ {
			start := x
			for s.dark(x, y) {
				x++
			}
			if run := x - start; run > 0 {
				out = fmt.Appendf(out, "M%d %dh%dv1h-%dz", start, y, run, run)
			}
		}
	}
	return append(out, "\"/></svg>\n"...), nil
}

// Terminal returns lines of block characters, two modules to a character. The
// blocks are the light modules, which suits a dark background. With colors,
// escape codes make it right on any background.
func Terminal(url string, colors bool) (string, error) {
	s, err := encode(url)
	if err != nil {
		return "", err
	}
	start, end := "", "\n"
	if colors {
		// White and black of the 256-color cube, which themes leave alone.
		start, end = "\x1b[38;5;231;48;5;16m", "\x1b[0m\n"
	}
	var out strings.Builder
	for y := 0; y < s.width(); y += 2 {
		out.WriteString(start)
		for x := range s.width() {
			switch upper, lower := s.dark(x, y), s.dark(x, y+1); {
			case upper && lower:
				out.WriteRune(' ')
			case upper:
				out.WriteRune('▄')
			case lower:
				out.WriteRune('▀')
			default:
				out.WriteRune('█')
			}
		}
		out.WriteString(end)
	}
	return out.String(), nil
}
