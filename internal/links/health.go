package links

import (
	"context"
	"slices"
	"time"

	"hop/store"
)

// HealthStatus is the destination checker's verdict. The values are stored.
type HealthStatus string

// The verdicts.
const (
	HealthOK HealthStatus = "ok"
	// HealthMoved means that the destination works, through a permanent redirect.
	HealthMoved HealthStatus = "moved"
	// HealthBroken takes repeated failures over time.
	HealthBroken HealthStatus = "broken"
	// HealthUnknown means that the checker was kept out, or has seen too few failures to tell.
	HealthUnknown HealthStatus = "unknown"
)

// HealthStatuses returns every verdict.
func HealthStatuses() []HealthStatus {
	return []HealthStatus{HealthOK, HealthMoved, HealthBroken, HealthUnknown}
}

// Health is what the checker last found at a link's URL. Its JSON is also stored.
type Health struct {
	Status    HealthStatus `json:"status" enum:"ok,moved,broken,unknown"`
	Reason    string       `json:"reason" doc:"Why, in words"`
	MovedTo   string       `json:"movedTo,omitempty" doc:"Where the permanent redirects end"`
	CheckedAt time.Time    `json:"checkedAt"`
	Since     time.Time    `json:"since" doc:"When the status last changed"`
	// Page is apart from the link's own card, which would change what bots are sent.
	Page store.Preview `json:"page,omitzero" doc:"What the page says of itself. Visitors are never shown it"`
}

// Checkup is all that the checker keeps of one link. Nothing of a destination
// is kept elsewhere, so that a purge can erase it.
type Checkup struct {
	// Due is when the next check is.
	Due time.Time `json:"due"`
	// Of is the URLDigest of the URL that all this is about.
	Of string `json:"of"`
	// Health is nil until the first check.
	Health *Health `json:"health,omitempty"`
	// Checks counts the checks, and Clicks is the link's total at the last one.
	Checks uint64 `json:"checks,omitempty"`
	Clicks uint64 `json:"clicks,omitempty"`
	// RestHours is the time between checks that the page's rate of change calls for.
	RestHours int `json:"restHours,omitempty"`
	// Failures counts those since FailingSince.
	Failures     int       `json:"failures,omitempty"`
	FailingSince time.Time `json:"failingSince,omitzero"`
	// Alerted is set from the event that says "broken" until the one that says "recovered".
	Alerted bool `json:"alerted,omitempty"`
	// Blocked is the blocklisted host to which the URL last led.
	Blocked    string     `json:"blocked,omitempty"`
	Validators Validators `json:"validators,omitzero"`
}

// Validators make a request conditional.
type Validators struct {
	// Of is the URLDigest of the page that gave them, at the end of any redirects.
	Of           string `json:"of"`
	ETag         string `json:"etag,omitempty"`
	LastModified string `json:"lastModified,omitempty"`
}

var (
	// Checkups holds the checkups under their links' ids.
	Checkups = store.Table[Checkup]{Kind: "checkup"}
	// healthIndex has a key "STATUS/ID" for each checkup with a verdict.
	healthIndex = store.Table[struct{}]{Kind: "checkup-status"}
)

// URLDigest tells one URL from another in few bytes.
func URLDigest(url string) string { return digest(url)[:16] }

// HealthOf returns the verdict if it is about the link as it is now, or else nil.
func (c *Checkup) HealthOf(l *store.Link) *Health {
	if c.Health == nil || !l.Checked() || c.Of != URLDigest(l.URL) {
		return nil
	}
	return c.Health
}

func healthEntry(status HealthStatus, id string) store.Row[struct{}] {
	return store.Row[struct{}]{Key: string(status) + "/" + id, Version: store.AnyVersion}
}

// ReplaceCheckup returns the writes that put next, or nothing if that is nil,
// in place of a row, if nobody else has changed it.
func ReplaceCheckup(row store.Row[Checkup], next *Checkup) []store.RecordWrite {
	writes := []store.RecordWrite{Checkups.Delete(row)}
	var from, to HealthStatus
	if row.Value.Health != nil {
		from = row.Value.Health.Status
	}
	if next != nil {
		row.Value = *next
		if writes[0] = Checkups.Put(row); next.Health != nil {
			to = next.Health.Status
		}
	}
	if from != to && from != "" {
		writes = append(writes, healthIndex.Delete(healthEntry(from, row.Key)))
	}
	if from != to && to != "" {
		writes = append(writes, healthIndex.Put(healthEntry(to, row.Key)))
	}
	return writes
}

