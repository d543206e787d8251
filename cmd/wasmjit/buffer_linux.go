package main

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// A huge page costs about as much as a hundred faults, of the 512 that it saves.
const hugePage, leastWorthwhile = 2 << 20, 400 << 10

// newBuffer returns room for a module, of which the first dense bytes will all be filled.
func newBuffer(size, dense int) []byte {
	if dense < leastWorthwhile {
		return make([]byte, size)
	}
	span := (dense + hugePage - leastWorthwhile) &^ (hugePage - 1)
	room := make([]byte, max(size, span)+hugePage)
	room = room[-uintptr(unsafe.Pointer(&room[0]))%hugePage:]
	unix.Madvise(room[:span], unix.MADV_HUGEPAGE) // which may be ignored
	return room[:size:size]
}
