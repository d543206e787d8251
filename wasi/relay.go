package wasi

import (
	"io"
	"reflect"
)

// A reader or writer must not keep the slice that it is given. If one did keep a slice of
// the guest's memory, that could fault or show a later guest's bytes. So only those
// that are known to keep nothing are given one, and the others a copy.

// keepsNothing reports whether a reader or writer is of a standard package in which
// none keeps a slice or passes it on.
func keepsNothing(end any) bool {
	t := reflect.TypeOf(end)
	if t != nil && t.Kind() == reflect.Pointer {
		switch t.Elem().PkgPath() {
		case "bytes", "strings", "os", "embed", "testing/fstest":
			return true
		}
	}
	return end == io.Discard
}

// A relay stands between the guest's memory and one reader or writer.
type relay struct {
	direct  bool   // the other end keeps nothing
	storage []byte // never pooled, so it holds only this guest's bytes
}

func relayTo(end any) relay { return relay{direct: keepsNothing(end)} }

// room returns storage for size bytes, or for a part of them.
func (r *relay) room(size int) []byte {
	if size = min(size, bufferSize); size > len(r.storage) {
		r.storage = make([]byte, min(2*size, bufferSize))
	}
	return r.storage[:size:size]
}

// read reads at least one byte, unless it fails.
func (r *relay) read(source io.Reader, buffer []byte) (int, error) {
	if r.direct {
		return io.ReadAtLeast(source, buffer, 1)
	}
	room := r.room(len(buffer))
	n, err := io.ReadAtLeast(source, room, 1)
	return copy(buffer, room[:n]), err
}

// stage returns what a writer may be given for buffer, or for its start.
func (r *relay) stage(buffer []byte) []byte {
	if r.direct {
		return buffer
	}
	room := r.room(len(buffer))
	copy(room, buffer)
	return room
}
