package main

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// newBuffer puts a large buffer in huge pages. One of those costs about as much as a
// hundred faults, of the 512 that it saves.
func newBuffer(size int) []byte {
	const hugePage, leastWorthwhile = 2 << 20, 512 << 10
	if size < leastWorthwhile {
		return make([]byte, size)
	}
	span := (size + hugePage - leastWorthwhile) &^ (hugePage - 1)
	room := make([]byte, max(size, span)+hugePage)
	room = room[-uintptr(unsafe.Pointer(&room[0]))%hugePage:]
	unix.Madvise(room[:span], unix.MADV_HUGEPAGE) // which may be ignored
	return room[:size:size]
}
