package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hop/internal/platform/fault"
	"hop/internal/platform/text"
)

// sqlStart matches what a dump starts with, after any comments.
var sqlStart = regexp.MustCompile("(?i)^(?:(?:--|#|```).*\\s*)*(?:/\\*|(?:(?:INSERT|REPLACE)\\s+(?:IGNORE\\s+)?INTO|(?:CREATE|DROP)\\s+(?:TABLE|DATABASE)|LOCK\\s+TABLES|START\\s+TRANSACTION)\\b|SET\\s+(?:NAMES\\b|[@\\w.]+\\s*=)|USE\\s+\\S+;|BEGIN;)")

// sqlLine matches a line that only a dump has. Warnings may stand above it, when
// mysqldump's two outputs went to one file.
var sqlLine = regexp.MustCompile("(?m)^(?:-- (?:MySQL|MariaDB|phpMyAdmin) (?:SQL )?[dD]ump|/\\*M?!\\d|(?:INSERT INTO|CREATE TABLE) `)")

func isDump(head []byte) bool {
	return sqlStart.Match(head) || sqlLine.Match(head[:min(len(head), 2048)])
}

// tuple is one row of an INSERT statement.
type tuple struct {
	at    Place
	table *sqlTable
	// values has an empty string for NULL.
	values []string
	err    error
	// tooLarge is set if the row passed a limit, and values then stops short.
	tooLarge error
}

type sqlTable struct {
	name string
	// columns is nil if the dump names none.
	columns []string
}

// dumpParser finds the rows in a dump, and skips every other statement.
type dumpParser struct {
	*lexer
	token token
	// created has the columns of each table that may be YOURLS's, and createdSize their size.
	created     map[string][]string
	createdSize int
	yield       func(tuple) error
}

// maxName is the most characters that MySQL allows in a name.
const maxName = 64

// name returns the current token as the name of a table or a column.
func (p *dumpParser) name() string {
	return strings.Clone(strings.ToLower(text.Truncate(p.token.text, maxName)))
}

// tuples makes one pass over the rows of every table.
func (f *File) tuples(ctx context.Context, yield func(tuple) error) error {
	input, err := f.text(ctx)
	if err != nil {
		return err
	}
	p := dumpParser{lexer: newLexer(input), created: map[string][]string{}, yield: yield}
	for p.advance(); p.token.kind != endToken; {
		switch {
		case p.accept("CREATE") && p.accept("TABLE"):
			if err := p.createTable(); err != nil {
				return err
			}
		case p.accept("INSERT") || p.accept("REPLACE"):
			if err := p.insert(); err != nil {
				return err
			}
		}
		p.skipStatement()
	}
	return p.err
}

func (p *dumpParser) createTable() error {
	p.skipWords("IF", "NOT", "EXISTS")
	name := p.tableName()
	columns := p.columnList()
	if !strings.HasSuffix(name, linksSuffix) && !strings.HasSuffix(name, logSuffix) {
		return nil
	}
	p.created[name] = columns
	p.createdSize += cellOverhead + len(name) + rowSize(columns)
	return indexLimit.check(p.createdSize)
}

// skipStatement goes past a semicolon, or to a line that starts a statement
// which matters: a warning before it has no semicolon.
func (p *dumpParser) skipStatement() {
	for p.token.kind != endToken && !p.accept(";") {
		line := p.token.line
		p.advance()
		if p.token.line > line && (p.token.is("INSERT") || p.token.is("CREATE")) {
			return
		}
	}
}

func (p *dumpParser) advance() { p.token = p.next() }

func (p *dumpParser) accept(text string) bool {
	ok := p.token.is(text)
	if ok {
		p.advance()
	}
	return ok
}

func (p *dumpParser) skipWords(words ...string) {
	for _, word := range words {
		p.accept(word)
	}
}

// tableName reads a name, without the database before it.
func (p *dumpParser) tableName() string {
	for {
		name := p.name()
		p.advance()
		if !p.accept(".") {
			return name
		}
	}
}

