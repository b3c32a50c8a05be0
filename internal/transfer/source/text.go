package source

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hop/internal/platform/fault"
)

// text starts a pass over the file as UTF-8 with LF line ends. Bytes that are
// not UTF-8 come through unchanged, for checkText to name them.
func (f *File) text(ctx context.Context) (io.Reader, error) {
	var decoder transform.Transformer = transform.Nop
	if name := f.opts.Encoding; name != "" {
		encoding, err := htmlindex.Get(name)
		if err != nil {
			return nil, invalid("--encoding %q is unknown; use a name such as windows-1252, shift_jis or utf-16le", name).In("encoding")
		}
		decoder = encoding.NewDecoder()
	}
	pass := &passReader{ctx: ctx, file: f}
	var raw io.Reader = bufio.NewReaderSize(io.NewSectionReader(pass, 0, f.size), 64<<10)
	if f.startsWith("\x1f\x8b") {
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return nil, damaged(err)
		}
		raw = &unpackReader{r: unzipped, packed: pass}
	}
	return &lineEnds{r: transform.NewReader(raw, unicode.BOMOverride(decoder))}, nil
}

// damaged reports a decoder's error as damage to the file, unless the error has a known cause.
func damaged(err error) error {
	if fault.From(err).Code != fault.Internal {
		return err
	}
	return invalid("the file is damaged or cut short (%.200v); save or download it again", err)
}

// lineEnds turns CRLF and CR into LF.
type lineEnds struct {
	r       io.Reader
	afterCR bool
}

func (l *lineEnds) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	if !l.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	out := p[:0]
	for _, b := range p[:n] {
		switch {
		case b == '\r':
			out = append(out, '\n')
		case b != '\n' || !l.afterCR:
			out = append(out, b)
		}
		l.afterCR = b == '\r'
	}
	return len(out), err
}

// line is one line of text, without its end.
type line struct {
	number int
	text   string
	// tooLong means that the line passed maxValue, and text is empty.
	tooLong bool
}

var errLongLine = errors.New("the line is longer than the limit of 4 MiB")

// lines reads lines, and can look ahead.
type lines struct {
	r      *bufio.Reader
	number int
	ahead  []line
	// err is what ended the input, other than io.EOF.
	err  error
	done bool
}

func newLines(r io.Reader) *lines { return &lines{r: bufio.NewReaderSize(r, 64<<10)} }

// peek returns the line that follows the next i, without taking it.
func (l *lines) peek(i int) (line, bool) {
	for len(l.ahead) <= i && !l.done {
		l.read()
	}
	if len(l.ahead) <= i {
		return line{}, false
	}
	return l.ahead[i], true
}

// next takes the next line. It may skip empty lines, which is much quicker than
// returning each when a file has millions.
func (l *lines) next() (line, bool) {
	if len(l.ahead) == 0 {
		buffered, _ := l.r.Peek(l.r.Buffered()) // it cannot fail for what is buffered
		empty := len(buffered) - len(bytes.TrimLeft(buffered, "\n"))
		_, _ = l.r.Discard(empty) // likewise
		l.number += empty
	}
	next, ok := l.peek(0)
	if ok {
		l.skip(1)
	}
	return next, ok
}

// aheadSize returns the length of the first n lines that were peeked at.
func (l *lines) aheadSize(n int) (size int) {
	for _, line := range l.ahead[:n] {
		size += len(line.text)
	}
	return size
}

// skip takes n lines that were peeked at.
func (l *lines) skip(n int) { l.ahead = l.ahead[:copy(l.ahead, l.ahead[n:])] }

func (l *lines) read() {
	var text []byte
	for size := 0; ; {
		part, err := l.r.ReadSlice('\n')
		size += len(part)
		if size <= maxValue {
			text = append(text, part...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		l.done = err != nil
		if l.done && err != io.EOF {
			l.err = err
			return
		}
		if size > maxValue {
			text = nil
		}
		if size > 0 {
			l.number++
			l.ahead = append(l.ahead, line{l.number, string(bytes.TrimSuffix(text, []byte("\n"))), size > maxValue})
		}
		return
	}
}
