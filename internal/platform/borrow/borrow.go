// Package borrow views bytes as a string and the reverse, without the copy that
// a cached redirect cannot afford.
package borrow

import "unsafe"

// String returns a string that must not be used once b changes. A request's
// bytes change when its handler returns.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes returns bytes that must only be read.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
