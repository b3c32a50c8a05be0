package source

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"hop/internal/platform/fault"
)

// OwnFormat is the Format of hop's own JSON Lines, whose rows are entries.
const OwnFormat = "hop-jsonl"

// jsonStart matches the start of JSON, perhaps after a comment or a code fence.
var jsonStart = regexp.MustCompile("^(?:(?://|```).*\\s*)*(?:\\{\\s*[\"}]|\\[\\s*[{\\]])")

// pageKeys are the keys under which a page of an API holds its links.
var pageKeys = []string{"shortUrls", "data", "links"}

// nestedKeys are the keys under which an API gives some of a link's fields as an object.
var nestedKeys = []string{"meta", "visitsSummary", "domain", "link"}

// object is a JSON object whose values are not yet decoded.
type object map[string]json.RawMessage

// openJSON prepares to read JSON Lines, an array of links, or pages of them.
func (f *File) openJSON(head []byte) error {
	f.container = "json"
	f.scan = f.scanJSON
	var first struct{ Type, Format string }
	if json.NewDecoder(bytes.NewReader(head)).Decode(&first) == nil && first.Type == "export" && first.Format == "hop" {
		f.Format, f.scan = OwnFormat, f.scanJSONLines
		return nil
	}
	// A damaged line spoils only itself, if the file is known to have a link a line.
	for _, text := range bytes.SplitN(head, []byte("\n"), 3) {
		var o object
		if checkJSONLine(string(text)) == nil && json.Unmarshal(text, &o) == nil && o.isLink() && !slices.ContainsFunc(pageKeys, o.has) {
			f.container, f.scan = "jsonl", f.scanJSONLines
		}
		text = bytes.TrimSpace(text)
		if bytes.HasPrefix(text, []byte("[")) || bytes.HasSuffix(text, []byte("[")) {
			break
		}
	}
	return nil
}

func (o object) has(key string) bool { return o[key] != nil }

func (o object) isLink() bool { return newLayout(slices.Collect(maps.Keys(o))).has(colURL) }

func isJSONComment(text string) bool {
	return strings.HasPrefix(text, "//") || strings.HasPrefix(text, "```")
}

func (f *File) scanJSONLines(ctx context.Context, yield func(*record) error) error {
	text, err := f.text(ctx)
	if err != nil {
		return err
	}
	objects := objectReader{file: f}
	input := newLines(text)
	for l, ok := input.next(); ok; l, ok = input.next() {
		r := &record{at: Place{Line: l.number}}
		text := Trim(l.text)
		if err := checkText(r.at, text); err != nil {
			return err
		}
		if !l.tooLong && (text == "" || isJSONComment(text)) {
			continue
		}
		var o object
		switch tooComplex := checkJSONLine(text); {
		case l.tooLong:
			r.err = errLongLine
		case tooComplex != nil:
			r.err = tooComplex
		case f.Format == OwnFormat:
			r.entry = []byte(text)
		default:
			if err := json.Unmarshal([]byte(text), &o); err != nil {
				r.err = fmt.Errorf("the line is not a JSON object: %w", err)
			} else if r, err = objects.record(r.at, o); err != nil {
				return err
			}
		}
		if err := yield(r); err != nil {
			return err
		}
	}
	return input.err
}

// objectReader turns objects into records. It remembers the last layout, as
// the objects of a file nearly always have the same keys.
type objectReader struct {
	file   *File
	layout *layout
}

