package redirect

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"hop/internal/platform/batching"
	"hop/store"
)

// readTimeout bounds a visit's wait for the store.
const readTimeout = 2 * time.Second

// index finds links for visits: in the cache, then past the filter, and only
// then in the store. The keys that it is given may point
// into a request's buffer, so it copies what it keeps.
type index struct {
	store  Store
	read   func(context.Context, store.Key) (store.Link, error)
	cache  *cache
	filter filter
	reads  singleflight.Group
	// readBatches holds the channel that is closed when a batch of reads may start.
	readBatches batching.Collector[chan struct{}]

	cacheHits, storeReads, falsePositives atomic.Uint64
}

// aliasListPrefix starts the keys of lists of aliases. No code has a NUL.
const aliasListPrefix = "\x00"

// keysOf calls fn with the keys under which a code is cached and filtered.
func keysOf(domain string, code store.Code, fn func(store.Key)) {
	fn(store.Key{Domain: domain, Code: code.Text})
	if code.Alias {
		fn(store.Key{Domain: domain, Code: aliasListPrefix + store.Fold(code.Text)})
	}
}

// invalidate drops changed links from the cache. The store calls it before it
// acknowledges the commit, so an edit shows on the very next request.
func (x *index) invalidate(n store.Notice) {
	if n.Reset {
		x.cache.clear()
	}
	for _, link := range n.Links {
		for _, code := range link.Codes {
			keysOf(link.Domain, code, func(key store.Key) {
				x.filter.add(key)
				x.cache.remove(key)
			})
		}
	}
}

// run builds the filter, and builds it again whenever it fills. A shared store
// gets none: it would lag behind the other nodes, and call their links unknown.
func (x *index) run(ctx context.Context, log *slog.Logger) {
	for !x.store.Shared() {
		var retry <-chan time.Time
		if err := x.filter.build(ctx, x.store); err != nil && ctx.Err() == nil {
			log.Warn("cannot list the codes, so unknown ones are looked up in the store", "error", err)
			retry = time.After(time.Minute)
		}
		select {
		case <-ctx.Done():
			return
		case <-x.filter.full:
		case <-retry:
		}
	}
}

// cached is the cache's answer for a key. The entry is not found after a miss.
type cached struct {
	key        store.Key
	entry      entry
	generation generation
}

// resolve returns the entry of a key, given the cache's answer for it. The entry
// is not found if the store has nothing under the key.
func (x *index) resolve(c cached) (entry, error) {
	if c.entry.found() {
		x.cacheHits.Add(1)
		return c.entry, nil
	}
	if !x.filter.mayHave(c.key) {
		return entry{}, nil
	}
	return x.fill(store.Key{Domain: c.key.Domain, Code: strings.Clone(c.key.Code)}, c.generation)
}

func (x *index) entry(key store.Key) (entry, error) {
	e, g := x.cache.get(key)
	return x.resolve(cached{key, e, g})
}

func (x *index) fill(key store.Key, g generation) (entry, error) {
	// With the generation in its name, no visit joins a read that began before an edit.
	name := strconv.FormatUint(uint64(g), 36) + "/" + key.Domain + "/" + key.Code
	found, err, _ := x.reads.Do(name, func() (any, error) {
		x.storeReads.Add(1)
		e, err := x.load(key)
		if e.found() {
			x.cache.put(e, g)
		} else if err == nil && x.filter.built() {
			x.falsePositives.Add(1)
		}
		return e, err
	})
	return found.(entry), err
}

func (x *index) load(key store.Key) (entry, error) {
	ctx := context.Background()
	if x.store.Shared() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, readTimeout)
		defer cancel()
	} else {
		x.awaitReadBatch()
		defer runtime.Gosched() // so that the rest of the batch reads before this visit is answered
	}
	if folded, ok := strings.CutPrefix(key.Code, aliasListPrefix); ok {
		aliases, err := x.store.Aliases(ctx, store.Key{Domain: key.Domain, Code: folded})
		if err != nil || len(aliases) == 0 {
			return entry{}, err
		}
		return aliasesEntry(key, aliases), nil
	}
	link, err := x.read(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return entry{}, nil
	}
	if err != nil {
		return entry{}, err
	}
	return linkEntry(key, link), nil
}

// awaitReadBatch makes the visits that miss the cache read the embedded store one
// after another, while its code and upper indexes are in the processor's cache.
// A visit waits only for the goroutines that were ready to run, so on an idle
// server it does not wait. This gives about 12% more redirects a second when a
// third of the visits miss, and 28% when most do.
func (x *index) awaitReadBatch() {
	start, leader := x.readBatches.Join(
		func(*chan struct{}) bool { return true },
		func() *chan struct{} { return new(make(chan struct{})) })
	if leader {
		close(*start)
	}
	<-*start
}

// lookup is one visit's use of the index, and a links.Source. It remembers the
// cache's answer for the latest code, so that asking for it again costs nothing.
type lookup struct {
	*index
	latest cached
}

// Link implements links.Source.
func (x *lookup) Link(key store.Key) (*store.Link, error) {
	if key != x.latest.key {
		e, g := x.cache.get(key)
		x.latest = cached{key, e, g}
	}
	e, err := x.resolve(x.latest)
	if !e.found() {
		return nil, err
	}
	return e.link(), nil
}

// Aliases returns the aliases that equal the key's code in any case, as links.Source asks.
func (x *index) Aliases(key store.Key) ([]string, error) {
	var buf [64]byte
	key.Code = string(store.AppendFold(append(buf[:0], aliasListPrefix...), key.Code))
	e, err := x.entry(key)
	if !e.found() {
		return nil, err
	}
	return e.details.aliases, nil
}
