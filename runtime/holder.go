package runtime

import (
	goruntime "runtime"
	"sync"
)

// holder returns what tells the calling goroutine from all others, and from the states of a store.
func holder() uintptr {
	if inGoHeap {
		return inGuest + goroutineNumber()
	}
	return addressOf(currentGoroutine())
}

// goroutineNumber reads the heading of a stack trace, "goroutine 1 [running]:",
// which is the only way without assembly, and takes some microseconds.
func goroutineNumber() (n uintptr) {
	heading := headings.Get().(*[32]byte)
	defer headings.Put(heading)
	goruntime.Stack(heading[:], false)
	for i := len("goroutine "); heading[i] != ' '; i++ {
		n = 10*n + uintptr(heading[i]-'0')
	}
	return n
}

var headings = sync.Pool{New: func() any { return new([32]byte) }}
