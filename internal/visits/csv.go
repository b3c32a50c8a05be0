package visits

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/platform/spreadsheet"
)

// CSVMedia is the media type of what WriteCSV writes.
const CSVMedia = "text/csv; charset=utf-8"

// WriteCSV writes every visit that a filter selects, so that a spreadsheet takes no
// text for a formula. If the caller or the filter is refused, it writes nothing.
func (s *Service) WriteCSV(ctx context.Context, caller access.Caller, f Filter, out io.Writer) error {
	r, err := s.newReader(ctx, caller, f)
	if err != nil {
		return err
	}
	w := csv.NewWriter(out)
	w.UseCRLF = true
	dimensions := analytics.Dimensions()
	// Without the byte-order mark, Excel takes the text for a legacy encoding.
	cells := []string{"\ufeffid", "time", "linkId", "code", "domain", "bot"}
	for _, d := range dimensions {
		cells = append(cells, d.Filter)
	}
	_ = w.Write(cells) // it only fills the buffer
	for found, err := range r.all(ctx) {
		if err != nil {
			return err
		}
		v := found.View()
		cells = append(cells[:0], v.ID, v.Time.Format("2006-01-02T15:04:05.000Z"), v.LinkID.String(),
			spreadsheet.EscapeCell(v.Code), spreadsheet.EscapeCell(v.Domain), strconv.FormatBool(v.Bot))
		for _, d := range dimensions {
			cells = append(cells, spreadsheet.EscapeCell(d.Of(&v.Details)))
		}
		if w.Write(cells) != nil {
			break
		}
	}
	w.Flush()
	if err := w.Error(); err != nil {
		return fmt.Errorf("writing the visits: %w", err)
	}
	return nil
}