func (r *objectReader) record(at Place, o object) (*record, error) {
	// Read as another program's JSON, hop's own links would lose their codes and passwords.
	if o.has("type") && o.has("codes") && o.has("state") {
		return nil, invalid(`%v: this is part of hop's own export, which must stay as it was written: an object on each line, the first of the type "export"`, at)
	}
	for _, key := range nestedKeys {
		var inner object
		if bytes.HasPrefix(o[key], []byte("{")) && json.Unmarshal(o[key], &inner) == nil {
			delete(o, key)
			for name, value := range inner {
				o[key+"."+name] = value
			}
		}
	}
	if err := columnLimit.check(len(o)); err != nil {
		return nil, located(at, err)
	}
	if r.layout == nil || len(o) != len(r.layout.names) || slices.ContainsFunc(r.layout.names, func(name string) bool { return !o.has(name) }) {
		// A known API's objects have many keys that are of no use.
		r.layout = newLayout(slices.Sorted(maps.Keys(o)))
		if r.layout.origin == sheet {
			r.file.noteUnread(r.layout)
		}
	}
	values := make([]string, len(o))
	for i, name := range r.layout.names {
		if !r.layout.reads(i) && r.layout.hasCodes() {
			continue
		}
		// What is neither a string nor null keeps its JSON spelling. So does a
		// string that is not UTF-8, which decoding would silently alter.
		if raw := o[name]; checkText(at, string(raw)) != nil || json.Unmarshal(raw, &values[i]) != nil {
			values[i] = string(raw)
		}
	}
	return r.layout.record(at, values), nil
}

// jsonWalker streams the links out of arrays and pages, however they nest.
type jsonWalker struct {
	objectReader
	input   *jsonInput
	decoder *json.Decoder
	yield   func(*record) error
	// links counts the objects, and named those with a key for the destination.
	links, named int
	// total is the most links that any page says there are.
	total int
}

func (f *File) scanJSON(ctx context.Context, yield func(*record) error) error {
	text, err := f.text(ctx)
	if err != nil {
		return err
	}
	w := jsonWalker{objectReader: objectReader{file: f}, input: &jsonInput{r: text, line: 1}, yield: yield}
	w.decoder = json.NewDecoder(w.input)
	for {
		if err := w.value(0); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	if w.links > 0 && w.named == 0 {
		return invalid(`this JSON has no links: no object has a key such as "longUrl", "target" or "url"; if it is an API's error, export again`)
	}
	if w.links < w.total {
		f.note("the file holds %d of %d links; fetch the other pages too", w.links, w.total)
	}
	return nil
}

// value walks one value. It returns io.EOF only between top-level values.
func (w *jsonWalker) value(depth int) error {
	token, err := w.decoder.Token()
	if err == io.EOF && depth == 0 {
		return err
	}
	if err != nil {
		return w.explain(err)
	}
	at := w.place()
	switch {
	case token == json.Delim('{'):
		return w.object(at, depth)
	case token == nil:
		return nil
	case token != json.Delim('['):
		return w.yield(&record{at: at, err: errors.New("the value is not a JSON object")})
	}
	for w.decoder.More() {
		if err := w.value(depth + 1); err != nil {
			return err
		}
	}
	_, err = w.decoder.Token()
	return w.explain(err)
}

func (w *jsonWalker) object(at Place, depth int) error {
	o := object{}
	isPage := false
	size := 0
	for w.decoder.More() {
		token, err := w.decoder.Token()
		if err != nil {
			return w.explain(err)
		}
		key, _ := token.(string)
		if slices.Contains(pageKeys, key) {
			isPage = true
			if err := w.value(depth + 1); err != nil {
				return err
			}
			continue
		}
		var raw json.RawMessage
		if err := w.decoder.Decode(&raw); err != nil {
			return w.explain(err)
		}
		o[key] = raw
		size += len(key) + len(raw)
		if err := cmp.Or(valueLimit.check(size), columnLimit.check(len(o))); err != nil {
			return located(at, err)
		}
	}
	if _, err := w.decoder.Token(); err != nil {
		return w.explain(err)
	}
	if isPage && !o.isLink() {
		var pagination struct{ TotalItems int }
		_ = json.Unmarshal(o["pagination"], &pagination) // a page need not give its total
		w.total = max(w.total, pagination.TotalItems, number(string(o["total"])))
		return nil
	}
	r, err := w.record(at, o)
	if err != nil {
		return err
	}
	w.links++
	if w.layout.has(colURL) {
		w.named++
	}
	return w.yield(r)
}

func (w *jsonWalker) place() Place { return Place{Line: w.input.lineAt(w.decoder.InputOffset())} }

func (w *jsonWalker) explain(err error) error {
	switch {
	case err == nil || fault.From(err).Code != fault.Internal:
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return invalid("%v: the JSON is cut short; export it again", w.place())
	}
	return invalid("%v: the file is not valid JSON (%.200v); correct it, or export it again", w.place(), err)
}
