package servertest

import (
	"strings"
)

// Step is one request and what must come of it.
type Step struct {
	// Do is a method and a path below /api/v1, as in "GET /links". A path
	// alone is a visit, and "visit POST /path" one by another method.
	Do      string
	Body    string
	Headers []string

	Status int
	// To is the exact Location, if it is set.
	To string
	// Has and Lacks are sought in the answer's header lines and body.
	Has, Lacks string
}

// Run takes the steps in order, and reports each that goes wrong.
func (c Client) Run(steps []Step) {
	c.t.Helper()
	for i, s := range steps {
		var r Response
		switch words := strings.Fields(s.Do); len(words) {
		case 1:
			r = c.Visit(words[0], s.Headers...)
		case 2:
			r = c.API(words[0], words[1], s.Body, s.Headers...)
		default:
			r = c.With("").Do(words[1], words[2], s.Body, append([]string{"User-Agent: " + Firefox}, s.Headers...)...)
		}
		answer := r.text()
		if r.Status != s.Status || s.To != "" && r.Header.Get("Location") != s.To ||
			!strings.Contains(answer, s.Has) || s.Lacks != "" && strings.Contains(answer, s.Lacks) {
			c.t.Errorf("step %d, %.100s %.200s\nwant %d, to %.100q, with %q, without %q; got %d\n%.1500s", i+1, s.Do, s.Body, s.Status, s.To, s.Has, s.Lacks, r.Status, answer)
		}
	}
}

func (r Response) text() string {
	var text strings.Builder
	_ = r.Header.Write(&text) // a Builder does not fail
	return text.String() + r.Body
}

// Parallel calls fn n times at once, and counts the calls by what they return.
func Parallel[T comparable](n int, fn func(i int) T) map[T]int {
	results := make(chan T)
	for i := range n {
		go func() { results <- fn(i) }()
	}
	counts := map[T]int{}
	for range n {
		counts[<-results]++
	}
	return counts
}
