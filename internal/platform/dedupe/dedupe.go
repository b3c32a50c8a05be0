// Package dedupe runs a request once, however often it is sent and whichever
// nodes get it, and gives each repeat the result of the first.
//
// A result may hold a secret, so it is encrypted with a key that comes from the
// request's id. The id is never stored: only a repeat can read the result.
package dedupe

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"hop/internal/platform/keylock"
	"hop/store"
)

const (
	// claimLife is how long a node that has crashed holds up the repeats of its request.
	claimLife     = 15 * time.Second
	renewInterval = claimLife / 3
	pollInterval  = 25 * time.Millisecond
	writeTimeout  = 5 * time.Second
)

// record holds the result of a request. Without one it is a claim: it tells
// the other nodes that the request is running.
type record struct {
	Sealed []byte `json:"sealed,omitempty"`
}

var table = store.Table[record]{Kind: "request-result"}

// Service is safe for concurrent use.
type Service struct {
	store store.Store
	now   func() time.Time
	log   *slog.Logger
	locks keylock.Locks
}

// New returns a Service. It does not touch the store.
func New(s store.Store, now func() time.Time, log *slog.Logger) *Service {
	return &Service{store: s, now: now, log: log}
}

// Request is work that must not be done twice.
type Request struct {
	// ID is the same for a request and its repeats. It must be impossible to guess.
	ID []byte
	// Reuse gets the result of an earlier run, and reports whether that answers this request.
	Reuse func(result []byte) bool
	// Run does the work, and returns its result and for how long to keep that.
	// A nil result leaves nothing in the store, so a repeat runs again.
	// Run is nil for a request that may only get an earlier result.
	Run func() (result []byte, keep time.Duration)
}

// Do waits for any run of the request that is under way, and then calls Run
// unless Reuse accepts an earlier result. After an error, Run was not called.
func (s *Service) Do(ctx context.Context, r Request) error {
	key, aead, err := deriveKeys(r.ID)
	if err != nil {
		return fmt.Errorf("deriving the keys of a request: %w", err)
	}
	unlock, err := s.locks.Lock(ctx, key)
	if err != nil {
		return err
	}
	defer unlock()

	var mustRun, claimed bool
	err = store.Retry(ctx, func() error {
		row, err := s.awaitOtherNodes(ctx, key)
		if err != nil {
			return err
		}
		result, err := aead.Open(nil, nil, row.Value.Sealed, nil)
		reused := err == nil && row.Live(s.now()) && r.Reuse(result)
		mustRun = !reused && r.Run != nil
		if !mustRun || !s.store.Shared() {
			return nil // with one node, the lock is claim enough
		}
		err = s.commit(ctx, table.Put(s.claim(key, row.Version)))
		claimed = err == nil
		if errors.Is(err, store.ErrDiskFull) {
			return nil // what writes nothing, such as a backup, must still work
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("checking for a repeated request: %w", err)
	}
	if mustRun {
		s.run(ctx, r, key, aead, claimed)
	}
	return nil
}

func (s *Service) run(ctx context.Context, r Request, key string, aead cipher.AEAD, claimed bool) {
	result, keep := func() ([]byte, time.Duration) {
		if claimed {
			stop := s.keepClaim(ctx, key)
			defer stop()
		}
		return r.Run()
	}()
	row := store.Row[record]{Key: key, Version: store.AnyVersion, Expires: s.now().Add(keep)}
	var err error
	switch {
	case result != nil:
		row.Value.Sealed = aead.Seal(nil, nil, result, nil)
		err = s.commit(ctx, table.Put(row))
	case claimed:
		err = s.commit(ctx, table.Delete(row))
	}
	if err != nil {
		s.log.Warn("the result of a request was not stored, so a repeat would run again", "error", err)
	}
}

// awaitOtherNodes returns the key's row once that is no longer a live claim.
func (s *Service) awaitOtherNodes(ctx context.Context, key string) (store.Row[record], error) {
	for {
		row, err := table.Get(ctx, s.store, key)
		if err != nil || !row.Live(s.now()) || row.Value.Sealed != nil {
			return row, err
		}
		select {
		case <-ctx.Done():
			return row, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

func (s *Service) claim(key string, expect store.RecordVersion) store.Row[record] {
	return store.Row[record]{Key: key, Version: expect, Expires: s.now().Add(claimLife)}
}

// keepClaim renews a claim until stop has returned.
func (s *Service) keepClaim(ctx context.Context, key string) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stopping:
				return
			case <-time.After(renewInterval):
				_ = s.commit(ctx, table.Put(s.claim(key, store.AnyVersion))) // the next renewal is still in time
			}
		}
	}()
	return func() { close(stopping); <-stopped }
}

// commit outlasts ctx, because a browser hangs up on a form when it sends it again.
func (s *Service) commit(ctx context.Context, write store.RecordWrite) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	return s.store.Commit(ctx, store.Change{Records: []store.RecordWrite{write}})
}

// deriveKeys returns the key of a request's record and the cipher of its result. Neither reveals the other.
func deriveKeys(id []byte) (string, cipher.AEAD, error) {
	const recordKeyBytes, cipherKeyBytes = 16, 32
	keys, err := hkdf.Key(sha256.New, id, nil, "hop request result", recordKeyBytes+cipherKeyBytes)
	if err != nil {
		return "", nil, err
	}
	block, err := aes.NewCipher(keys[recordKeyBytes:])
	if err != nil {
		return "", nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return hex.EncodeToString(keys[:recordKeyBytes]), aead, err
}
