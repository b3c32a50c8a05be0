// Package listing serves links by position, for clients that count pages where
// the store has only cursors.
package listing

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

const (
	// MaxPage is the most links that one reply may hold.
	MaxPage = 5000
	// maxRead is the most links that are read from the store at once.
	maxRead = 5000
	// A list is kept for its later pages, at 8 bytes a link, while it is in use.
	keptLists = 32
	keptFor   = time.Minute
	// sortedBytes is how much of a text decides its place.
	sortedBytes = 256
)

// Key is what a list is sorted by. Links that tie stay newest first.
type Key uint8

// The keys. Only the first two cost less than reading every link that matches.
const (
	Created Key = iota
	// StoredClicks is the store's own ranking, which is always descending and
	// lacks the clicks that are not flushed yet.
	StoredClicks
	Clicks
	ClicksAndBots
	Code
	URL
	Title
	Random
)

// Request asks for part of a list.
type Request struct {
	// Name is equal for two requests only if they differ in nothing but Offset and Size.
	Name      string
	Selection links.Selection
	// Keep, if set, is a further test that links must pass.
	Keep      func(*links.Link) bool
	By        Key
	Ascending bool
	Offset    int
	Size      int
}

// Lister is safe for concurrent use.
type Lister struct {
	links *links.Service
	now   func() time.Time
	lists *lru.Cache[listKey, *list]
}

type listKey struct {
	credential string
	// scope describes the links that the caller may see, so that a list ends when access changes.
	scope string
	name  string
}

// list is the order of a request's links, as far as it has been needed.
type list struct {
	mu sync.Mutex
	// offset and used are those of the last request.
	offset int
	used   time.Time
	total  int
	ids    []store.LinkID
	// rest continues after ids, and is nil once they are complete.
	rest  *links.Selected
	after store.Cursor
}

// New returns a Lister of the links that l lets each caller see.
func New(l *links.Service, now func() time.Time) *Lister {
	lists, _ := lru.New[listKey, *list](keptLists) // fails only for a size below 1
	return &Lister{links: l, now: now, lists: lists}
}

// Page returns the links asked for and the length of the whole list.
//
// A caller who pages forward goes on with the same list, so that reading every
// page costs in proportion to the links and not to their square. Any other
// request starts the list afresh. The links themselves are always read anew.
func (l *Lister) Page(ctx context.Context, caller access.Caller, r Request) ([]links.Link, int, error) {
	ids, total, err := l.place(ctx, caller, r)
	if err != nil {
		return nil, 0, err
	}
	page := make([]links.Link, 0, len(ids))
	for _, id := range ids {
		switch link, err := l.links.GetByID(ctx, caller, id); {
		case fault.Is(err, fault.NotFound), link.Status == store.StatusDeleted:
		case err != nil:
			return nil, 0, err
		default:
			page = append(page, link)
		}
	}
	return page, total, nil
}

func (l *Lister) place(ctx context.Context, caller access.Caller, r Request) ([]store.LinkID, int, error) {
	key := listKey{caller.Credential, fmt.Sprint(caller.ScopeOf(access.ReadLinks)), r.Name}
	kept, ok := l.lists.Get(key)
	if !ok {
		kept = &list{}
		l.lists.Add(key, kept)
	}
	kept.mu.Lock()
	defer kept.mu.Unlock()
	if r.Offset <= kept.offset || l.now().Sub(kept.used) > keptFor {
		kept.used = time.Time{} // a failed start leaves nothing to go on with
		if err := l.start(ctx, caller, r, kept); err != nil {
			return nil, 0, err
		}
	}
	kept.offset, kept.used = r.Offset, l.now()

	size := min(r.Size, kept.total-r.Offset)
	if size > MaxPage {
		return nil, 0, fault.New(fault.Invalid, "the reply would hold %d links, and the limit is %d; ask for them in pages", size, MaxPage)
	}
	if size <= 0 {
		return nil, kept.total, nil
	}
	if err := l.extend(ctx, kept, r.Offset+size); err != nil {
		return nil, 0, err
	}
	return kept.ids[min(r.Offset, len(kept.ids)):min(r.Offset+size, len(kept.ids))], kept.total, nil
}

func (l *Lister) start(ctx context.Context, caller access.Caller, r Request, into *list) error {
	selection, err := l.links.Select(ctx, caller, r.Selection)
	if err != nil {
		return err
	}
	switch {
	case r.By == StoredClicks:
		selection = selection.SortedBy(store.MostClicked)
	case r.By == Created && r.Ascending:
		selection = selection.SortedBy(store.Oldest)
	}
	if r.Keep != nil || r.By > StoredClicks {
		into.ids, err = sorted(ctx, selection, r)
		into.total, into.rest = len(into.ids), nil
		return err
	}
	total, err := selection.Count(ctx)
	into.ids, into.total = nil, int(total)
	into.rest, into.after = &selection, store.Cursor{}
	return err
}

// extend reads on until the list has n ids or ends. It doubles the list, since
// a ranking or a search can cost the store as much for few links as for many.
func (l *Lister) extend(ctx context.Context, kept *list, n int) error {
	for kept.rest != nil && len(kept.ids) < n {
		limit := min(max(n-len(kept.ids), len(kept.ids)), maxRead)
		ids, next, err := kept.rest.IDs(ctx, kept.after, limit)
		if err != nil {
			return err
		}
		kept.ids = append(kept.ids, ids...)
		kept.after = next
		if next == (store.Cursor{}) {
			kept.rest, kept.total = nil, len(kept.ids)
		}
	}
	return nil
}

// rank is what decides a link's place.
type rank struct {
	id     store.LinkID
	number uint64
	text   string
}

func rankOf(link *links.Link, by Key) rank {
	r := rank{id: link.ID}
	switch by {
	case Clicks:
		r.number = link.Clicks
	case ClicksAndBots:
		r.number = link.Clicks + link.Bots
	case Random:
		r.number = rand.Uint64()
	case Code:
		r.text = link.Code
	case URL:
		r.text = link.URL
	case Title:
		r.text = link.Title
	}
	r.text = store.Fold(r.text[:min(len(r.text), sortedBytes)])
	return r
}

func sorted(ctx context.Context, selection links.Selected, r Request) ([]store.LinkID, error) {
	var ranks []rank
	err := selection.Each(ctx, func(link *links.Link) {
		if r.Keep == nil || r.Keep(link) {
			ranks = append(ranks, rankOf(link, r.By))
		}
	})
	if err != nil {
		return nil, err
	}
	if r.By > StoredClicks {
		slices.SortFunc(ranks, func(a, b rank) int {
			order := cmp.Or(cmp.Compare(a.number, b.number), strings.Compare(a.text, b.text))
			if !r.Ascending {
				order = -order
			}
			return cmp.Or(order, cmp.Compare(b.id, a.id))
		})
	}
	ids := make([]store.LinkID, len(ranks))
	for i := range ranks {
		ids[i] = ranks[i].id
	}
	return ids, nil
}

// Each calls fn for every link that the caller may see, but for deleted ones.
func (l *Lister) Each(ctx context.Context, caller access.Caller, fn func(*links.Link)) error {
	visible, err := l.links.Select(ctx, caller, links.Selection{})
	if err != nil {
		return err
	}
	return visible.Each(ctx, fn)
}
