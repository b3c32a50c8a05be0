package listener

import (
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

// upload is a request's body. It may be as slow as it likes, so long as the
// handler never waits more than stallTimeout for 16 KiB of it.
type upload struct {
	stream io.Reader
	conn   *peerConn
	// left is negative if the length is not known.
	left int64
	// whole is set once the handler has read all of the body.
	whole atomic.Bool
	// received is closed once none of the body is left to read from the connection.
	received chan struct{}
	inMemory bool
	// waited and got count since the last full 16 KiB.
	waited time.Duration
	got    int
}

func newUpload(ctx *fasthttp.RequestCtx, conn *peerConn) *upload {
	const chunked = -1
	u := &upload{stream: ctx.RequestBodyStream(), conn: conn, received: make(chan struct{})}
	length := ctx.Request.Header.ContentLength()
	if u.stream == nil || length != chunked && length <= 0 {
		length = 0
		u.whole.Store(true)
	}
	u.left = int64(length)
	u.inMemory = length != chunked && length <= prefetchedBytes
	if u.inMemory {
		close(u.received)
	}
	return u
}

func (u *upload) Read(p []byte) (int, error) {
	if u.whole.Load() {
		return 0, io.EOF
	}
	start := time.Now()
	if err := u.conn.SetReadDeadline(start.Add(stallTimeout - u.waited)); err != nil {
		return 0, err
	}
	n, err := u.stream.Read(p)
	u.waited += time.Since(start)
	u.got += n
	if u.got >= 16<<10 {
		u.waited, u.got = 0, 0
	}
	u.left -= int64(n)
	if errors.Is(err, io.EOF) && u.left > 0 {
		return n, io.ErrUnexpectedEOF
	}
	if u.left == 0 || errors.Is(err, io.EOF) {
		u.whole.Store(true)
		if !u.inMemory {
			close(u.received)
		}
	}
	return n, err
}

func (*upload) Close() error { return nil }
