package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"time"
)

// A packed link is, in order: the format byte, the id (8 bytes, big-endian),
// the state, the quarantine flag, the version, the creation time, the seconds
// from then to the last update, the domain, the owner, the codes, the URL, the
// title, the tags, and the options as JSON, or nothing if there are none.
// Numbers are varints; texts and lists start with their length.
//
// A link in a workspace has the second format, with the workspace after the owner.
const (
	personalLinkFormat  = 1
	workspaceLinkFormat = 2
)

// AppendLink appends the packed form of a link to dst. It fails only if the
// metadata is not JSON or a time is outside the years 0 to 9999.
func AppendLink(dst []byte, l *Link) ([]byte, error) {
	format := byte(personalLinkFormat)
	if l.Workspace != "" {
		format = workspaceLinkFormat
	}
	dst = append(dst, format)
	dst = binary.BigEndian.AppendUint64(dst, uint64(l.ID))
	dst = append(dst, byte(l.State), boolByte(l.Quarantined))
	dst = binary.AppendUvarint(dst, l.Version)
	dst = binary.AppendVarint(dst, l.CreatedAt.Unix())
	dst = binary.AppendVarint(dst, l.UpdatedAt.Unix()-l.CreatedAt.Unix())
	dst = appendText(dst, l.Domain)
	dst = appendText(dst, string(l.Owner))
	if format == workspaceLinkFormat {
		dst = appendText(dst, string(l.Workspace))
	}
	dst = binary.AppendUvarint(dst, uint64(len(l.Codes)))
	for _, c := range l.Codes {
		dst = append(appendText(dst, c.Text), boolByte(c.Alias))
	}
	dst = appendText(dst, l.URL)
	dst = appendText(dst, l.Title)
	dst = binary.AppendUvarint(dst, uint64(len(l.Tags)))
	for _, tag := range l.Tags {
		dst = appendText(dst, tag)
	}
	if reflect.ValueOf(&l.Options).Elem().IsZero() {
		return dst, nil
	}
	// HTML escaping is off so that metadata comes back as it went in.
	buf := bytes.NewBuffer(dst)
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(&l.Options); err != nil {
		return nil, fmt.Errorf("pack link %s: %w", l.ID, err)
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}

// UnpackLink decodes what AppendLink wrote. The link shares no memory with data.
func UnpackLink(data []byte) (Link, error) {
	const head = 11
	if len(data) < head || data[0] != personalLinkFormat && data[0] != workspaceLinkFormat || State(data[9]) > Purged {
		return Link{}, fmt.Errorf("%w: not a packed link", ErrCorrupt)
	}
	l := Link{ID: LinkID(binary.BigEndian.Uint64(data[1:])), State: State(data[9]), Quarantined: data[10] != 0}
	r := linkReader{data: data, text: string(data), at: head}
	l.Version = r.uvarint()
	created := r.varint()
	l.CreatedAt = time.Unix(created, 0).UTC()
	l.UpdatedAt = time.Unix(created+r.varint(), 0).UTC()
	l.Domain = r.string()
	l.Owner = Owner(r.string())
	if data[0] == workspaceLinkFormat {
		l.Workspace = Workspace(r.string())
	}
	for range r.length() {
		l.Codes = append(l.Codes, Code{Text: r.string(), Alias: r.uvarint() != 0})
	}
	l.URL = r.string()
	l.Title = r.string()
	for range r.length() {
		l.Tags = append(l.Tags, r.string())
	}
	if r.failed || len(l.Codes) == 0 {
		return Link{}, fmt.Errorf("%w: link %s is cut short", ErrCorrupt, l.ID)
	}
	if rest := data[r.at:]; len(rest) > 0 {
		var options Options // decoding into l would move every link to the heap
		if err := json.Unmarshal(rest, &options); err != nil {
			return Link{}, fmt.Errorf("%w: options of link %s: %w", ErrCorrupt, l.ID, err)
		}
		l.Options = options
	}
	return l, nil
}

func boolByte(b bool) byte {
	if b {
		return 1
	}
	return 0
}

func appendText(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// linkReader yields zero values once it has failed. All its strings are cut
// from text, a single copy of data.
type linkReader struct {
	data   []byte
	text   string
	at     int
	failed bool
}

func (r *linkReader) advance(n int) bool {
	r.failed = r.failed || n <= 0
	if !r.failed {
		r.at += n
	}
	return !r.failed
}

func (r *linkReader) uvarint() uint64 {
	if v, n := binary.Uvarint(r.data[r.at:]); r.advance(n) {
		return v
	}
	return 0
}

func (r *linkReader) varint() int64 {
	if v, n := binary.Varint(r.data[r.at:]); r.advance(n) {
		return v
	}
	return 0
}

func (r *linkReader) length() int {
	n := r.uvarint()
	if n > uint64(len(r.data)-r.at) {
		r.failed = true
		return 0
	}
	return int(n)
}

func (r *linkReader) string() string {
	n := r.length()
	r.at += n
	return r.text[r.at-n : r.at]
}
