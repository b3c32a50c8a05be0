// Package clickid makes and reads the ids that tracked links hand to their destinations.
//
// An id holds all that is kept of its click, encrypted and authenticated with the installation's
// key. So any node can credit a conversion at once, whether or not the click has been stored.
package clickid

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"sync"
	"time"

	"hop/store"
)

// Parameter is the name of the query parameter that carries an id.
const Parameter = "hop_id"

// MaxLength is the most characters that an id has. Stripe allows as many in a client_reference_id.
const MaxLength = 200

// An id is the prefix, and then in base64url a nonce, the encrypted content and a tag. The content is
// the link (8 bytes), the time in milliseconds (6), the link's version (4), the visitor (8), the
// traits (4), the length of the labels (1) and the labels. Zeros fill it up to a multiple of sizeStep,
// less one, so that an id's length says little about its labels.
const (
	// prefix names this layout, and keeps an id from starting with a hyphen.
	prefix     = "1"
	headerSize = 31
	sizeStep   = 24
	maxContent = 5*sizeStep - 1
	maxLabels  = maxContent - headerSize
	nonceSize  = 12
	// maxVariant is the longest variant name that an id holds in full.
	maxVariant = 48
)

var encoding = base64.RawURLEncoding.Strict()

// Click is what an id holds.
type Click struct {
	Link store.LinkID
	At   time.Time
	// LinkVersion is the link's version at the time, which tells one A/B test of it from the next.
	LinkVersion uint32
	// Visitor is analytics.Visitor.ID.
	Visitor uint64
	Traits  store.Traits
	// Labels that are too long for an id lose detail as they do in a full rollup. See also VariantLabel.
	Labels store.Labels
}

// Key makes and reads ids. It is safe for concurrent use.
type Key struct {
	aead cipher.AEAD
	// buffers spares a redirect the allocations that the cipher's interface would cause.
	buffers sync.Pool
}

type buffer struct {
	content [maxContent]byte
	sealed  [MaxLength]byte
}

// NewKey derives the key of click ids from one of the installation's secrets.
func NewKey(secret [32]byte) *Key {
	// These fail only for wrong lengths.
	derived, _ := hkdf.Key(sha256.New, secret[:], nil, "hop click id", 32)
	block, _ := aes.NewCipher(derived)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return &Key{aead: aead, buffers: sync.Pool{New: func() any { return new(buffer) }}}
}

// Append appends a new id for a click to dst.
func (k *Key) Append(dst []byte, c *Click) []byte {
	b := k.buffers.Get().(*buffer)
	defer k.buffers.Put(b)
	labels := c.Labels
	for step := store.FoldStep(0); len(labels) > maxLabels && step < store.FoldStepCount(); step++ {
		labels = c.Labels.AppendFolded(nil, step)
	}
	content := binary.BigEndian.AppendUint64(b.content[:0], uint64(c.Link))
	millis := uint64(c.At.UnixMilli())
	content = binary.BigEndian.AppendUint16(content, uint16(millis>>32))
	content = binary.BigEndian.AppendUint32(content, uint32(millis))
	content = binary.BigEndian.AppendUint32(content, c.LinkVersion)
	content = binary.BigEndian.AppendUint64(content, c.Visitor)
	content = binary.BigEndian.AppendUint32(content, uint32(c.Traits))
	content = append(append(content, byte(len(labels))), labels...)
	for len(content)%sizeStep != sizeStep-1 {
		content = append(content, 0)
	}
	return encoding.AppendEncode(append(dst, prefix...), k.aead.Seal(b.sealed[:0], nil, content, nil))
}

// Serial tells one click from all others, and reveals nothing of it.
type Serial string

// Read returns the click of an id. It is false for any text that Append did not write with this key.
func (k *Key) Read(id string) (Click, Serial, bool) {
	encoded, ok := strings.CutPrefix(id, prefix)
	if !ok || len(id) > MaxLength {
		return Click{}, "", false
	}
	sealed, err := encoding.DecodeString(encoded)
	if err != nil {
		return Click{}, "", false
	}
	content, err := k.aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return Click{}, "", false
	}
	millis := uint64(binary.BigEndian.Uint16(content[8:]))<<32 | uint64(binary.BigEndian.Uint32(content[10:]))
	return Click{
		Link:        store.LinkID(binary.BigEndian.Uint64(content)),
		At:          time.UnixMilli(int64(millis)).UTC(),
		LinkVersion: binary.BigEndian.Uint32(content[14:]),
		Visitor:     binary.BigEndian.Uint64(content[18:]),
		Traits:      store.Traits(binary.BigEndian.Uint32(content[26:])),
		Labels:      content[headerSize : headerSize+int(content[headerSize-1])],
	}, Serial(hex.EncodeToString(sealed[:nonceSize])), true
}

// VariantLabel returns what stands for a variant in an id: its name, or a digest of a long one.
func VariantLabel(name string) string {
	if len(name) <= maxVariant {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	// No name has a control character.
	return "\x01" + string(sum[:8])
}
