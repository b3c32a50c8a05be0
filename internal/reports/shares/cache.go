package shares

import (
	"context"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
)

const (
	cachedPages = 128
	// pageLife is how long a page is served again. A page that is slow to
	// draw is kept for restFactor times as long as that took, if that is longer.
	pageLife   = time.Minute
	restFactor = 20
	// failureLife is the same for an error.
	failureLife = 5 * time.Second
	drawTimeout = time.Minute
)

// pageCache bounds the work that readers can cause. It draws one page at a time, and each page seldom.
type pageCache struct {
	now     func() time.Time
	pages   *lru.Cache[string, cachedPage]
	flights singleflight.Group
	// drawing is full while a page is being drawn.
	drawing chan struct{}
}

type cachedPage struct {
	content []byte
	err     error
	expires time.Time
}

func newPageCache(now func() time.Time) *pageCache {
	pages, _ := lru.New[string, cachedPage](cachedPages) // the size is positive
	return &pageCache{now: now, pages: pages, drawing: make(chan struct{}, 1)}
}

func (c *pageCache) fresh(key string) (cachedPage, bool) {
	page, ok := c.pages.Get(key)
	return page, ok && c.now().Before(page.expires)
}

func (c *pageCache) get(ctx context.Context, key string, draw func(context.Context) ([]byte, error)) ([]byte, error) {
	if page, ok := c.fresh(key); ok {
		return page.content, page.err
	}
	// The drawing outlives a reader who hangs up, or each reload would start it again.
	drawn, err, _ := c.flights.Do(key, func() (any, error) { return c.fill(context.WithoutCancel(ctx), key, draw) })
	content, _ := drawn.([]byte)
	return content, err
}

func (c *pageCache) fill(ctx context.Context, key string, draw func(context.Context) ([]byte, error)) ([]byte, error) {
	if page, ok := c.fresh(key); ok { // another flight has just ended
		return page.content, page.err
	}
	ctx, cancel := context.WithTimeout(ctx, drawTimeout)
	defer cancel()
	select {
	case c.drawing <- struct{}{}:
		defer func() { <-c.drawing }()
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for other shared reports: %w", ctx.Err())
	}
	began := c.now()
	content, err := draw(ctx)
	life := pageLife
	if err != nil {
		life = failureLife
	}
	now := c.now()
	c.pages.Add(key, cachedPage{content: content, err: err, expires: now.Add(max(life, restFactor*now.Sub(began)))})
	return content, err
}
