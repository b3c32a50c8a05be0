package source

import (
	"bufio"
	"encoding/hex"
	"io"
	"strings"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a keyword, a number or a bare name
	nameToken             // in backticks
	stringToken           // in quotes, or in hexadecimal
	symbolToken           // any other character
)

type token struct {
	kind tokenKind
	text string
	line int
}

func (t token) is(text string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && strings.EqualFold(t.text, text)
}

// lexer splits a MySQL dump into tokens. After an error it gives only endToken.
type lexer struct {
	r    *bufio.Reader
	line int
	text []byte
	err  error
}

func newLexer(r io.Reader) *lexer { return &lexer{r: bufio.NewReaderSize(r, 64<<10), line: 1} }

func (l *lexer) byte() (byte, bool) {
	if l.err != nil {
		return 0, false
	}
	b, err := l.r.ReadByte()
	if err != nil && err != io.EOF {
		l.err = err
	}
	if b == '\n' {
		l.line++
	}
	return b, err == nil
}

// peek returns the next byte, or 0 at the end.
func (l *lexer) peek() byte {
	next, err := l.r.Peek(1)
	if err != nil {
		if err != io.EOF {
			l.err = err
		}
		return 0
	}
	return next[0]
}

// keep adds to the token's text, up to one byte past maxValue. A longer value
// spoils only its own row, since other tables may hold anything.
func (l *lexer) keep(b byte) {
	if len(l.text) <= maxValue {
		l.text = append(l.text, b)
	}
}

func isWordByte(b byte) bool {
	return b >= 0x80 || b == '_' || b == '$' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

func (l *lexer) next() token {
	for {
		line := l.line
		b, ok := l.byte()
		l.text = l.text[:0]
		switch {
		case !ok:
			return token{line: line}
		case b <= ' ':
		case b == '#', b == '-' && l.peek() == '-':
			for ok && b != '\n' {
				b, ok = l.byte()
			}
		case b == '/' && l.peek() == '*':
			l.byte()
			for b = 0; ok && (b != '*' || l.peek() != '/'); {
				b, ok = l.byte()
			}
			l.byte()
		case b == '`':
			return token{nameToken, l.quoted(b, line), line}
		case b == '\'', b == '"':
			return token{stringToken, l.quoted(b, line), line}
		case isWordByte(b):
			return l.word(b, line)
		default:
			return token{symbolToken, string(b), line}
		}
	}
}

func (l *lexer) word(first byte, line int) token {
	if first|0x20 == 'x' && l.peek() == '\'' {
		l.byte()
		return hexToken(l.quoted('\'', line), line)
	}
	for b, ok := first, true; ok; b, ok = l.byte() {
		l.keep(b)
		if !isWordByte(l.peek()) {
			break
		}
	}
	if digits, ok := strings.CutPrefix(string(l.text), "0x"); ok {
		return hexToken(digits, line)
	}
	return token{wordToken, string(l.text), line}
}

func hexToken(digits string, line int) token {
	if len(digits) > maxValue-len("0x") {
		return token{stringToken, "0x" + digits, line} // undecoded, so that it stays past the limit
	}
	text, err := hex.DecodeString(digits)
	if err != nil {
		return token{symbolToken, "0x" + digits, line}
	}
	return token{stringToken, string(text), line}
}

// quoted reads up to the closing quote.
func (l *lexer) quoted(quote byte, line int) string {
	for {
		b, ok := l.byte()
		switch {
		case !ok:
			if l.err == nil {
				l.err = cutShort(line)
			}
			return ""
		case b == quote && l.peek() != quote:
			return string(l.text)
		case b == quote:
			l.byte()
		case b == '\\' && quote != '`':
			b, _ = l.byte()
			if i := strings.IndexByte("0bnrtZ", b); i >= 0 {
				b = "\x00\b\n\r\t\x1a"[i]
			} else if b == '%' || b == '_' { // MySQL keeps the backslash before these
				l.keep('\\')
			}
		}
		l.keep(b)
	}
}

func cutShort(line int) error {
	return invalid("line %d: the dump ends in the middle of a statement; it is cut short, so make it again", line)
}
