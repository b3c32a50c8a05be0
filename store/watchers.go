package store

import "sync"

// Watchers is the list behind a back end's Watch. The zero value is ready.
type Watchers struct {
	mu  sync.RWMutex
	fns map[*func(Notice)]struct{}
}

// Watch adds fn. Once stop returns, fn is not running and is not called again.
func (w *Watchers) Watch(fn func(Notice)) (stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fns == nil {
		w.fns = map[*func(Notice)]struct{}{}
	}
	w.fns[&fn] = struct{}{}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.fns, &fn)
	}
}

// Notify calls every watcher and waits for them.
func (w *Watchers) Notify(n Notice) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	for fn := range w.fns {
		(*fn)(n)
	}
}
