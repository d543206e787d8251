//go:build (darwin || freebsd || netbsd || openbsd || dragonfly) && !wasi_portable

package wasi

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	// pipeAtomic is PIPE_BUF: the bytes that a pipe takes whole once it is ready.
	pipeAtomic = 512
	// noWait is the flag with which one transfer refuses to block. There is none.
	noWait = 0
)

// A vectorList holds nothing: system calls are made only through package unix.
type vectorList struct{}

func (f *hostFile) setTimes(accessed, modified time.Time) error {
	times := []unix.Timeval{unix.NsecToTimeval(accessed.UnixNano()), unix.NsecToTimeval(modified.UnixNano())}
	return f.control(func(fd int) error { return unix.Futimes(fd, times) })
}
