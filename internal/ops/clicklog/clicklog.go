// Package clicklog appends each counted visit to a file, as a line of JSON
// without an address or a user agent. A visit never waits for the file.
package clicklog

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"log/slog"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hop/analytics"
	"hop/store"
)

const (
	// bufferBytes bounds the lines that wait, which is about 20,000. As many
	// again can be on their way to the file.
	bufferBytes = 4 << 20
	// batchBytes of waiting lines are written without waiting for the interval.
	batchBytes = 256 << 10
	interval   = time.Second
	// stopTimeout is how long a stuck disk may keep hop from stopping.
	stopTimeout = 5 * time.Second
)

// Log is a click log. It is safe for concurrent use.
type Log struct {
	path string
	log  *slog.Logger
	// batchReady asks for a write before the interval has passed.
	batchReady       chan struct{}
	written, dropped atomic.Uint64

	// mu is never held across a write.
	mu      sync.Mutex
	waiting []byte
}

// Open creates the file if need be, and fails if it cannot be written. Run fills it.
func Open(path string, log *slog.Logger) (*Log, error) {
	l := &Log{path: path, log: log, batchReady: make(chan struct{}, 1), waiting: make([]byte, 0, bufferBytes)}
	return l, l.write(nil)
}

// Record adds the line of a visit to a code, or drops it if too many lines are
// waiting. It keeps nothing that it is given, and does not allocate.
func (l *Log) Record(key store.Key, v *analytics.Visit, who analytics.Visitor) {
	var buffer [512]byte
	line := appendLine(buffer[:0], key, v, &who)
	l.mu.Lock()
	size := len(l.waiting) + len(line)
	if size <= bufferBytes {
		l.waiting = append(l.waiting, line...)
	} else {
		l.dropped.Add(1)
	}
	l.mu.Unlock()
	if size >= batchBytes {
		select {
		case l.batchReady <- struct{}{}:
		default:
		}
	}
}

// appendLine writes a format that warehouses depend on: fields may be added, but never changed.
func appendLine(line []byte, key store.Key, v *analytics.Visit, who *analytics.Visitor) []byte {
	var id [8]byte
	binary.BigEndian.PutUint64(id[:], uint64(v.Link))
	line = v.At.UTC().AppendFormat(append(line, `{"time":"`...), "2006-01-02T15:04:05.000Z")
	line = append(hex.AppendEncode(append(line, `","link":"`...), id[:]), '"')
	for _, field := range [...]struct{ name, value string }{
		{`,"domain":`, key.Domain}, {`,"code":`, key.Code}, {`,"variant":`, v.Variant},
		{`,"referrer":`, who.Referrer}, {`,"country":`, string(who.Country)},
		{`,"device":`, string(who.Device)}, {`,"browser":`, string(who.Browser)}, {`,"system":`, string(who.System)},
	} {
		line, _ = jsontext.AppendQuote(append(line, field.name...), field.value) // it replaces what is not UTF-8
	}
	return append(strconv.AppendBool(append(line, `,"bot":`...), who.Bot), "}\n"...)
}

// Written returns how many lines have reached the file.
func (l *Log) Written() uint64 { return l.written.Load() }

// Dropped returns how many lines were lost to a slow or failing file.
func (l *Log) Dropped() uint64 { return l.dropped.Load() }

// Run writes lines until ctx ends, and then those that still wait.
func (l *Log) Run(ctx context.Context) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		l.writeLoop(ctx)
	}()
	<-ctx.Done()
	select {
	case <-done:
	case <-time.After(stopTimeout):
		l.log.Warn("the click log lacks the latest clicks, because its file is not taking them", "file", l.path)
	}
}

func (l *Log) writeLoop(ctx context.Context) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	batch := make([]byte, 0, bufferBytes)
	var reported uint64
	var reportedAt time.Time
	for last := false; !last; {
		select {
		case <-ctx.Done():
			last = true
		case <-ticker.C:
		case <-l.batchReady:
		}
		l.mu.Lock()
		batch, l.waiting = l.waiting, batch[:0]
		l.mu.Unlock()
		if len(batch) == 0 {
			continue
		}
		lines := uint64(bytes.Count(batch, []byte("\n")))
		cause := "the file is too slow"
		if err := l.write(batch); err != nil {
			l.dropped.Add(lines)
			cause = err.Error()
		} else {
			l.written.Add(lines)
		}
		if dropped := l.Dropped(); dropped > reported && time.Since(reportedAt) >= time.Minute {
			l.log.Warn("the click log is losing lines; the statistics are not", "lost", dropped-reported, "cause", cause)
			reported, reportedAt = dropped, time.Now()
		}
	}
}

// write opens the file for each batch, so it can be renamed, removed or
// truncated at any time without telling hop.
func (l *Log) write(batch []byte) error {
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return err
	}
	n, err := file.Write(batch)
	if err != nil && n > 0 {
		// A full disk must not leave half a line, which would spoil the next one too.
		if info, statErr := file.Stat(); statErr == nil && info.Size() >= int64(n) {
			err = errors.Join(err, file.Truncate(info.Size()-int64(n)))
		}
	}
	return errors.Join(err, file.Close())
}
