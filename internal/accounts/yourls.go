package accounts

import (
	"context"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/hex"
	"hash"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

const (
	// signatureLife is how far a signed timestamp may be from now, either way.
	signatureLife = 12 * time.Hour
	// The oldest YOURLS signatures have ten characters.
	minSignature, maxSignature = 10, 128
)

// YOURLSProof holds the request parameters by which a YOURLS client authenticates.
type YOURLSProof struct {
	// Signature is the key itself or, with a Timestamp, the hex digest of the
	// timestamp and the key, joined in either order.
	Signature string
	// Timestamp is in Unix seconds.
	Timestamp string
	// Hash names the digest. If empty, the digest is MD5 or SHA-256.
	Hash string
}

// AuthenticateYOURLS returns the caller that a YOURLS key stands for, without
// an address, or fault.Unauthorized. It accepts no API token.
func (s *Service) AuthenticateYOURLS(ctx context.Context, p YOURLSProof) (access.Caller, error) {
	signedWith := p.signatureIs
	if p.Timestamp != "" {
		// Some clients send a fraction. NaN fails the comparison.
		seconds, err := strconv.ParseFloat(p.Timestamp, 64)
		if fresh := math.Abs(seconds-float64(s.now().Unix())) < signatureLife.Seconds(); err != nil || !fresh {
			return access.Caller{}, fault.New(fault.Unauthorized, "the timestamp must be in Unix seconds and within 12 hours of now")
		}
		digest := p.digest()
		if digest == nil {
			return access.Caller{}, fault.New(fault.Unauthorized, "the hash must be md5, sha1, sha256, sha384 or sha512")
		}
		p.Signature = strings.ToLower(p.Signature)
		sum := func(text string) string {
			digest.Reset()
			digest.Write([]byte(text))
			return hex.EncodeToString(digest.Sum(nil))
		}
		signedWith = func(key string) bool {
			return p.signatureIs(sum(p.Timestamp+key)) || p.signatureIs(sum(key+p.Timestamp))
		}
	}
	keys, err := s.yourlsKeys(ctx)
	if err != nil {
		return access.Caller{}, err
	}
	for _, key := range keys {
		if signedWith(key.Value.Signature) {
			h, err := s.holder(ctx, tokenTable, key.Key)
			if err != nil {
				return access.Caller{}, err
			}
			return s.tokenCaller(h)
		}
	}
	return access.Caller{}, fault.New(fault.Unauthorized, "the signature matches no YOURLS key")
}

func (p YOURLSProof) signatureIs(text string) bool {
	return subtle.ConstantTimeCompare([]byte(text), []byte(p.Signature)) == 1
}

func (p YOURLSProof) digest() hash.Hash {
	switch name := strings.ToLower(p.Hash); {
	case name == "md5", name == "" && len(p.Signature) == 2*md5.Size:
		return md5.New()
	case name == "sha256", name == "":
		return sha256.New()
	case name == "sha1":
		return sha1.New()
	case name == "sha384":
		return sha512.New384()
	case name == "sha512":
		return sha512.New()
	}
	return nil
}

// yourlsKeys returns all of the keys, since a digest does not say whose it is.
func (s *Service) yourlsKeys(ctx context.Context) ([]store.Row[credential], error) {
	cache := s.cache.Load()
	if keys := cache.yourls.Load(); keys != nil {
		return *keys, nil
	}
	rows, err := listAll(ctx, s.store, tokenTable)
	if err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(row store.Row[credential]) bool { return row.Value.Signature == "" })
	cache.yourls.Store(&rows)
	return rows, nil
}

// chooseSignature returns old if it can become a key, or a new key if old is empty.
func (s *Service) chooseSignature(ctx context.Context, old string) (string, error) {
	if old == "" {
		key := make([]byte, 16)
		_, _ = rand.Read(key) // never fails
		return hex.EncodeToString(key), nil
	}
	if len(old) < minSignature || len(old) > maxSignature || strings.ContainsFunc(old, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fault.New(fault.Invalid, "a signature is %d to %d ASCII characters without spaces; copy it from the Tools page of YOURLS",
			minSignature, maxSignature).In("signature")
	}
	keys, err := listAll(ctx, s.store, tokenTable)
	for _, key := range keys {
		if key.Value.Signature == old {
			return "", fault.New(fault.Conflict, "that signature is already registered, as the token %q", key.Value.Name).In("signature")
		}
	}
	return old, err
}
