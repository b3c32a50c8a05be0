package notify

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/internal/platform/visitlog"
	"hop/store"
)

// The kinds, keys and JSON names in this file are part of the stored format.
var (
	channelTable = store.Table[channel]{Kind: "channel"} // by id

	// A delivery lies in the table of its status, under its id.
	queueTable     = store.Table[delivery]{Kind: "delivery-pending"}
	deliveredTable = store.Table[delivery]{Kind: "delivery-delivered"}
	deadTable      = store.Table[delivery]{Kind: "delivery-dead"}
	unreadTable    = store.Table[unreadMark]{Kind: "delivery-unread"} // by the delivery's id

	// sentTable remembers for a while the alerts, milestones and summaries that must not be sent twice.
	sentTable  = store.Table[struct{}]{Kind: "notify-once"}
	indexTable = store.Table[indexing]{Kind: "notify-index"} // by event type
	// progressTable says how far each channel has come through the single visits.
	progressTable = store.Table[visitProgress]{Kind: "notify-visits"} // by channel
	testTable     = store.Table[int]{Kind: "notify-tests"}            // by who sent them
)

// retention is how long a delivered or dead delivery is kept.
const retention = 30 * 24 * time.Hour

type channel struct {
	// Owner made the channel. A workspace's channel does not depend on its owner.
	Owner store.Owner `json:"owner"`
	// Account is the owner's id. A later account of the same name has another.
	Account string `json:"account"`
	// Role is the one in which the owner last saved the channel.
	Role      access.Role   `json:"role"`
	Name      string        `json:"name"`
	Kind      Kind          `json:"kind"`
	Target    string        `json:"target,omitempty"`
	Secret    string        `json:"secret,omitempty"`
	Events    []events.Type `json:"events"`
	TZ        string        `json:"tz"`
	Quiet     string        `json:"quiet,omitempty"`
	CreatedAt time.Time     `json:"createdAt"`
	// Unconfirmed marks a mail address that no admin has entered.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// VisitsSince is when the channel subscribed to link.clicked, if it has.
	VisitsSince time.Time `json:"visitsSince,omitzero"`
	// SummaryFilter picks the links of the weekly summary.
	SummaryFilter links.Selection `json:"summaryFilter,omitzero"`

	// Workspace is empty for a personal channel. Only those have an Account and a Role.
	Workspace store.Workspace `json:"workspace,omitempty"`
	// WorkspaceSince is when the workspace was added. A later one of the same name has another time.
	WorkspaceSince time.Time `json:"workspaceSince,omitzero"`
	// AdminTarget marks a workspace's channel whose URL an admin entered, and which may so reach a private address.
	AdminTarget bool `json:"adminTarget,omitempty"`
}

// target says to whom the channel belongs.
func (c *channel) target() access.Target {
	return access.Target{Owner: c.Owner, Workspace: c.Workspace}
}

// delivery is one message to one channel. It names links by id, and is worded
// when it is sent or shown, so it follows a purge and a loss of access.
type delivery struct {
	Type      events.Type `json:"type"`
	CreatedAt time.Time   `json:"createdAt"`
	subjects
	// Detail is the text of an alert about the installation.
	Detail  string   `json:"detail,omitempty"`
	Summary *Summary `json:"summary,omitempty"`
	// Visits holds the visits of a link.clicked, whose subjects only count them.
	Visits positions `json:"visits,omitempty"`
	// Summed lists the workspaces whose clicks are in the totals of a member's summary.
	Summed []store.Workspace `json:"summed,omitempty"`
	// CoveredBy lists the other inbox channels that got the same events. See listener.coveredBy.
	CoveredBy []string `json:"coveredBy,omitempty"`

	// Sealed is stored before the first attempt. No event is added afterwards, because
	// a receiver that has seen the id would drop the message, and so miss that event.
	Sealed bool `json:"sealed,omitempty"`
	// Bulk marks the digest of an import or of large batches.
	Bulk bool `json:"bulk,omitempty"`
	// NotBefore is when the channel's rate limit allows it.
	NotBefore   time.Time `json:"notBefore,omitzero"`
	Due         time.Time `json:"due,omitzero"`
	Attempts    int       `json:"attempts,omitempty"`
	LastAttempt time.Time `json:"lastAttempt,omitzero"`
	Error       string    `json:"error,omitempty"`
}

// subjects are the links of a delivery. They are kept apart by whom they belonged
// to, so that a listener who loses access to some is not even told their number.
type subjects struct {
	// Own is about the personal links of the channel's owner, and Others about everyone else's.
	Own        events.Group                     `json:"own,omitzero"`
	Others     events.Group                     `json:"others,omitzero"`
	Workspaces map[store.Workspace]events.Group `json:"workspaces,omitempty"`
}

// unreadMark is stored for a message of an inbox until it is read.
type unreadMark struct {
	// CoveredBy repeats the delivery's, so that a count can skip a copy without reading it.
	CoveredBy []string `json:"coveredBy,omitempty"`
}

// indexing is the progress of adding the links that are older than a subscription to events.Expiries.
type indexing struct {
	Since time.Time    `json:"since"`
	After store.LinkID `json:"after"`
	Done  bool         `json:"done"`
}

// visitProgress is the position of the first visit that has not been looked at for a channel.
type visitProgress struct {
	Next visitlog.Position `json:"next"`
	// QueuedAt is when the channel's latest message of visits was made.
	QueuedAt time.Time `json:"queuedAt,omitzero"`
}

// positions names visits in ascending order, each as a varint of its distance from the one before.
type positions []byte

func randomText(length int) string { return strings.ToLower(rand.Text()[:length]) }

func newChannelID() string { return randomText(10) }

// newSerial returns the second part of a delivery's id, which sorts by time.
// Deliveries that are made together, for different channels, share one.
func newSerial(now time.Time) string { return fmt.Sprintf("%012x%s", now.UnixMilli(), randomText(8)) }

// newDelivery returns a row that is due at once. Its id is the channel's, a hyphen and the serial.
func newDelivery(channelID, serial string, t events.Type, now time.Time) store.Row[delivery] {
	return store.Row[delivery]{Key: channelID + "-" + serial, Value: delivery{Type: t, CreatedAt: now, Due: now}}
}

// afterID sorts after every character of an id. A reverse range that is After id+afterID starts at that id.
const afterID = "~"

func channelOf(deliveryID string) string {
	id, _, _ := strings.Cut(deliveryID, "-")
	return id
}

func serialOf(deliveryID string) string {
	_, serial, _ := strings.Cut(deliveryID, "-")
	return serial
}

// wellFormed reports whether a user's text could be an id, and so a key.
func wellFormed(id string) bool {
	return id != "" && len(id) <= 64 && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

func tableOf(status Status) store.Table[delivery] {
	switch status {
	case Delivered:
		return deliveredTable
	case Dead:
		return deadTable
	}
	return queueTable
}

// markSent returns the write of a key in sentTable. Its commit conflicts if the key is there already.
func markSent(key string, expires time.Time) store.RecordWrite {
	return sentTable.Put(store.Row[struct{}]{Key: key, Expires: expires})
}
