package ratelimit

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"time"

	"hop/store"
)

// Nodes share their counts through one record each, a bulletin, which holds
// the node's latest numbered batches of spending. Every node reads all
// bulletins each second and adds the batches that it has not seen. Nobody
// writes another's record, and reading or writing one twice does no harm.
const (
	syncInterval = time.Second
	bulletinLife = time.Minute
	// A bulletin keeps the batches that fit both bounds, and always the last.
	bulletinBatches, bulletinBytes = 30, 256 << 10
	// A batch names at most one in this many of a table's counters. In a flood
	// it names the first to spend, which the heavy callers are among.
	unsentShare = 32
)

var bulletinTable = store.Table[bulletin]{Kind: "limit-bulletin"}

type bulletin struct {
	Batches []batch `json:"batches"`
}

type batch struct {
	Number uint64 `json:"number"`
	// Sealed is a series of spendings under AES-GCM, because the key of an
	// address's counter is a hash that anyone could compute.
	Sealed []byte `json:"sealed"`
}

// spending is what a node has added to one counter. Its big-endian layout is
// read by other nodes, which may run another release.
type spending struct {
	Table       uint8
	Key         uint64
	First, Last int64 // Unix nanoseconds
	Count       int64
	Window      time.Duration
}

func (t *table) noteUnsent(key uint64, now, n int64, window time.Duration) {
	s, ok := t.unsent[key]
	if !ok && uint64(len(t.unsent)) >= t.size*ways/unsentShare {
		return
	}
	// What waited out a long outage is no longer news.
	if !ok || time.Duration(now-s.First) > window+syncInterval {
		s = spending{Key: key, First: now}
	}
	s.Last, s.Count, s.Window = now, s.Count+n, window
	t.unsent[key] = s
}

// Run shares counts with the other nodes about once a second until ctx ends,
// and returns at once if the store has none. While the store is away, the
// limits go by this node's own counts.
func (l *Limiter) Run(ctx context.Context) {
	if !l.store.Shared() {
		return
	}
	n := l.join()
	ticker := time.NewTicker(syncInterval)
	defer ticker.Stop()
	for failing := false; ; {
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
	bulletin bulletin
	number   uint64
	unsaved  bool
	seen     map[string]uint64 // the last batch of each other node
}

func (l *Limiter) join() *node {
	for i := range l.tables {
		t := &l.tables[i]
		t.mu.Lock()
		t.unsent = make(map[uint64]spending, t.size*ways/unsentShare)
		t.mu.Unlock()
	}
	return &node{Limiter: l, id: rand.Text()}
}

func (n *node) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	key, err := n.derive(ctx, "bulletin")
	if err != nil {
		return err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return err
	}
	if err := n.publish(ctx, aead); err != nil {
		return err
	}
	return n.collect(ctx, aead)
}

func (n *node) publish(ctx context.Context, aead cipher.AEAD) error {
	if !n.unsaved {
		news, err := binary.Append(nil, binary.BigEndian, n.takeUnsent())
		if err != nil || len(news) == 0 {
			return err
		}
		n.number++
		n.bulletin.add(batch{n.number, aead.Seal(nil, nil, news, nil)})
		n.unsaved = true
	}
	row := store.Row[bulletin]{Key: n.id, Value: n.bulletin, Version: store.AnyVersion, Expires: n.now().Add(bulletinLife)}
	err := n.store.Commit(ctx, store.Change{Records: []store.RecordWrite{bulletinTable.Put(row)}})
	n.unsaved = err != nil
	return err
}

func (n *node) takeUnsent() (all []spending) {
	for i := range n.tables {
		t := &n.tables[i]
		t.mu.Lock()
		for _, s := range t.unsent {
			s.Table = uint8(i)
			all = append(all, s)
		}
		clear(t.unsent)
		t.mu.Unlock()
	}
	return all
}

func (b *bulletin) add(latest batch) {
	first, size := len(b.Batches), len(latest.Sealed)
	for ; first > 0 && len(b.Batches)-first+1 < bulletinBatches; first-- {
		if size += len(b.Batches[first-1].Sealed); size > bulletinBytes {
			break
		}
	}
	b.Batches = append(b.Batches[first:], latest)
}

func (n *node) collect(ctx context.Context, aead cipher.AEAD) error {
	rows, err := bulletinTable.List(ctx, n.store, store.RecordRange{})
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
	// A swept bulletin comes back, old batches and all, when its node is next used.
	for id, number := range n.seen {
		if _, ok := seen[id]; !ok && len(seen) < maxRemembered {
			seen[id] = number
		}
	}
	n.seen = seen
	return nil
}

// maxRemembered bounds the nodes that are remembered without a bulletin.
const maxRemembered = 1000

func (n *node) apply(aead cipher.AEAD, b batch, now int64) error {
	news, err := aead.Open(nil, nil, b.Sealed, nil)
	if err != nil {
		return err
	}
	spendings := make([]spending, len(news)/binary.Size(spending{}))
	if _, err := binary.Decode(news, binary.BigEndian, spendings); err != nil {
		return err
	}
	for _, s := range spendings {
		if int(s.Table) >= len(n.tables) || time.Duration(now-s.Last) >= s.Window {
			continue
		}
		t := &n.tables[s.Table]
		t.mu.Lock()
		t.add(s.Key, now, min(s.Last, now), s.Count, s.Window)
		t.mu.Unlock()
	}
	return nil
}
