package visits

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/platform/spreadsheet"
)

// WriteCSV writes every visit that a filter selects, so that a spreadsheet takes no
// text for a formula. If the caller or the filter is refused, it writes nothing.
func (s *Service) WriteCSV(ctx context.Context, caller access.Caller, f Filter, out io.Writer) error {
	r, err := s.newReader(ctx, caller, f)
	if err != nil {
		return err
	}
	dimensions := analytics.Dimensions()
	cells := []string{"id", "time", "linkId", "code", "domain", "bot"}
	for _, d := range dimensions {
		cells = append(cells, d.Filter)
	}
	w := spreadsheet.NewWriter(out, cells)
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
