package redirect

import (
	"runtime"
	"sync"
)

// convoy lines up the reads of the embedded store that a busy core would
// scatter among its other work. In a row they find the store's code and upper
// indexes in the processor's cache. Nobody waits for another's read, only for
// the turn of those who were ready to run, and on an idle server there are none.
type convoy struct {
	mu sync.Mutex
	// start is closed when the convoy that is forming sets off.
	start chan struct{}
}

func (c *convoy) join() {
	c.mu.Lock()
	if start := c.start; start != nil {
		c.mu.Unlock()
		<-start
		return
	}
	c.start = make(chan struct{})
	c.mu.Unlock()

	runtime.Gosched()
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.start)
	c.start = nil
}

// leave lets the rest of the convoy read before the caller goes on to answer.
func (*convoy) leave() { runtime.Gosched() }