// eraseCheckup returns the writes that remove a link's checkup, whatever it holds.
func eraseCheckup(id store.LinkID) []store.RecordWrite {
	writes := []store.RecordWrite{Checkups.Delete(store.Row[Checkup]{Key: id.String(), Version: store.AnyVersion})}
	for _, status := range HealthStatuses() {
		writes = append(writes, healthIndex.Delete(healthEntry(status, id.String())))
	}
	return writes
}

// CheckupsOf returns a row for each link, in order. The links of a page are
// mostly neighbours, so it reads them as one range for as long as that pays.
func (s *Service) CheckupsOf(ctx context.Context, stored []store.Link) ([]store.Row[Checkup], error) {
	rows := make([]store.Row[Checkup], len(stored))
	ids := make([]store.LinkID, len(stored))
	for i := range stored {
		ids[i] = stored[i].ID
	}
	slices.Sort(ids)
	found := map[string]store.Row[Checkup]{}
	for limit := 2 * len(ids); len(ids) > 0; {
		limit = min(limit, 2*len(ids)-1)
		run, err := Checkups.List(ctx, s.Store, store.RecordRange{After: (ids[0] - 1).String(), Limit: limit})
		if err != nil {
			return nil, err
		}
		for _, row := range run {
			found[row.Key] = row
		}
		if len(run) < limit {
			break
		}
		before := len(ids)
		for len(ids) > 0 && ids[0].String() <= run[limit-1].Key {
			ids = ids[1:]
		}
		limit = 2*(before-len(ids)) - 1
	}
	for i := range stored {
		key := stored[i].ID.String()
		rows[i] = found[key]
		rows[i].Key = key
	}
	return rows, nil
}

// checkerName stands in a link's history for the checker. No account can have this name.
const checkerName store.Owner = "(checker)"

// Amend adds the checker's own changes to a link to a commit, if there are
// any. The title fills only an empty one.
func (s *Service) Amend(change *store.Change, before *store.Link, health *Health, quarantine bool) {
	after := *before
	if after.Title == "" {
		after.Title = clip(health.Page.Title, MaxTitle)
	}
	after.FallingBack = after.FallbackWhenBroken && health.Status == HealthBroken
	after.Quarantined = after.Quarantined || quarantine
	if after.Title == before.Title && after.FallingBack == before.FallingBack && after.Quarantined == before.Quarantined {
		return
	}
	after.Version, after.UpdatedAt = before.Version+1, s.now()
	change.Updates = append(change.Updates, after)
	change.Records = append(change.Records, revise(before, checkerName, after.UpdatedAt))
}

// amendedOnly reports whether nothing has happened to a link since a version
// but a fetched title or a turn to or from its fallback. Nobody's edit is lost
// by writing over those.
func (s *Service) amendedOnly(ctx context.Context, l *store.Link, since uint64) (bool, error) {
	const most = 100
	if since > l.Version || l.Version-since > most {
		return false, nil
	}
	n := int(l.Version - since)
	rows, err := Revisions.List(ctx, s.Store, store.RecordRange{Prefix: RevisionPrefix(l.ID), After: RevisionKey(l.ID, since-1), Limit: n})
	return len(rows) == n && !slices.ContainsFunc(rows, func(row store.Row[Revision]) bool {
		return row.Value.ReplacedBy != checkerName || row.Value.Quarantined != l.Quarantined
	}), err
}

// titleFetched reports whether it was the checker that gave a link its present title.
func (s *Service) titleFetched(ctx context.Context, l *store.Link) (bool, error) {
	for version := l.Version; l.Title != "" && version > 1; {
		rows, err := Revisions.List(ctx, s.Store, store.RecordRange{
			Prefix: RevisionPrefix(l.ID), After: RevisionKey(l.ID, version), Reverse: true, Limit: 20,
		})
		if err != nil || len(rows) == 0 {
			return false, err
		}
		for _, row := range rows {
			if version = row.Value.Version; row.Value.Title != l.Title {
				return row.Value.ReplacedBy == checkerName, nil
			}
		}
	}
	return false, nil
}

// dropFindings takes from an edited link what the checker found, where it no longer holds.
func (s *Service) dropFindings(ctx context.Context, before, after *store.Link) error {
	after.FallingBack = before.FallingBack && after.URL == before.URL && after.FallbackWhenBroken && after.Checked()
	if after.URL == before.URL || after.Title != before.Title {
		return nil
	}
	fetched, err := s.titleFetched(ctx, before)
	if fetched {
		after.Title = ""
	}
	return err
}
