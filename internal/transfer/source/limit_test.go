package source

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	"hop/internal/platform/fault"
)

const (
	sheetPart   = "xl/worksheets/sheet1.xml"
	stringsPart = "xl/sharedStrings.xml"
	headerRow   = `<row><c t="inlineStr"><is><t>url</t></is></c></row>`
)

// xlsx returns a workbook with the given parts, and plain ones for the rest.
// Unless compress is set, the limit on expansion does not come into play.
func xlsx(compress bool, parts map[string]string) string {
	all := map[string]string{
		mainPart: `<workbook><sheets><sheet name="Links" id="s"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="s" Target="worksheets/sheet1.xml"/>` +
			`<Relationship Id="t" Type="x/sharedStrings" Target="sharedStrings.xml"/></Relationships>`,
		stringsPart: `<sst><si><t>https://example.com/</t></si></sst>`,
		sheetPart:   headerRow + `<row><c t="s"><v>0</v></c></row>`,
	}
	maps.Copy(all, parts)
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	w.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, 2) })
	for name, content := range all {
		header := &zip.FileHeader{Name: name}
		if compress {
			header.Method = zip.Deflate
		}
		part, _ := w.CreateHeader(header)
		_, _ = io.WriteString(part, content)
	}
	w.Close()
	return b.String()
}

// gzipRepeated returns a gzip file of start and then of 1 GiB of one byte.
func gzipRepeated(start string, filler byte) string {
	return string(zipped([]byte(start))) + strings.Repeat(string(zipped(bytes.Repeat([]byte{filler}, 4<<20))), 256)
}

func numbered(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func TestFilesPastALimitAreRefused(t *testing.T) {
	repeat := strings.Repeat
	long := repeat("x", 5<<20)
	stored := func(part, content string) func() string {
		return func() string { return xlsx(false, map[string]string{part: content}) }
	}
	packed := func(part, unit string) func() string {
		return func() string { return xlsx(true, map[string]string{part: repeat(unit, 48<<20/len(unit))}) }
	}
	plain := func(text string) func() string { return func() string { return text } }
	const expansion = "100 times its size"
	for name, c := range map[string]struct {
		file  func() string
		limit string
	}{
		"a sheet that expands":        {packed(sheetPart, "<a>"), expansion},
		"shared strings that expand":  {packed(stringsPart, "<si><t>x</t></si>"), expansion},
		"a main part that expands":    {packed(mainPart, "<a/>"), expansion},
		"nested elements":             {stored(sheetPart, repeat("<a>", 100)), "64 levels"},
		"nested elements in a cell":   {stored(sheetPart, "<row><c>"+repeat("<a>", 100)), "64 levels"},
		"long names of open elements": {stored(sheetPart, repeat("<"+long[:1<<20]+">", 5)), "4 MiB"},
		"a long cell":                 {stored(sheetPart, "<row><c><v>"+long+"</v></c></row>"), "4 MiB"},
		"a long shared string":        {stored(stringsPart, "<si><t>"+long+"</t></si>"), "4 MiB"},
		"an endless XML comment":      {stored(sheetPart, "<!--"+long), "4 MiB"},
		"many attributes":             {stored(sheetPart, "<row"+numbered(` a%d=""`, 300)+"/>"), "256 attributes"},
		"many empty cells":            {stored(sheetPart, "<row>"+repeat("<c/>", 100_001)+"</row>"), "100,000 parts"},
		"a cell past the last column": {stored(sheetPart, `<row><c r="ZZZZZZZZ1"><v>1</v></c></row>`), "16,384 columns"},
		"many far-off cells":          {stored(sheetPart, headerRow+repeat(`<row><c r="XFD1"><v>1</v></c></row>`, 1000)), expansion},
		"many sheets":                 {stored(mainPart, repeat(`<sheet name="x" id="s"/>`, 300)), "256 sheets"},
		"one string in many cells": {func() string {
			return xlsx(false, map[string]string{
				stringsPart: "<si><t>" + long[:1<<20] + "</t></si>", sheetPart: "<row>" + repeat(`<c t="s"><v>0</v></c>`, 10_000) + "</row>",
			})
		}, "4 MiB"},
		"many parts": {func() string {
			parts := map[string]string{}
			for i := range 5000 {
				parts[fmt.Sprintf("%01000d", i)] = ""
			}
			return xlsx(false, parts)
		}, "names of the file's parts"},
		"gzipped blank lines":    {plain(gzipRepeated("url\nhttps://example.com/\n", '\n')), expansion},
		"a gzipped value":        {plain(gzipRepeated("INSERT INTO url VALUES ('", 'x')), expansion},
		"a gzipped SQL comment":  {plain(gzipRepeated("/*", 'x')), expansion},
		"a gzipped export":       {plain(gzipRepeated(`{"type":"export","format":"hop"}`+"\n", ' ')), expansion},
		"only blank lines":       {plain(repeat("\n", 5<<20)), "4 MiB of blank space"},
		"one long line":          {plain(long), "4 MiB"},
		"many columns":           {plain("url" + repeat(",", maxColumns) + "\n"), "16,384 columns"},
		"many tables":            {plain(numbered("CREATE TABLE t%d_url ("+repeat("a,", 1000)+"a);", 300)), "tables and columns"},
		"deep JSON":              {plain(`[{"url":"example.com","a":` + repeat("[", 20_000)), "64 levels"},
		"a long JSON value":      {plain(`[{"url":"example.com","title":"` + long + `"}]`), "4 MiB"},
		"endless spaces in JSON": {plain(`[{"url":"example.com"},` + repeat(" ", 6<<20)), "4 MiB"},
		"a JSON object's keys":   {plain(`[{` + numbered(`"k%d":1,`, 20_000) + `"url":"example.com"}]`), "16,384 columns"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := open(t, []byte(c.file()), Options{TempDir: t.TempDir()})
			if !fault.Is(err, fault.TooLarge) || !strings.Contains(err.Error(), c.limit) {
				t.Errorf("got %.300v, want the limit %q", err, c.limit)
			}
		})
	}
}

