package ratelimit

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"time"

	"hop/store"
)

// Nodes share their counts through one record each, which holds the node's
// latest increments in numbered batches. Every node reads all the records each
// second and adds the batches that it has not seen. No node writes another's
// record, and reading or writing a record twice does no harm.
const (
	syncInterval     = time.Second
	nodeCountersLife = time.Minute
	// A record keeps the batches that fit both bounds, and always the last.
	maxBatches, maxRecordBytes = 30, 256 << 10
	// A batch has increments for at most 1/unsentShare of a table's counters. In a flood
	// it keeps the counters that were used first, which are mostly the busiest callers'.
	unsentShare = 32
)

// Nodes of other releases use the same record kind and key name, so neither may change.
const nodeCountersKind, nodeCountersKeyName = "limit-bulletin", "bulletin"

var nodeCountersTable = store.Table[nodeCounters]{Kind: nodeCountersKind}

// nodeCounters is the record of one node.
type nodeCounters struct {
	Batches []batch `json:"batches"`
}

type batch struct {
	Number uint64 `json:"number"`
	// Sealed is a series of increments under AES-GCM, because the key of an
	// address's counter is a hash that anyone could compute.
	Sealed []byte `json:"sealed"`
}

// increment is what a node has added to one counter. Its big-endian layout is
// read by other nodes, which may run another release.
type increment struct {
	Table       uint8
	Key         uint64
	First, Last int64 // Unix nanoseconds
	Count       int64
	Window      time.Duration
}

func (t *table) noteUnsent(key uint64, now, n int64, window time.Duration) {
	inc, ok := t.unsent[key]
	if !ok && uint64(len(t.unsent)) >= t.size*ways/unsentShare {
		return
	}
	// After a long outage of the store, the unsent events have left their window.
	if !ok || time.Duration(now-inc.First) > window+syncInterval {
		inc = increment{Key: key, First: now}
	}
	inc.Last, inc.Count, inc.Window = now, inc.Count+n, window
	t.unsent[key] = inc
}

// Run shares counts with the other nodes about once a second until ctx ends,
// and returns at once if the store has none. While the store is away, the
// limits go by this node's own counts.
func (l *Limiter) Run(ctx context.Context) {
	if !l.store.Shared() {
		return
	}
	n := l.newNode()
	ticker := time.NewTicker(syncInterval)
	defer ticker.Stop()
	failing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := n.sync(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			l.log.Warn("rate limits go by this node's counts until the store is back", "error", err)
		}
		failing = err != nil
	}
}

// node is the state of Run.
type node struct {
	*Limiter
	id       string
	counters nodeCounters
	number   uint64            // of this node's last batch
	unsaved  bool              // the store lacks that batch
	seen     map[string]uint64 // the last batch of each other node
}

// newNode also makes the tables note their increments from now on.
func (l *Limiter) newNode() *node {
	for i := range l.tables {
		t := &l.tables[i]
		t.mu.Lock()
		t.unsent = make(map[uint64]increment, t.size*ways/unsentShare)
		t.mu.Unlock()
	}
	return &node{Limiter: l, id: rand.Text()}
}

func (n *node) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	key, err := n.derive(ctx, nodeCountersKeyName)
	if err != nil {
		return err
	}
	aead, err := newCipher(key)
	if err != nil {
		return fmt.Errorf("making the cipher for shared counts: %w", err)
	}
	if err := n.publish(ctx, aead); err != nil {
		return fmt.Errorf("storing this node's counts: %w", err)
	}
	if err := n.collect(ctx, aead); err != nil {
		return fmt.Errorf("reading the other nodes' counts: %w", err)
	}
	return nil
}

func newCipher(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (n *node) publish(ctx context.Context, aead cipher.AEAD) error {
	if !n.unsaved {
		plaintext, err := binary.Append(nil, binary.BigEndian, n.takeUnsent())
		if err != nil || len(plaintext) == 0 {
			return err
		}
		n.number++
		n.counters.add(batch{n.number, aead.Seal(nil, nil, plaintext, nil)})
		n.unsaved = true
	}
	row := store.Row[nodeCounters]{Key: n.id, Value: n.counters, Version: store.AnyVersion, Expires: n.now().Add(nodeCountersLife)}
	err := n.store.Commit(ctx, store.Change{Records: []store.RecordWrite{nodeCountersTable.Put(row)}})
	n.unsaved = err != nil
	return err
}

func (n *node) takeUnsent() (all []increment) {
	for i := range n.tables {
		t := &n.tables[i]
		t.mu.Lock()
		for _, inc := range t.unsent {
			inc.Table = uint8(i)
			all = append(all, inc)
		}
		clear(t.unsent)
		t.mu.Unlock()
	}
	return all
}

func (c *nodeCounters) add(latest batch) {
	first, size := len(c.Batches), len(latest.Sealed)
	for ; first > 0 && len(c.Batches)-first+1 < maxBatches; first-- {
		size += len(c.Batches[first-1].Sealed)
		if size > maxRecordBytes {
			break
		}
	}
	c.Batches = append(c.Batches[first:], latest)
}

func (n *node) collect(ctx context.Context, aead cipher.AEAD) error {
	rows, err := nodeCountersTable.List(ctx, n.store, store.RecordRange{})
	if err != nil {
		return err
	}
	now := n.now().UnixNano()
	seen := map[string]uint64{}
	for _, row := range rows {
		if row.Key == n.id {
			continue
		}
		seen[row.Key] = n.seen[row.Key]
		for _, b := range row.Value.Batches {
			if b.Number <= seen[row.Key] {
				continue
			}
			seen[row.Key] = b.Number
			if err := n.apply(aead, b, now); err != nil {
				n.log.Warn("cannot read another node's rate-limit counts", "error", err)
			}
		}
	}
	// The record of an idle node expires, but is written again with its old batches
	// when the node is next used. Those must not be counted a second time.
	for id, number := range n.seen {
		if _, ok := seen[id]; !ok && len(seen) < maxRemembered {
			seen[id] = number
		}
	}
	n.seen = seen
	return nil
}

// maxRemembered bounds the nodes that are remembered without a record.
const maxRemembered = 1000

func (n *node) apply(aead cipher.AEAD, b batch, now int64) error {
	plaintext, err := aead.Open(nil, nil, b.Sealed, nil)
	if err != nil {
		return err
	}
	increments := make([]increment, len(plaintext)/binary.Size(increment{}))
	if _, err := binary.Decode(plaintext, binary.BigEndian, increments); err != nil {
		return err
	}
	for _, inc := range increments {
		if int(inc.Table) >= len(n.tables) || time.Duration(now-inc.Last) >= inc.Window {
			continue
		}
		t := &n.tables[inc.Table]
		t.mu.Lock()
		t.add(inc.Key, now, min(inc.Last, now), inc.Count, inc.Window)
		t.mu.Unlock()
	}
	return nil
}
