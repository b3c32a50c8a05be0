// Package batching groups the goroutines that reach the same point at about the
// same time. It uses no timer, so on an idle server it adds no delay.
package batching

import (
	"runtime"
	"sync"
)

// Collector holds the batch, of type B, that is open to new members. Its zero value is ready to use.
type Collector[B any] struct {
	mu   sync.Mutex
	open *B
}

// Join puts the caller into a batch. If a batch is open, Join calls add, which
// either adds the caller to it or returns false.
//
// Otherwise Join opens the batch that start returns, lets the goroutines that
// are ready to run join it, and closes it. It then reports that the caller is
// the batch's leader: add is not called for that batch again.
//
// add and start run under a lock, and must be quick.
func (c *Collector[B]) Join(add func(*B) bool, start func() *B) (batch *B, leader bool) {
	c.mu.Lock()
	batch = c.open
	if batch != nil && add(batch) {
		c.mu.Unlock()
		return batch, false
	}
	batch = start()
	c.open = batch
	c.mu.Unlock()

	runtime.Gosched()

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == batch {
		c.open = nil
	}
	return batch, true
}
