package pebblestore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strconv"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/atomicfs"

	"hop/store"
)

// pebbleFormat is named so that a newer Pebble does not convert stores unasked.
const pebbleFormat = pebble.FormatWALSyncChunks

// A migration takes a store from one format to the next. The new number is
// written only after it returns, so it must be able to start again on a store
// that it left half done. It need not sync.
type migration func(*pebble.DB) error

// migrations lists the steps from an empty database. A store's format is the
// number of steps that it has taken, so the list only ever grows at its end.
func migrations() []migration {
	return []migration{
		func(*pebble.DB) error { return nil }, // 1: the layout in keys.go, without workspaces
		// 2: workspaces. Every link of format 1 is a personal link, whose entries stay as they are.
		func(*pebble.DB) error { return nil },
	}
}

func migrate(db *pebble.DB, steps []migration, log *slog.Logger) error {
	format, err := readFormat(db, len(steps))
	if err != nil {
		return err
	}
	fresh := format == 0
	for ; format < len(steps); format++ {
		if !fresh {
			log.Info("upgrading the store", "format", format+1)
		}
		if err := steps[format](db); err != nil {
			return fmt.Errorf("upgrade to format %d: %w", format+1, err)
		}
		if err := db.Set([]byte(formatKey), packNumber(uint64(format+1)), pebble.Sync); err != nil {
			return fmt.Errorf("recording format %d: %w", format+1, err)
		}
	}
	return nil
}

func readFormat(r pebble.Reader, latest int) (int, error) {
	format, err := readNumber(r, formatKey)
	if err == nil && format > uint64(latest) {
		return 0, fmt.Errorf("%w: it has format %d and this hop knows up to %d; upgrade hop, or restore a backup made by this version",
			store.ErrNewerFormat, format, latest)
	}
	return int(format), err
}

// storeExists looks for a database without opening it.
func storeExists(files vfs.FS, dir string) (bool, error) {
	// Pebble has no error value for a format that it does not know.
	marker, err := atomicfs.ReadMarker(files, dir, "format-version")
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("open the store in %s: %w", dir, err)
	}
	if format, err := strconv.ParseUint(marker, 10, 64); err == nil && format > uint64(pebbleFormat) {
		return false, fmt.Errorf("%w: the files in %s have Pebble's format %d; upgrade hop, or restore a backup made by this version",
			store.ErrNewerFormat, dir, format)
	}
	desc, err := pebble.Peek(dir, files)
	if err != nil {
		return false, fmt.Errorf("open the store in %s: %w", dir, err)
	}
	return desc.Exists, nil
}

func packNumber(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// readNumber returns 0 for a key that was never written.
func readNumber(r pebble.Reader, key string) (uint64, error) {
	value, err := get(r, []byte(key))
	if value == nil {
		return 0, err
	}
	if len(value) != 8 {
		return 0, corruptError("the value of", []byte(key))
	}
	return binary.BigEndian.Uint64(value), nil
}
