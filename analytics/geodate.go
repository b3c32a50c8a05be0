package analytics

import "time"

// Date returns when the country data was made, or the zero time if there is none.
func (g *Geo) Date() time.Time {
	if g == nil {
		return time.Time{}
	}
	if g.file != nil {
		return time.Unix(int64(g.file.Metadata.BuildEpoch), 0).UTC()
	}
	return embeddedDate()
}
