package spill

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"testing"

	"hop/internal/platform/fault"
)

func TestMapKeepsEveryValueOnDisk(t *testing.T) {
	dir := t.TempDir()
	m := NewMap(dir, 0)
	const keys = 100_000 // more than there are chains
	value := func(key, round int) []byte { return bytes.Repeat([]byte{byte(key), byte(round)}, key%9) }
	for round := range 2 {
		for key := range keys {
			if err := m.Add(strconv.Itoa(key), value(key, round)); err != nil {
				t.Fatal(err)
			}
		}
	}
	if m.flushed == 0 || len(m.tail) > maxTail {
		t.Fatalf("%d bytes are on disk and %d in memory", m.flushed, len(m.tail))
	}
	for key := 0; key < keys; key += 7 {
		var got [][]byte
		err := m.Each(strconv.Itoa(key), func(v []byte) error { got = append(got, bytes.Clone(v)); return nil })
		if want := [][]byte{value(key, 1), value(key, 0)}; err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("key %d has %v, %v; want %v", key, got, err, want)
		}
	}
	if _, ok, err := m.Get("absent"); ok || err != nil {
		t.Errorf("an absent key gave %v, %v", ok, err)
	}
	if err := m.Add("huge", make([]byte, 1<<sizeBits)); !fault.Is(err, fault.TooLarge) {
		t.Errorf("a huge value gave %v", err)
	}
	if err := m.Close(); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}
