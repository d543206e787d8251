//go:build (darwin || freebsd || netbsd || openbsd || dragonfly) && !wasi_portable

package wasi

import (
	"time"

	"golang.org/x/sys/unix"
)

// pipeAtomic is PIPE_BUF: the bytes that a pipe takes whole once it is ready.
const pipeAtomic = 512

// bindNoWait returns nil: no transfer here can be told not to block.
func (*hostFile) bindNoWait() func(fd uintptr) { return nil }

// A vectorList holds nothing: system calls are made only through package unix.
type vectorList struct{}

func (f *hostFile) setTimes(accessed, modified time.Time) error {
	times := []unix.Timeval{unix.NsecToTimeval(accessed.UnixNano()), unix.NsecToTimeval(modified.UnixNano())}
	return f.control(func(fd int) error { return unix.Futimes(fd, times) })
}
