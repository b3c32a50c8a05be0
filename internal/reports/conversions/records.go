package conversions

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/platform/clickid"
	"hop/store"
)

// The kinds, keys and JSON names in this file are part of the stored format.
var (
	// byTime holds each conversion under its id and its link, and byLink holds a copy under its link and its id.
	byTime = store.Table[record]{Kind: "conversion"}
	byLink = store.Table[record]{Kind: "conversion-by-link"}
	// claims holds the keys that keep a conversion from being stored twice.
	claims = store.Table[claim]{Kind: "conversion-claim"}
	// purges lists, under any key, purged links whose conversions are still to be deleted.
	purges = store.Table[[]store.LinkID]{Kind: "conversion-purge"}
	// experiments holds a link's A/B test under the link's id.
	experiments = store.Table[experiment]{Kind: "experiment"}
)

// ID names a conversion. Ids sort by the time of the report, which is never before that of the click.
type ID string

func newID(at time.Time) ID { return ID(fmt.Sprintf("%s%013x", timePrefix(at), rand.Uint64N(1<<52))) }

// timePrefix sorts before the ids of a time, and after all earlier ones.
func timePrefix(at time.Time) string { return fmt.Sprintf("%011x", max(at.UnixMilli(), 0)) }

var idPattern = regexp.MustCompile(`^[0-9a-f]{24}$`)

// Source says who reported a conversion.
type Source string

// The sources.
const (
	Server  Source = "server"
	Browser Source = "browser"
)

// record is a conversion as it is stored.
type record struct {
	ID         ID           `json:"id"`
	Link       store.LinkID `json:"link"`
	Name       string       `json:"name"`
	ExternalID string       `json:"externalId,omitempty"`
	// Amount means nothing if Currency is empty.
	Amount   int64  `json:"amount,omitempty"`
	Currency string `json:"currency,omitempty"`
	Source   Source `json:"source"`
	// CreatedAt and ClickedAt are in Unix milliseconds, which are quicker to read than dates.
	CreatedAt int64 `json:"createdAt"`
	ClickedAt int64 `json:"clickedAt"`

	Click  clickid.Serial `json:"click"`
	Traits store.Traits   `json:"traits"`
	Labels store.Labels   `json:"labels"`
	// LinkVersion and Visitor come from the click id. They are 0 after an import, so that it counts in no A/B test.
	LinkVersion uint32 `json:"linkVersion,omitempty"`
	Visitor     uint64 `json:"visitor,omitempty"`
	// HolderClaim is the key of its claim to the external id among all the links of a holder, if it made one.
	HolderClaim string `json:"holderClaim,omitempty"`
}

func (r *record) isRefund() bool { return r.Amount < 0 }

func (r *record) timeKey() string { return string(r.ID) + "/" + r.Link.String() }
func (r *record) linkKey() string { return linkPrefix(r.Link) + string(r.ID) }

func linkPrefix(id store.LinkID) string { return id.String() + "/" }

// claim names the conversion that holds a key.
type claim struct {
	Link       store.LinkID `json:"link"`
	Conversion ID           `json:"conversion"`
}

// linkClaim returns the key that a repeat of the conversion has too. It holds when the link moves.
func (r *record) linkClaim() string {
	if r.ExternalID != "" {
		return linkPrefix(r.Link) + digest(r.ExternalID)
	}
	return r.clickPrefix() + digest(r.Name, r.Currency, fmt.Sprint(r.Amount))
}

// clickPrefix starts the claims of a click's conversions that have no external id.
func (r *record) clickPrefix() string { return linkPrefix(r.Link) + string(r.Click) + "/" }

func holderClaim(l *store.Link, externalID string) string {
	holder := access.Link(l).Holder()
	return "holder/" + digest(string(holder.Workspace), string(holder.Owner), externalID)
}

func digest(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return fmt.Sprintf("%x", sum[:16])
}

// rows returns the writes that store the conversion in byTime and byLink.
func (r *record) rows() []store.RecordWrite {
	return []store.RecordWrite{
		byTime.Put(store.Row[record]{Key: r.timeKey(), Value: *r, Version: store.AnyVersion}),
		byLink.Put(store.Row[record]{Key: r.linkKey(), Value: *r, Version: store.AnyVersion}),
	}
}

// experiment is the visitors of a link's present variants.
type experiment struct {
	// FromVersion is the link's version that began the test. Earlier clicks do not count.
	FromVersion uint64 `json:"fromVersion"`
	// Visitors has the sketch of each variant's visitors, by its name.
	Visitors map[string]*store.Sketch `json:"visitors,omitempty"`
}
