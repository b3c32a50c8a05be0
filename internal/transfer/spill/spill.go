// Package spill keeps in temporary files what an import may not hold in memory.
package spill

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"slices"
	"syscall"

	"hop/internal/platform/fault"
)

// File is a temporary file that is gone once it is closed. Where the system
// allows, it has no name, so that a crash leaves nothing behind either.
type File struct {
	file  *os.File
	named bool
}

// Create makes a File in dir, or in the system's temporary directory if there is no dir.
func Create(dir string) (*File, error) {
	if _, err := os.Stat(dir); errors.Is(err, os.ErrNotExist) {
		dir = ""
	}
	file, err := os.CreateTemp(dir, "hop-import-*")
	if err != nil {
		return nil, writeError(err)
	}
	return &File{file: file, named: os.Remove(file.Name()) != nil}, nil
}

// Write appends to the file.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	return n, writeError(err)
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.file.ReadAt(p, offset) }

// Close discards the file.
func (f *File) Close() error {
	err := f.file.Close()
	if f.named {
		err = errors.Join(err, os.Remove(f.file.Name()))
	}
	return err
}

func writeError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC):
		return fault.New(fault.DiskFull, "there is no room for a temporary file: %v", err)
	}
	return fault.New(fault.Unavailable, "a temporary file cannot be written: %v", err)
}

// Map holds any number of values under each key. It is a hash table whose
// chains are on disk: memory holds two bytes for each key expected, and the
// newest entries. It is not safe for concurrent use.
type Map struct {
	dir   string
	seed  maphash.Seed
	heads []entryRef
	// file holds the first flushed bytes of the entries, and tail the rest.
	file    *File
	flushed int64
	tail    []byte
}

// entryRef is an entry's offset, shifted left by sizeBits, and its size. Zero ends a chain.
type entryRef uint64

const (
	sizeBits = 24
	// An entry is the entryRef of the next one in its chain, the key's length,
	// the key and the value.
	entryHeader  = 8 + 4
	keysPerChain = 4
	maxTail      = 1 << 20
)

// NewMap returns a Map for about so many keys, whose file will be in dir.
func NewMap(dir string, keys int) *Map {
	return &Map{dir: dir, seed: maphash.MakeSeed(), heads: make([]entryRef, max(keys/keysPerChain, 1<<16))}
}

func (m *Map) head(key string) *entryRef {
	return &m.heads[maphash.String(m.seed, key)%uint64(len(m.heads))]
}

// Add puts one more value under a key. Together they must be under 16 MiB.
func (m *Map) Add(key string, value []byte) error {
	size := entryHeader + len(key) + len(value)
	if size >= 1<<sizeBits {
		return fault.New(fault.TooLarge, "the file holds a value of %d bytes, and the limit is 16 MiB", size)
	}
	head := m.head(key)
	offset := m.flushed + int64(len(m.tail))
	m.tail = binary.LittleEndian.AppendUint64(m.tail, uint64(*head))
	m.tail = binary.LittleEndian.AppendUint32(m.tail, uint32(len(key)))
	m.tail = append(append(m.tail, key...), value...)
	*head = entryRef(offset)<<sizeBits | entryRef(size)
	if len(m.tail) < maxTail {
		return nil
	}
	return m.flush()
}

func (m *Map) flush() (err error) {
	if m.file == nil {
		if m.file, err = Create(m.dir); err != nil {
			return err
		}
	}
	if _, err := m.file.Write(m.tail); err != nil {
		return err
	}
	m.flushed += int64(len(m.tail))
	m.tail = m.tail[:0]
	return nil
}

// Each calls fn for the values of a key, newest first, until fn returns an
// error. A value is valid only during the call.
func (m *Map) Each(key string, fn func(value []byte) error) error {
	var entry []byte
	for at := *m.head(key); at != 0; {
		offset, size := int64(at>>sizeBits), int(at&(1<<sizeBits-1))
		entry = slices.Grow(entry[:0], size)[:size]
		if offset >= m.flushed {
			copy(entry, m.tail[offset-m.flushed:])
		} else if _, err := m.file.ReadAt(entry, offset); err != nil {
			return fmt.Errorf("reading the import's temporary file: %w", err)
		}
		at = entryRef(binary.LittleEndian.Uint64(entry))
		end := entryHeader + binary.LittleEndian.Uint32(entry[8:])
		if string(entry[entryHeader:end]) == key {
			if err := fn(entry[end:]); err != nil {
				return err
			}
		}
	}
	return nil
}

var errFound = errors.New("found")

// Get returns the newest value of a key, and whether it has one.
func (m *Map) Get(key string) (value []byte, ok bool, err error) {
	err = m.Each(key, func(v []byte) error {
		value = bytes.Clone(v)
		return errFound
	})
	if errors.Is(err, errFound) {
		return value, true, nil
	}
	return nil, false, err
}

// Close discards the map.
func (m *Map) Close() error {
	if m.file == nil {
		return nil
	}
	return m.file.Close()
}
