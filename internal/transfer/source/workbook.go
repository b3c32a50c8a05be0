package source

import (
	"archive/zip"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"

	"hop/internal/platform/fault"
	"hop/internal/transfer/spill"
)

// workbook reads the cells of an .xlsx file as text. It needs no styles: a
// number in a column of dates is a date.
type workbook struct {
	file *File
	zip  *zip.Reader
}

type worksheet struct {
	name, part string
	table      *table
}

func (f *File) workbook(ctx context.Context) (*workbook, error) {
	archive, err := zip.NewReader(passReader{ctx, f}, f.size)
	if err != nil {
		return nil, damaged(err)
	}
	return &workbook{f, archive}, nil
}

// openWorkbook prepares to read every visible sheet that has a header, or else
// the first that lists URLs.
func (f *File) openWorkbook(ctx context.Context) error {
	w, err := f.workbook(ctx)
	if err != nil {
		return err
	}
	sheets, err := w.sheets()
	if err != nil {
		return err
	}
	heads, found := make([][]gridRow, len(sheets)), false
	for i, s := range sheets {
		if heads[i], err = w.head(s); err != nil {
			return err
		}
		sheets[i].table, _ = findHeader(heads[i])
		found = found || sheets[i].table != nil
	}
	for i := 0; i < len(sheets) && !found; i++ {
		if sheets[i].table, err = withoutHeader(heads[i]); err != nil {
			return err
		}
		found = sheets[i].table != nil
	}
	if !found {
		return notLinks()
	}
	for i, s := range sheets {
		if s.table != nil {
			s.table.variableWidth = true
			f.noteUnread(s.table.layout)
		} else if len(heads[i]) > 0 {
			f.note("the sheet %s has no column of URLs, and was not read", fault.Quote(s.name))
		}
	}
	f.container = "xlsx"
	f.scan = func(ctx context.Context, yield func(*record) error) error {
		w, err := f.workbook(ctx)
		for _, s := range sheets {
			if err == nil && s.table != nil {
				err = w.rows(s, func(row gridRow) error {
					if r := s.table.record(row); r != nil {
						return yield(r)
					}
					return nil
				})
			}
		}
		return err
	}
	return nil
}

// sheets lists the visible worksheets, and loads what they share.
func (w *workbook) sheets() ([]worksheet, error) {
	const main = "xl/workbook.xml"
	if _, err := w.zip.Open(main); err != nil {
		return nil, invalid("this is a ZIP archive but no .xlsx workbook; unpack it and import the file inside, or save the spreadsheet as .xlsx or CSV")
	}
	type relationship struct {
		ID     string `xml:"Id,attr"`
		Type   string `xml:",attr"`
		Target string `xml:",attr"`
	}
	parts := map[string]string{}
	err := eachElement(w, "xl/_rels/workbook.xml.rels", "Relationship", func(r relationship) error {
		part, absolute := strings.CutPrefix(r.Target, "/")
		if !absolute {
			part = path.Join("xl", part)
		}
		parts[r.ID] = part
		if len(parts) > 10_000 {
			return invalid("the workbook has more than 10,000 parts; save the sheet of links on its own")
		}
		if path.Base(r.Type) == "sharedStrings" && w.file.texts == nil {
			return w.loadStrings(part)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	type book struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			ID    string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	var sheets []worksheet
	err = eachElement(w, main, "workbook", func(b book) error {
		w.file.dateParser.from1904 = b.Properties.From1904
		for _, s := range b.Sheets {
			if s.State == "" || s.State == "visible" {
				sheets = append(sheets, worksheet{name: s.Name, part: parts[s.ID]})
			} else {
				w.file.note("the sheet %s is hidden, and was not read", fault.Quote(s.Name))
			}
		}
		return nil
	})
	if len(sheets) == 1 {
		sheets[0].name = ""
	}
	return sheets, err
}

// richText is a string, whole or in runs of different styles.
type richText struct {
	Text string   `xml:"t"`
	Runs []string `xml:"r>t"`
}

// escapedRune is how a workbook writes a character that XML cannot hold.
var escapedRune = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

func (t richText) String() string {
	return escapedRune.ReplaceAllStringFunc(t.Text+strings.Join(t.Runs, ""), func(escape string) string {
		r, _ := strconv.ParseUint(escape[2:6], 16, 16) // matched as hex
		return string(rune(r))
	})
}

func (w *workbook) loadStrings(part string) error {
	// The size stands in for the number of strings, which a file can misstate.
	w.file.texts = spill.NewMap(w.file.opts.TempDir, int(w.file.size/16))
	n := -1
	return eachElement(w, part, "si", func(t richText) error {
		n++
		return w.file.texts.Add(strconv.Itoa(n), []byte(t.String()))
	})
}

var errHeadComplete = errors.New("enough rows")

func (w *workbook) head(s worksheet) (head []gridRow, err error) {
	err = w.rows(s, func(row gridRow) error {
		head = append(head, row)
		if len(head) == headRows {
			return errHeadComplete
		}
		return nil
	})
	if errors.Is(err, errHeadComplete) {
		err = nil
	}
	return head, err
}

type sheetCell struct {
	Ref    string   `xml:"r,attr"`
	Type   string   `xml:"t,attr"`
	Value  string   `xml:"v"`
	Inline richText `xml:"is"`
}

// maxColumns is the width of a worksheet.
const maxColumns = 1 << 14

func (w *workbook) rows(s worksheet, fn func(gridRow) error) error {
	type sheetRow struct {
		Number int         `xml:"r,attr"`
		Cells  []sheetCell `xml:"c"`
	}
	at := Place{Sheet: s.name}
	return eachElement(w, s.part, "row", func(r sheetRow) error {
		at.Line = max(r.Number, at.Line+1)
		var values []string
		last := 0
		for _, cell := range r.Cells {
			column := 0
			for _, letter := range strings.TrimRight(cell.Ref, "0123456789") {
				column = min(column*26+max(int(letter-'A'), 0)+1, maxColumns)
			}
			text, err := w.text(cell)
			if err != nil {
				return damaged(fmt.Errorf("%v: %w", at, err))
			}
			last = max(column, last+1)
			if text != "" {
				values = append(append(values, make([]string, last-1-len(values))...), text)
			}
		}
		if isEmpty(values) {
			return nil
		}
		return fn(gridRow{at: at, values: values})
	})
}

func (w *workbook) text(cell sheetCell) (string, error) {
	switch {
	case cell.Type == "inlineStr":
		return cell.Inline.String(), nil
	case cell.Type != "s" || cell.Value == "":
		return cell.Value, nil
	case w.file.texts != nil:
		if text, ok, err := w.file.texts.Get(cell.Value); ok || err != nil {
			return string(text), err
		}
	}
	return "", fmt.Errorf("the text of cell %s is missing", fault.Quote(cell.Ref))
}

// eachElement decodes the elements of one name in a part of the workbook.
func eachElement[T any](w *workbook, part, name string, fn func(T) error) error {
	file, err := w.zip.Open(part)
	if err != nil {
		return damaged(err)
	}
	defer file.Close()
	// The allowance is renewed for each element, which bounds the memory that
	// a small archive can unpack into.
	limited := &io.LimitedReader{R: file}
	decoder := xml.NewDecoder(limited)
	for {
		limited.N = maxLine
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
