package redirect

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"hop/store"
)

// readTimeout bounds a visit's wait for the store.
const readTimeout = 2 * time.Second

// index finds links for visits: in the cache, then past the filter, and only
// then in the store. It is a links.Source. The keys that it is given may point
// into a request's buffer, so it copies what it keeps.
type index struct {
	store  Store
	read   func(context.Context, store.Key) (store.Link, error)
	cache  *cache
	filter filter
	reads  singleflight.Group
	convoy convoy

	cacheHits, storeReads, falsePositives atomic.Uint64
}

// foldMark starts the keys of lists of aliases. No code has a NUL.
const foldMark = "\x00"

// keysOf calls fn with the keys under which a code is cached and filtered.
func keysOf(domain string, code store.Code, fn func(store.Key)) {
	fn(store.Key{Domain: domain, Code: code.Text})
	if code.Alias {
		fn(store.Key{Domain: domain, Code: foldMark + store.Fold(code.Text)})
	}
}

// notice runs before the commit that it reports is acknowledged, which is why
// an edit shows on the very next request.
func (x *index) notice(n store.Notice) {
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

// entry returns the entry of a key, which is not found if the store has nothing under it.
func (x *index) entry(key store.Key) (entry, error) {
	e, g := x.cache.get(key)
	if e.found() {
		x.cacheHits.Add(1)
		return e, nil
	}
	if !x.filter.mayHave(key) {
		return entry{}, nil
	}
	return x.fill(store.Key{Domain: key.Domain, Code: strings.Clone(key.Code)}, g)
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
		x.convoy.join()
		defer x.convoy.leave()
	}
	if folded, ok := strings.CutPrefix(key.Code, foldMark); ok {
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

// Link implements links.Source.
func (x *index) Link(key store.Key) (*store.Link, error) {
	e, err := x.entry(key)
	if !e.found() {
		return nil, err
	}
	return e.link(), nil
}

// Aliases implements links.Source.
func (x *index) Aliases(key store.Key) ([]string, error) {
	var buf [64]byte
	key.Code = string(store.AppendFold(append(buf[:0], foldMark...), key.Code))
	e, err := x.entry(key)
	if !e.found() {
		return nil, err
	}
	return e.details.aliases, nil
}
