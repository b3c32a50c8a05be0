package spreadsheet

import (
	"encoding/csv"
	"io"
	"slices"
)

// Media is the media type of what NewWriter writes.
const Media = "text/csv; charset=utf-8"

// NewWriter starts a CSV file with its header. Nothing reaches out before more is written, or flushed.
func NewWriter(out io.Writer, header []string) *csv.Writer {
	w := csv.NewWriter(out)
	w.UseCRLF = true
	header = slices.Clone(header)
	// Without the byte-order mark, Excel takes the text for a legacy encoding.
	header[0] = "\ufeff" + header[0]
	_ = w.Write(header) // it only fills the buffer
	return w
}
