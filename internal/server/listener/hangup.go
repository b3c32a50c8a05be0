package listener

import (
	"errors"
	"os"
	"sync"
	"time"
)

// hangUpDelay is how long a request runs before its connection is watched. Most
// requests end sooner, and so need no goroutine and no read for it.
const hangUpDelay = 50 * time.Millisecond

// watchHangUp calls hungUp if the client closes the connection, or its sending
// half. fasthttp does not read while a handler runs, and so would not notice.
//
// The watch reads from the connection, so it begins only once received is
// closed, and nothing else may read from then until stop has returned.
func (c *peerConn) watchHangUp(received <-chan struct{}, hungUp func()) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	timer := time.AfterFunc(hangUpDelay, func() {
		defer close(stopped)
		select {
		case <-received:
			if c.readsHangUp(stopping) {
				hungUp()
			}
		case <-stopping:
		}
	})
	return sync.OnceFunc(func() {
		if timer.Stop() {
			return
		}
		close(stopping)
		past := time.Unix(1, 0)
		_ = c.Conn.SetReadDeadline(past) // on a closed connection the read has ended anyway
		<-stopped
		c.readDeadline.set = past
	})
}

// readsHangUp waits for the connection to end. It gives up when the read deadline
// passes, or when the next request begins, whose first byte it keeps for Read.
func (c *peerConn) readsHangUp(stopping <-chan struct{}) bool {
	if c.Conn.SetReadDeadline(time.Time{}) != nil {
		return true
	}
	// The call above may have replaced the deadline that was meant to stop the read.
	select {
	case <-stopping:
		return false
	default:
	}
	var next [1]byte
	n, err := c.Conn.Read(next[:])
	c.readAhead = append(c.readAhead, next[:n]...)
	return err != nil && !errors.Is(err, os.ErrDeadlineExceeded)
}
