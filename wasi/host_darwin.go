package wasi

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// pipeAtomic is PIPE_BUF: the bytes that a pipe takes whole once it is ready.
const pipeAtomic = 512

// A vectorList holds nothing: system calls are made only through package unix.
type vectorList struct{}

func (vectorList) move(fd uintptr, dir direction, buffers [][]byte, offset int64) (int, error) {
	switch {
	case len(buffers) == 0:
		return 0, nil
	case dir == reading && offset == atCursor:
		return unix.Readv(int(fd), buffers)
	case dir == reading:
		return unix.Preadv(int(fd), buffers, offset)
	case offset == atCursor:
		return unix.Writev(int(fd), buffers)
	}
	return unix.Pwritev(int(fd), buffers, offset)
}

func otherTimes(host *syscall.Stat_t) (accessed, changed int64) {
	return host.Atimespec.Nano(), host.Ctimespec.Nano()
}

func (f *hostFile) setTimes(accessed, modified time.Time) error {
	times := []unix.Timeval{unix.NsecToTimeval(accessed.UnixNano()), unix.NsecToTimeval(modified.UnixNano())}
	return f.control(func(fd int) error { return unix.Futimes(fd, times) })
}
