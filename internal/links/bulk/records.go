package bulk

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"time"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/store"
)

// The kinds, keys and JSON names in this file are part of the stored format.
var (
	// jobs has the job's id as its key.
	jobs = store.Table[record]{Kind: "bulk-job"}
	// runningJobs holds the account of each running job, under the job's id.
	runningJobs = store.Table[accountKey]{Kind: "bulk-running"}
	// accountJobs has a key for each job: its accountKey and its id.
	accountJobs = store.Table[struct{}]{Kind: "bulk-account"}
	// parts holds a job's links, a batch at a time, under partKey.
	// Once a part has been done, it holds only the links that were changed.
	parts = store.Table[[]item]{Kind: "bulk-part"}
	// failures holds the refused links of each part that has any, under partKey.
	failures = store.Table[[]Failure]{Kind: "bulk-failure"}
)

// Lifetime is how long a job is kept from its start, and so how long it can be undone.
const Lifetime = 30 * 24 * time.Hour

// JobID names a job. Ids sort by the time at which their jobs started.
type JobID string

func newJobID(now time.Time) JobID {
	return JobID(fmt.Sprintf("%011x%09x", now.UnixMilli(), rand.Uint64N(1<<36)))
}

var jobIDPattern = regexp.MustCompile(`^[0-9a-f]{20}$`)

func partKey(id JobID, part int) string { return fmt.Sprintf("%s/%08x", id, part) }

// accountKey stands for an account without holding its name. It ends with a slash.
type accountKey string

func accountKeyOf(origin accounts.Origin) accountKey { return accountKey(origin.AccountID + "/") }

// item is one link of a job.
type item struct {
	Link store.LinkID `json:"link"`
	// Version is the one that the job made. In a part of an undo that is not yet done, it is the one to take back.
	Version uint64 `json:"version,omitempty"`
}

// record is a job as it is stored. Each batch of links is committed together with the record's
// next version, so no batch is done twice, and only one of two workers can go on.
type record struct {
	ID     JobID           `json:"id"`
	Origin accounts.Origin `json:"origin"`
	Filter Filter          `json:"filter"`
	Plan   plan            `json:"plan"`

	// Confined is the workspace to which the starter's token was confined, if any.
	Confined store.Workspace `json:"confined,omitempty"`
	// Holders lists whose links the job shows. It is left empty, and ManyHolders is set, if they are over maxHolders.
	Holders     []access.Target `json:"holders,omitempty"`
	ManyHolders bool            `json:"manyHolders,omitempty"`

	Status Status `json:"status"`
	Reason string `json:"reason,omitempty"`
	Counts
	Parts    int    `json:"parts"`
	NextPart int    `json:"nextPart"`
	Examples []item `json:"examples,omitempty"`
	UndoneBy JobID  `json:"undoneBy,omitempty"`

	Trail links.Trail `json:"trail"`
	// Events holds what the job announces when it ends.
	Events events.Gathered `json:"events,omitempty"`

	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
}

func (r *record) expires() time.Time { return r.CreatedAt.Add(Lifetime) }

func (r *record) putPart(number int, items []item) store.RecordWrite {
	return parts.Put(store.Row[[]item]{Key: partKey(r.ID, number), Value: items, Version: store.AnyVersion, Expires: r.expires()})
}

func (r *record) runningRow() store.Row[accountKey] {
	return store.Row[accountKey]{Key: string(r.ID), Value: accountKeyOf(r.Origin), Version: store.AnyVersion, Expires: r.expires()}
}

func (r *record) accountRow() store.Row[struct{}] {
	return store.Row[struct{}]{Key: string(accountKeyOf(r.Origin)) + string(r.ID), Version: store.AnyVersion, Expires: r.expires()}
}
