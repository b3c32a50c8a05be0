package source

import (
	"archive/zip"
	"bufio"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"strings"

	"hop/internal/platform/fault"
)

// archive is one pass over the XML parts of an .xlsx file, within the limits.
type archive struct {
	packed *passReader
	parts  map[string]*zip.File
	// unpacked counts what the pass has expanded the file to.
	unpacked int64
}

func (f *File) openArchive(ctx context.Context) (*archive, error) {
	// zip.NewReader reads only the list of parts, and keeps all of it.
	packed := &passReader{ctx: ctx, file: f, limit: &indexLimit}
	list, err := zip.NewReader(packed, f.size)
	if err != nil {
		return nil, damaged(err)
	}
	packed.limit = nil
	a := &archive{packed: packed, parts: map[string]*zip.File{}}
	for _, part := range list.File {
		a.parts[partName(part.Name)] = part
	}
	return a, nil
}

// partName removes the differences in how programs write the name of a part.
func partName(name string) string {
	return strings.ToLower(path.Clean("/" + strings.ReplaceAll(name, `\`, "/")))
}

// size returns what a part unpacks to, or 0 if it is missing. The zip package
// fails a read past this size, so a file cannot understate it.
func (a *archive) size(name string) int {
	part := a.parts[partName(name)]
	if part == nil {
		return 0
	}
	return int(min(part.UncompressedSize64, math.MaxInt>>8))
}

// expand counts bytes that the file gives rise to.
func (a *archive) expand(bytes int) error {
	a.unpacked += int64(bytes)
	return checkExpansion(a.packed.file.size, a.unpacked)
}

func (a *archive) open(name string) (io.ReadCloser, error) {
	part := a.parts[partName(name)]
	if part == nil {
		return nil, damaged(fmt.Errorf("the part %s is missing", fault.Quote(name)))
	}
	packed := int64(min(part.CompressedSize64, uint64(a.packed.file.size)))
	if err := checkExpansion(packed, int64(a.size(name))); err != nil {
		return nil, err
	}
	// A part counts each time that it is opened, since many sheets can name the same one.
	if err := a.expand(a.size(name)); err != nil {
		return nil, err
	}
	r, err := part.Open()
	if err != nil {
		return nil, damaged(err)
	}
	return r, nil
}

// eachElement decodes the elements of one name in a part of the archive.
func eachElement[T any](a *archive, part, name string, fn func(T) error) error {
	file, err := a.open(part)
	if err != nil {
		return err
	}
	defer file.Close()
	tokens := &xmlTokens{r: &unpackReader{r: file, packed: a.packed}}
	tokens.raw = xml.NewDecoder(bufio.NewReader(tokens))
	decoder := xml.NewTokenDecoder(tokens)
	for {
		tokens.bytes, tokens.elements = 0, 0
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return damaged(err)
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == name {
			var element T
			if err := decoder.DecodeElement(&element, &start); err != nil {
				return damaged(err)
			}
			if err := fn(element); err != nil {
				return err
			}
		}
	}
}

// xmlTokens applies the limits to a part's bytes and to its tokens.
// encoding/xml has none of its own that would bound its memory.
type xmlTokens struct {
	r   io.Reader
	raw *xml.Decoder
	// bytes and elements count what the element being decoded holds.
	bytes, elements int
	// open is the size of the start tag of each open element, and openBytes
	// their sum. The decoder keeps their names and namespaces.
	open      []int
	openBytes int
}

func (x *xmlTokens) Read(p []byte) (int, error) {
	if err := valueLimit.check(x.bytes); err != nil {
		return 0, err
	}
	n, err := x.r.Read(p)
	x.bytes += n
	return n, err
}

func (x *xmlTokens) Token() (xml.Token, error) {
	start := x.raw.InputOffset()
	token, err := x.raw.RawToken()
	switch token := token.(type) {
	case xml.StartElement:
		size := int(x.raw.InputOffset() - start)
		x.open = append(x.open, size)
		x.openBytes += size
		x.elements++
		err = cmp.Or(depthLimit.check(len(x.open)), attributeLimit.check(len(token.Attr)),
			elementLimit.check(x.elements), valueLimit.check(x.openBytes))
	case xml.EndElement:
		if last := len(x.open) - 1; last >= 0 {
			x.openBytes -= x.open[last]
			x.open = x.open[:last]
		}
	}
	if err != nil {
		return nil, err
	}
	return token, nil
}
