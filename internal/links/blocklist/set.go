package blocklist

import (
	"bufio"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLine = 1 << 20
	maxHost = 253
)

// set holds eight bytes for each entry: a hash under a random seed. With a
// million entries, about one look-up in 10^13 matches by chance.
type set struct {
	seed   maphash.Seed
	hashes []uint64 // sorted
	// pathHosts holds the hosts of the entries that have a path or a query, sorted.
	pathHosts []uint64
}

// skippedLines counts the lines that were neither entries nor comments.
type skippedLines struct{ lines, first int }

func read(r io.Reader) (*set, skippedLines, error) {
	s := &set{seed: maphash.MakeSeed()}
	var skipped skippedLines
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLine)
	n := 1
	for ; lines.Scan(); n++ {
		entries, ok := parseLine(lines.Text())
		for _, p := range entries {
			s.hashes = append(s.hashes, maphash.String(s.seed, p.host+p.path+p.rest))
			if p.path+p.rest != "" {
				s.pathHosts = append(s.pathHosts, maphash.String(s.seed, p.host))
			}
		}
		if !ok {
			skipped.lines++
			if skipped.first == 0 {
				skipped.first = n
			}
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, skipped, fmt.Errorf("line %d is longer than 1 MiB; the file needs one entry on each line", n)
	case err != nil:
		return nil, skipped, err
	case len(s.hashes) == 0 && skipped.lines > 0:
		// Most likely an error page that was saved in place of the list.
		return nil, skipped, errors.New("no line of it is a host, a hosts-file line or a URL")
	}
	slices.Sort(s.hashes)
	s.hashes = slices.Clone(slices.Compact(s.hashes))
	slices.Sort(s.pathHosts)
	s.pathHosts = slices.Clone(slices.Compact(s.pathHosts))
	return s, skipped, nil
}

func (s *set) has(hash uint64) bool {
	_, found := slices.BinarySearch(s.hashes, hash)
	return found
}

func (s *set) covers(p entry) bool {
	for host, more := p.host, true; more; _, host, more = strings.Cut(host, ".") {
		if len(host) <= maxHost && s.has(maphash.String(s.seed, host)) {
			return true
		}
	}
	// One running hash visits every prefix that ends at a separator.
	var h maphash.Hash
	h.SetSeed(s.seed)
	_, _ = h.WriteString(p.host) // never fails
	return s.hasPrefix(&h, p.path, '/') || s.hasPrefix(&h, p.rest, '&')
}

// coversPartOf reports whether an entry covers any URL on a host.
func (s *set) coversPartOf(host string) bool {
	_, hasPaths := slices.BinarySearch(s.pathHosts, maphash.String(s.seed, host))
	return hasPaths || s.covers(entry{host: host})
}

func (s *set) hasPrefix(h *maphash.Hash, text string, separator byte) bool {
	for i := range len(text) {
		_ = h.WriteByte(text[i]) // never fails
		if (i+1 == len(text) || text[i+1] == separator) && s.has(h.Sum64()) {
			return true
		}
	}
	return false
}
