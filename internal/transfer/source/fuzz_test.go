package source

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"encoding/hex"
	"fmt"
	"io/fs"
	"regexp"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"hop/internal/platform/fault"

	"hop/internal/platform/spreadsheet"
)

// allocated returns the bytes that the process has allocated so far, freed or not.
func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// checkMemory fails if reading a file took memory out of proportion to its size.
func checkMemory(t *testing.T, before uint64, size int) {
	if used := allocated() - before; used > 256<<20+4096*uint64(size) {
		t.Errorf("a file of %d bytes took %d MiB", size, used>>20)
	}
}

// checkAnyFile holds for every input: within a memory cap, it is refused with a
// reason or read to the end, and a usable row is valid text with a place in the file.
func checkAnyFile(t *testing.T, data []byte) {
	defer checkMemory(t, allocated(), len(data))
	f, err := open(t, data, Options{})
	if err != nil {
		if !fault.Is(err, fault.Invalid) && !fault.Is(err, fault.TooLarge) {
			t.Fatalf("unexplained: %v", err)
		}
		return
	}
	n := 0
	err = f.Rows(t.Context(), func(r Row) error {
		n++
		if r.At.Line < 1 || r.Err == nil && !utf8.ValidString(r.URL+r.Title) {
			t.Errorf("bad row %+v", r)
		}
		for _, c := range r.Codes {
			if err := f.Visits(c.Text, func(Visit) error { return nil }); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || n != f.Len {
		t.Fatalf("the second pass gave %d of %d rows, and %v", n, f.Len, err)
	}
}

func fuzzFrom(f *testing.F, names ...string) {
	for _, name := range names {
		f.Add(sample(f, name))
	}
	f.Fuzz(checkAnyFile)
}

func FuzzDump(f *testing.F) { fuzzFrom(f, "yourls-mysqldump.sql", "yourls-phpmyadmin.sql") }
func FuzzJSON(f *testing.F) {
	fuzzFrom(f, "shlink.json", "kutt-admin.json", "dub.json", "chhoto.json", "golink.jsonl")
}
func FuzzDelimited(f *testing.F) {
	fuzzFrom(f, "bitly.csv", "polr.csv", "dub.csv", "urls.txt", "saved/padded-cr.csv", "saved/excel-utf16.txt")
}

func FuzzArchive(f *testing.F) {
	f.Add(zipped(sample(f, "sheet.csv")))
	fuzzFrom(f, "sheet.xlsx")
}

// FuzzWorksheet varies the parts inside a sound archive, where checksums do not get in the way.
func FuzzWorksheet(f *testing.F) {
	data := sample(f, "sheet.xlsx")
	book, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		f.Fatal(err)
	}
	sheet, err := fs.ReadFile(book, sheetPart)
	if err != nil {
		f.Fatal(err)
	}
	const main = `<workbook><workbookPr date1904="1"/><sheets><sheet name="a" id="s"/><sheet name="b" id="s"/></sheets></workbook>`
	shared := "<sst><si><t>url</t></si>" + numbered("<si><r><t>example.com/%d</t></r></si>", 30) + "</sst>"
	f.Add(string(sheet), shared, main)
	f.Add(`<row><c t="s"><v>-1</v></c><c r="ZZZZZZZZZ1" t="inlineStr"><is><r><t>a_x000D_</t></r></is></c></row>`, shared, main)
	f.Add(headerRow+`<row r="9"><c t="s"><v>1</v></c><c r="XFD9"><v>1</v></c></row>`, shared, main)
	f.Fuzz(func(t *testing.T, sheet, shared, main string) {
		checkAnyFile(t, []byte(xlsx(false, map[string]string{sheetPart: sheet, stringsPart: shared, mainPart: main})))
	})
}

// FuzzDumpString checks that any text comes back from each way of quoting it.
func FuzzDumpString(f *testing.F) {
	f.Add("it's \\ \"so\"; -- ),(\n/*\x00\r")
	f.Fuzz(func(t *testing.T, text string) {
		backslashed := strings.NewReplacer(`\`, `\\`, `'`, `\'`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\x00", `\0`).Replace(text)
		doubled := strings.NewReplacer(`\`, `\\`, `'`, `''`, "\r", `\r`).Replace(text)
		dump := fmt.Sprintf("INSERT INTO t VALUES ('%s','%s',X'%s');", backslashed, doubled, hex.EncodeToString([]byte(text)))
		var got []string
		file := File{raw: strings.NewReader(dump), size: int64(len(dump))}
		err := file.tuples(t.Context(), func(row tuple) error { got = append(got, row.values...); return row.err })
		if err != nil || !slices.Equal(got, []string{text, text, text}) {
			t.Fatalf("%s gave %q, %v", dump, got, err)
		}
	})
}

func TestSplitterReadsWhatEncodingCSVWrites(t *testing.T) {
	cell := rapid.StringOfN(rapid.SampledFrom([]rune("a é\",;\t\n")), 0, 8, -1)
	rapid.Check(t, func(t *rapid.T) {
		want := slices.DeleteFunc(rapid.SliceOf(rapid.SliceOfN(cell, 1, 5)).Draw(t, "rows"), isEmpty)
		var b bytes.Buffer
		w := csv.NewWriter(&b)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t")).Draw(t, "separator"), rapid.Bool().Draw(t, "crlf")
		if err := w.WriteAll(want); err != nil {
			t.Fatal(err)
		}
		var got [][]string
		rows := splitter{newLines(&lineEnds{r: &b}), string(w.Comma)}
		for row, ok := rows.next(); ok; row, ok = rows.next() {
			got = append(got, row.values)
		}
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestEscapedCellsAreInertAndComeBack(t *testing.T) {
	formula := regexp.MustCompile(`(^|[;\t\n])[ "]*[=+@-]`)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("=+-@'\";\t\n a1"))).Draw(t, "text")
		cell := spreadsheet.EscapeCell(text)
		if back := hop.unescape(cell); back != text || formula.MatchString(cell) {
			t.Fatalf("%q is written %q and read as %q", text, cell, back)
		}
	})
	for _, text := range []string{"007", "1e5", "3-4", "MAR1", "true"} {
		if cell := spreadsheet.EscapeCell(text); cell != "'"+text {
			t.Errorf("a spreadsheet would convert %q", cell)
		}
	}
}
