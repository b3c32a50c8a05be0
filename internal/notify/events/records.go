package events

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"

	"hop/internal/accounts/erasure"
	"hop/store"
)

// The kinds, keys and JSON names in this file are part of the stored format.
var (
	// Pending holds the events that have not been passed on. Keys sort by the
	// writer's clock, but commits finish in any order, so a reader must delete
	// what it has read and start from the first key each time.
	Pending = store.Table[Event]{Kind: "event"}
	// Expiries holds the links that are yet to expire, soonest first.
	Expiries = store.Table[Expiry]{Kind: "event-expiry"}
	// Flushes holds what each flush of clicks added, until it has been searched for milestones.
	Flushes = store.Table[Gains]{Kind: "event-flush"}
	// Subscribed holds the Subscriptions, under SubscribedKey.
	Subscribed = store.Table[Subscriptions]{Kind: "event-subscriptions"}
)

// SubscribedKey is the key of the one record of Subscribed.
const SubscribedKey = "all"

// Subscriptions has the types that some channel wants, and since when.
type Subscriptions map[Type]time.Time

// Event says that the same thing happened to one link or to many.
type Event struct {
	Type Type      `json:"type"`
	At   time.Time `json:"at"`
	// Owners has the personal links, and Workspaces the others, by where they were at the time.
	Owners     ByOwner                     `json:"owners"`
	Workspaces map[store.Workspace]ByOwner `json:"workspaces,omitempty"`
}

// ByOwner groups links by their owner.
type ByOwner map[store.Owner]Group

// MaxNamed is how many subjects a Group names.
const MaxNamed = 100

// Group counts occurrences, and names the subjects of the first of them.
type Group struct {
	Count uint64    `json:"count"`
	Named []Subject `json:"named,omitempty"`
}

// Subject is a link that something happened to.
type Subject struct {
	Link store.LinkID `json:"link"`
	// Clicks is the milestone that it passed, or its clicks in a summary.
	Clicks uint64 `json:"clicks,omitempty"`
	// Conversion is the id of the conversion that it got.
	Conversion string `json:"conversion,omitempty"`
}

// Add counts the occurrences of another group as well.
func (g *Group) Add(other Group) {
	g.Count += other.Count
	for _, s := range other.Named {
		if len(g.Named) < MaxNamed && !slices.Contains(g.Named, s) {
			g.Named = append(g.Named, s)
		}
	}
}

// Include adds a link to the event. See Subject for the clicks.
func (e *Event) Include(l *store.Link, clicks uint64) {
	e.IncludeSubject(l, Subject{Link: l.ID, Clicks: clicks})
}

// IncludeSubject adds a link to the event, with what happened to it.
func (e *Event) IncludeSubject(l *store.Link, s Subject) {
	e.add(l.Workspace, l.Owner, Group{Count: 1, Named: []Subject{s}})
}

// Merge adds the links of another event, and returns how many those are.
func (e *Event) Merge(other Event) (count uint64) {
	merge := func(workspace store.Workspace, owners ByOwner) {
		for owner, g := range owners {
			e.add(workspace, owner, g)
			count += g.Count
		}
	}
	merge("", other.Owners)
	for workspace, owners := range other.Workspaces {
		merge(workspace, owners)
	}
	return count
}

func (e *Event) add(workspace store.Workspace, owner store.Owner, more Group) {
	if workspace == "" {
		e.Owners = e.Owners.with(owner, more)
		return
	}
	if e.Workspaces == nil {
		e.Workspaces = map[store.Workspace]ByOwner{}
	}
	e.Workspaces[workspace] = e.Workspaces[workspace].with(owner, more)
}

// Erase replaces a person's name in the event, and reports whether it was there.
func (e *Event) Erase(p *erasure.Pass) (found bool) {
	for _, owners := range append(slices.Collect(maps.Values(e.Workspaces)), e.Owners) {
		for owner, g := range owners {
			if p.Is(owner) {
				delete(owners, owner)
				owners.with(p.Pseudonym, g)
				found = true
			}
		}
	}
	return found
}

// with adds to an owner's group, and returns the map, which is new if b is nil.
func (b ByOwner) with(owner store.Owner, more Group) ByOwner {
	if b == nil {
		b = ByOwner{}
	}
	g := b[owner]
	g.Add(more)
	b[owner] = g
	return b
}

// Expiry is when a link was last known to expire.
type Expiry struct {
	Link store.LinkID `json:"link"`
	At   time.Time    `json:"at"`
}

func expiryRow(l *store.Link) store.Row[Expiry] {
	key := fmt.Sprintf("%016x/%s", max(l.ExpiresAt.Unix(), 0), l.ID)
	return store.Row[Expiry]{Key: key, Version: store.AnyVersion, Value: Expiry{Link: l.ID, At: l.ExpiresAt}}
}

// AwaitExpiry returns the write that enters a link in Expiries.
func AwaitExpiry(l *store.Link) store.RecordWrite { return Expiries.Put(expiryRow(l)) }

// Gains is a series of link ids, each followed by its new clicks, as unsigned
// varints. A flush can name a hundred thousand links.
type Gains []byte

// AddTo adds the gains to sums.
func (g Gains) AddTo(sums map[store.LinkID]uint64) {
	for r := bytes.NewReader(g); r.Len() > 0; {
		id, err := binary.ReadUvarint(r)
		if err != nil {
			return
		}
		clicks, _ := binary.ReadUvarint(r)
		sums[store.LinkID(id)] += clicks
	}
}