// columnList reads the names in a table's definition or an INSERT's column list.
func (p *dumpParser) columnList() (names []string) {
	if !p.accept("(") {
		return nil
	}
	constraints := []string{"PRIMARY", "KEY", "INDEX", "UNIQUE", "CONSTRAINT", "FULLTEXT", "SPATIAL", "FOREIGN", "CHECK"}
	for depth, first := 1, true; depth > 0 && p.token.kind != endToken; p.advance() {
		if first && len(names) < maxColumns && !slices.ContainsFunc(constraints, p.token.is) {
			names = append(names, p.name())
		}
		first = depth == 1 && p.token.is(",")
		depth += p.nesting()
	}
	return names
}

func (p *dumpParser) nesting() int {
	switch {
	case p.token.is("("):
		return 1
	case p.token.is(")"):
		return -1
	}
	return 0
}

func (p *dumpParser) insert() error {
	p.skipWords("LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY", "IGNORE", "INTO")
	table := &sqlTable{name: p.tableName()}
	table.columns = p.columnList()
	if table.columns == nil {
		table.columns = p.created[table.name]
	}
	if !p.accept("VALUES") && !p.accept("VALUE") {
		return nil
	}
	for {
		row := tuple{at: Place{Line: p.token.line}, table: table}
		opened := p.accept("(")
		size := 0
		for more := opened; more; more = p.accept(",") {
			value, err := p.value()
			size += len(value)
			if row.tooLarge == nil {
				row.tooLarge = cmp.Or(valueLimit.check(size), columnLimit.check(len(row.values)+1))
			}
			if row.tooLarge == nil {
				row.values = append(row.values, value)
			}
			row.err = cmp.Or(row.err, err)
		}
		if !opened || !p.accept(")") {
			return p.syntaxError(row.at.Line)
		}
		if err := p.yield(row); err != nil {
			return err
		}
		if p.accept(",") {
			continue
		}
		if p.token.kind == endToken || p.token.is(";") || p.token.is("ON") {
			return nil
		}
		return p.syntaxError(row.at.Line)
	}
}

// syntaxError ends the pass. Once a quote or bracket is unmatched, nothing
// after them can be trusted.
func (p *dumpParser) syntaxError(line int) error {
	switch {
	case p.err != nil:
		return p.err
	case p.token.kind == endToken:
		return cutShort(line)
	}
	return invalid("line %d: the dump is not valid SQL near %s; make it again with mysqldump or phpMyAdmin", p.token.line, fault.Quote(p.token.text))
}

// value reads up to the comma or bracket that ends a value.
func (p *dumpParser) value() (string, error) {
	var parts []token
	for depth := 0; p.token.kind != endToken && !p.token.is(";") && (depth > 0 || !p.token.is(",") && !p.token.is(")")); p.advance() {
		depth += p.nesting()
		if len(parts) < 5 {
			parts = append(parts, p.token)
		}
	}
	if len(parts) == 2 && parts[0].kind == wordToken && (parts[0].text[0] == '_' || parts[0].is("N")) {
		parts = parts[1:] // a character set, as in _binary 'text'
	}
	switch {
	case len(parts) == 0:
		return "", errors.New("a value is missing")
	case len(parts) == 1 && parts[0].is("NULL"):
		return "", nil
	case len(parts) == 1 && parts[0].kind != symbolToken:
		return parts[0].text, nil
	case len(parts) == 4 && parts[0].is("UNHEX"):
		if t := hexToken(parts[2].text, 0); t.kind == stringToken {
			return t.text, nil
		}
	case len(parts) < 5 && !slices.ContainsFunc(parts, func(t token) bool { return !t.is("-") && !t.is(".") && t.kind != wordToken }):
		var number strings.Builder
		for _, part := range parts {
			number.WriteString(part.text)
		}
		return number.String(), nil
	}
	return "", fmt.Errorf("the value that starts with %s is not a plain string or number", fault.Quote(parts[0].text))
}
