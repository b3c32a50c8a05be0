package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"

	"hop/internal/platform/fault"
	"hop/internal/platform/text"
	"hop/internal/transfer/spill"
)

// workbook reads the cells of an .xlsx file as text. It needs no styles: a
// number in a column of dates is a date.
type workbook struct {
	*archive
	file *File
	// indexSize is the memory taken by the names of parts, sheets and columns.
	indexSize int
}

type worksheet struct {
	name, part string
	table      *table
}

func (f *File) workbook(ctx context.Context) (*workbook, error) {
	a, err := f.openArchive(ctx)
	return &workbook{archive: a, file: f}, err
}

// remember counts names that stay in memory.
func (w *workbook) remember(names ...string) error {
	w.indexSize += rowSize(names)
	return indexLimit.check(w.indexSize)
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
	if err := w.findTables(sheets); err != nil {
		return err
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

// findTables sets the table of each sheet that is to be read.
func (w *workbook) findTables(sheets []worksheet) error {
	found := false
	isBlank := make([]bool, len(sheets))
	for i := range sheets {
		head, err := w.head(sheets[i])
		if err != nil {
			return err
		}
		isBlank[i] = len(head) == 0
		sheets[i].table, _ = findHeader(head)
		if sheets[i].table == nil {
			continue
		}
		found = true
		if err := w.remember(sheets[i].table.names...); err != nil {
			return err
		}
	}
	for i := 0; i < len(sheets) && !found; i++ {
		head, err := w.head(sheets[i])
		if err != nil {
			return err
		}
		if sheets[i].table, err = withoutHeader(head); err != nil {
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
			w.file.noteUnread(s.table.layout)
		} else if !isBlank[i] {
			w.file.note("the sheet %s has no column of URLs, and was not read", fault.Quote(s.name))
		}
	}
	return nil
}

const mainPart = "xl/workbook.xml"

// sheets lists the visible worksheets, and loads what they share.
func (w *workbook) sheets() ([]worksheet, error) {
	if w.size(mainPart) == 0 {
		return nil, invalid("this is a ZIP archive but no .xlsx workbook; unpack it and import the file inside, or save the spreadsheet as .xlsx or CSV")
	}
	parts, err := w.relationships()
	if err != nil {
		return nil, err
	}
	type properties struct {
		From1904 bool `xml:"date1904,attr"`
	}
	err = eachElement(w.archive, mainPart, "workbookPr", func(p properties) error {
		if p.From1904 {
			w.file.dateParser.from1904 = true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	type sheetElement struct {
		Name  string `xml:"name,attr"`
		State string `xml:"state,attr"`
		ID    string `xml:"id,attr"`
	}
	var sheets []worksheet
	err = eachElement(w.archive, mainPart, "sheet", func(s sheetElement) error {
		if s.State != "" && s.State != "visible" {
			w.file.note("the sheet %s is hidden, and was not read", fault.Quote(s.Name))
			return nil
		}
		// The name is repeated in the report of every bad row.
		sheets = append(sheets, worksheet{name: text.Ellipsize(s.Name, 100), part: parts[s.ID]})
		return cmp.Or(sheetLimit.check(len(sheets)), w.remember(s.Name))
	})
	if len(sheets) == 1 {
		sheets[0].name = ""
	}
	return sheets, err
}

// relationships returns the workbook's parts by id, and loads its shared strings.
func (w *workbook) relationships() (map[string]string, error) {
	type relationship struct {
		ID     string `xml:"Id,attr"`
		Type   string `xml:",attr"`
		Target string `xml:",attr"`
	}
	parts := map[string]string{}
	err := eachElement(w.archive, "xl/_rels/workbook.xml.rels", "Relationship", func(r relationship) error {
		part, absolute := strings.CutPrefix(r.Target, "/")
		if !absolute {
			part = path.Join("xl", part)
		}
		parts[r.ID] = part
		if err := w.remember(r.ID, part); err != nil {
			return err
		}
		if path.Base(r.Type) == "sharedStrings" && w.file.texts == nil {
			return w.loadStrings(part)
		}
		return nil
	})
	return parts, err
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
	if err := sharedTextLimit.check(w.size(part)); err != nil {
		return err
	}
	// A file can misstate its number of strings, so that is estimated from their size.
	w.file.texts = spill.NewMap(w.file.opts.TempDir, min(w.size(part)/16, sharedCountLimit.max))
	count := 0
	return eachElement(w.archive, part, "si", func(t richText) error {
		key := strconv.Itoa(count)
		count++
		if err := sharedCountLimit.check(count); err != nil {
			return err
		}
		return w.file.texts.Add(key, []byte(t.String()))
	})
}

var errHeadComplete = errors.New("enough rows")

// head returns the rows in which to look for a header.
func (w *workbook) head(s worksheet) (head []gridRow, err error) {
	size := 0
	err = w.rows(s, func(row gridRow) error {
		head = append(head, row)
		size += rowSize(row.values)
		if len(head) == headRows || size > maxValue {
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

type sheetRow struct {
	Number int         `xml:"r,attr"`
	Cells  []sheetCell `xml:"c"`
}

// rows calls fn for each row of a sheet that is not blank.
func (w *workbook) rows(s worksheet, fn func(gridRow) error) error {
	at := Place{Sheet: s.name}
	return eachElement(w.archive, s.part, "row", func(r sheetRow) error {
		at.Line = max(min(r.Number, math.MaxInt32/2), at.Line+1)
		values, err := w.values(r.Cells)
		if fault.Is(err, fault.TooLarge) {
			return located(at, err)
		}
		if err != nil {
			return damaged(fmt.Errorf("%v: %w", at, err))
		}
		if isEmpty(values) {
			return nil
		}
		return fn(gridRow{at: at, values: values})
	})
}

// values returns a row's texts by column.
func (w *workbook) values(cells []sheetCell) ([]string, error) {
	var values []string
	column, size := 0, 0
	for _, cell := range cells {
		value, err := w.text(cell)
		if err != nil {
			return nil, err
		}
		column = max(columnNumber(cell.Ref), column+1)
		if value == "" {
			continue
		}
		size += len(value)
		if err := cmp.Or(columnLimit.check(column), valueLimit.check(size)); err != nil {
			return nil, err
		}
		values = append(values, make([]string, column-len(values))...)
		values[column-1] = value
	}
	// A few bytes of XML can name a long shared string, or a column far to the right.
	return values, w.expand(rowSize(values))
}

// columnNumber returns 1 for the reference A7, 2 for B7, and 0 for none.
func columnNumber(ref string) (column int) {
	for _, letter := range strings.TrimRight(ref, "0123456789") {
		column = min(column*26+max(int(letter-'A'), 0)+1, maxColumns+1)
	}
	return column
}

func (w *workbook) text(cell sheetCell) (string, error) {
	switch {
	case cell.Type == "inlineStr":
		return cell.Inline.String(), nil
	case cell.Type != "s" || cell.Value == "":
		return cell.Value, nil
	case w.file.texts != nil:
		if shared, ok, err := w.file.texts.Get(cell.Value); ok || err != nil {
			return string(shared), err
		}
	}
	return "", fmt.Errorf("the text of cell %s is missing", fault.Quote(cell.Ref))
}
