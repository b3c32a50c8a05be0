package source

import (
	"cmp"
	"errors"
	"io"
	"slices"
)

// jsonNesting follows how deeply JSON text is nested, without decoding it.
type jsonNesting struct {
	depth int
	// opened counts the objects and arrays.
	opened            int
	inString, escaped bool
}

func (j *jsonNesting) add(b byte) {
	switch {
	case j.escaped:
		j.escaped = false
	case b == '"':
		j.inString = !j.inString
	case j.inString:
		j.escaped = b == '\\'
	case b == '{', b == '[':
		j.depth++
		j.opened++
	case b == '}', b == ']':
		j.depth--
	}
}

// checkJSONLine applies the limits to a line before it is decoded.
func checkJSONLine(text string) error {
	var nesting jsonNesting
	deepest := 0
	for i := range len(text) {
		nesting.add(text[i])
		deepest = max(deepest, nesting.depth)
	}
	return cmp.Or(depthLimit.check(deepest), elementLimit.check(nesting.opened))
}

// jsonReadAhead is the most that a decoder is given at once.
const jsonReadAhead = 256 << 10

// jsonInput maps a decoder's offsets to lines, and applies the limits to what it reads.
type jsonInput struct {
	r          io.Reader
	nesting    jsonNesting
	read, seen int64
	// line is the line at seen, and ends holds the offsets of the later line ends.
	line int
	ends []int64
	// err is returned by every later read, since the decoder reads again after some errors.
	err error
}

func (in *jsonInput) Read(p []byte) (int, error) {
	if in.err != nil {
		return 0, in.err
	}
	if err := valueLimit.check(int(in.read-in.seen) - jsonReadAhead); err != nil {
		return 0, located(Place{Line: in.line}, err)
	}
	// The decoder scans a run of spaces again after each read, so short reads would be slow.
	n, err := io.ReadFull(in.r, p[:min(len(p), jsonReadAhead)])
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	for i, b := range p[:n] {
		if b == '\n' {
			in.ends = append(in.ends, in.read+int64(i))
		}
		in.nesting.add(b)
		if in.nesting.depth > depthLimit.max {
			in.err = located(Place{Line: in.line + len(in.ends)}, depthLimit.err())
			return 0, in.err
		}
	}
	in.read += int64(n)
	in.err = err
	return n, err
}

// lineAt must be given offsets in order.
func (in *jsonInput) lineAt(offset int64) int {
	passed, _ := slices.BinarySearch(in.ends, offset)
	in.line += passed
	in.ends = in.ends[passed:]
	in.seen = offset
	return in.line
}