func TestARowPastALimitSpoilsOnlyItself(t *testing.T) {
	long := strings.Repeat("x", 5<<20)
	const goodSQL = "INSERT INTO url VALUES ('b','https://example.com/b','',NULL,'',0);"
	const goodJSON = `{"url":"https://example.com/b"}` + "\n"
	for name, c := range map[string]struct{ file, limit string }{
		"a long value":      {"INSERT INTO url VALUES ('a','https://example.com/a','" + long + "',NULL,'',0);\n" + goodSQL, "4 MiB"},
		"a long hex value":  {"INSERT INTO url VALUES ('a','https://example.com/a',0x" + strings.Repeat("41", 5<<20) + ",NULL,'',0);\n" + goodSQL, "4 MiB"},
		"many values":       {"INSERT INTO url VALUES (1" + strings.Repeat(",1", maxColumns) + ");\n" + goodSQL, "16,384 columns"},
		"many cells":        {"url,title\n\"a\"" + strings.Repeat(",", maxColumns) + "\nhttps://example.com/b,\n", "16,384 columns"},
		"many codes":        {"url,custom link\nhttps://example.com/a," + numbered("c%d ", 1001) + "\nhttps://example.com/b,\n", "1,000 codes"},
		"a long host":       {"url,domain\nhttps://example.com/a," + long[:2000] + "\nhttps://example.com/b,\n", "1 KiB"},
		"a deep line":       {`{"a":` + strings.Repeat("[", 100) + "1\n" + goodJSON, "64 levels"},
		"a line of objects": {`{"rules":[` + strings.Repeat("{},", 100_000) + "{}]}\n" + goodJSON, "100,000 parts"},
	} {
		t.Run(name, func(t *testing.T) {
			_, rows := readRows(t, []byte(c.file), Options{})
			if len(rows) != 2 || rows[0].Err == nil || !strings.Contains(rows[0].Err.Error(), c.limit) || rows[1].URL != "https://example.com/b" {
				t.Errorf("got %.300q", describe(rows))
			}
		})
	}
}

func TestLargePartsThatHoldNoLinksDoNoHarm(t *testing.T) {
	for name, file := range map[string]string{
		"styles":        xlsx(true, map[string]string{"xl/styles.xml": strings.Repeat("<xf>", 8<<20)}),
		"another table": "INSERT INTO files VALUES ('" + strings.Repeat("x", 5<<20) + "');INSERT INTO url VALUES ('a','https://example.com/','',NULL,'',0);",
	} {
		if _, rows := readRows(t, []byte(file), Options{}); len(rows) != 1 || rows[0].URL != "https://example.com/" {
			t.Errorf("%s: got %.300q", name, describe(rows))
		}
	}
}

// The compressed files are small enough for one read, so only a check after the decompressor can stop them.
func TestAPassEndsWithItsContext(t *testing.T) {
	const rows = 5000
	for name, file := range map[string]string{
		"CSV":  string(zipped([]byte("url\n" + strings.Repeat("https://example.com/\n", rows)))),
		"JSON": string(zipped([]byte("[" + strings.Repeat(`{"url":"https://example.com/"},`, rows-1) + `{"url":"https://example.com/"}]`))),
		"SQL":  string(zipped([]byte(strings.Repeat("INSERT INTO url VALUES ('a','https://example.com/','',NULL,'',0);\n", rows)))),
		"xlsx": xlsx(true, map[string]string{sheetPart: headerRow + strings.Repeat(`<row><c t="s"><v>0</v></c></row>`, rows)}),
	} {
		f, _ := readRows(t, []byte(file), Options{})
		ctx, cancel := context.WithCancel(t.Context())
		read := 0
		err := f.Rows(ctx, func(Row) error {
			cancel()
			read++
			return nil
		})
		cancel()
		if !errors.Is(err, context.Canceled) || read == rows {
			t.Errorf("%s: read %d rows, and got %v", name, read, err)
		}
	}
}
