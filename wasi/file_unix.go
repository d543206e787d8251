//go:build linux || darwin

package wasi

import (
	"context"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// alwaysOpenWith keeps a named pipe from blocking the open, and a terminal
	// from becoming the host's controlling one.
	alwaysOpenWith = unix.O_NONBLOCK | unix.O_NOCTTY

	// pollSlice bounds a wait in the kernel, which a context cannot interrupt.
	pollSlice = 10 * time.Millisecond

	// atCursor, as an offset, is the file's own position.
	atCursor = -1
)

// A hostFile moves bytes with one vectored system call. It reaches the file's
// number through a RawConn, because File.Fd can change the file's flags and does
// not keep the host from closing it.
type hostFile struct {
	*os.File
	raw      syscall.RawConn
	waits    bool // a pipe, socket or device
	fillsUp  bool // a pipe, socket or terminal
	terminal bool

	// number is only ever polled, which is harmless if the file has been closed.
	number int32

	// The arguments and results of moveNow. A closure per call would allocate.
	bound   func(fd uintptr)
	dir     direction
	buffers [][]byte
	offset  int64
	moved   int
	err     error

	vectors vectorList
	piece   [1][]byte // storage for safePart
}

func newHostFile(file *os.File, kind filetype) *hostFile {
	raw, _ := file.SyscallConn() // fails only for a nil file
	f := &hostFile{File: file, raw: raw, waits: kind != typeRegular}
	f.bound = f.moveNow
	_ = f.control(func(fd int) error {
		if kind == typeCharacterDevice {
			_, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ)
			f.terminal = err == nil
		}
		f.number = int32(fd)
		return nil
	})
	f.fillsUp = f.terminal || f.waits && kind != typeCharacterDevice
	return f
}

// borrowFile adapts one of the host's own files, or returns nil if it cannot.
func borrowFile(file *os.File) *hostFile {
	stat, e := describe(file.Stat())
	if e != success {
		return nil
	}
	return newHostFile(file, stat.filetype)
}

// control calls op with the file's number, until no signal interrupts it.
func (f *hostFile) control(op func(fd int) error) (err error) {
	closed := f.raw.Control(func(fd uintptr) {
		for err = unix.EINTR; err == unix.EINTR; {
			err = op(int(fd))
		}
	})
	if closed != nil {
		return unix.EBADF
	}
	return err
}

func (f *hostFile) isTerminal() bool { return f.terminal }

func (f *hostFile) setAppend(on bool) error {
	return f.control(func(fd int) error {
		flags := alwaysOpenWith
		if on {
			flags |= unix.O_APPEND
		}
		_, err := unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags)
		return err
	})
}

// move makes one transfer at offset.
func (f *hostFile) move(dir direction, buffers [][]byte, offset int64) (int, errno) {
	f.dir, f.buffers, f.offset = dir, buffers, offset
	if f.raw.Control(f.bound) != nil {
		return 0, errBadFD
	}
	return max(f.moved, 0), errnoOf(f.err)
}

func (f *hostFile) moveNow(fd uintptr) {
	for f.err = unix.EINTR; f.err == unix.EINTR; {
		switch {
		case len(f.buffers) != 1 || f.offset != atCursor:
			f.moved, f.err = f.vectors.move(fd, f.dir, f.buffers, f.offset)
		case f.dir == reading:
			f.moved, f.err = unix.Read(int(fd), f.buffers[0])
		default:
			f.moved, f.err = unix.Write(int(fd), f.buffers[0])
		}
	}
}

// transfer cannot rely on O_NONBLOCK, which a borrowed file may lack. Where
// blocking is not wanted it asks first whether the file is ready, and then writes
// no more than a ready pipe is sure to take.
func (f *hostFile) transfer(ctx context.Context, dir direction, buffers [][]byte, mayBlock bool) (int, errno) {
	if !f.waits {
		return f.move(dir, buffers, atCursor)
	}
	// A named pipe reads as ended until its writer arrives, so reads always ask.
	careful := dir == reading || f.fillsUp && (!mayBlock || ctx.Done() != nil)
	for total := 0; ; {
		n, e := 0, errAgain
		if !careful {
			n, e = f.move(dir, buffers, atCursor)
		} else if f.poll(dir) != notReady {
			n, e = f.move(dir, f.safePart(dir, buffers), atCursor)
			f.piece[0] = nil
		}
		total += n
		buffers = advance(buffers, n)
		if e == errAgain && mayBlock {
			e = awaitFiles(ctx, []waiter{{f, dir}}, forever)
		} else if dir == reading || len(buffers) == 0 {
			return total, e
		} else if ctx.Err() != nil {
			e = errCanceled
		}
		if e != success {
			return partial(total, e)
		}
	}
}

// safePart is the start of buffers that can be moved without blocking.
func (f *hostFile) safePart(dir direction, buffers [][]byte) [][]byte {
	if dir == reading {
		return buffers
	}
	if len(buffers[0]) > pipeAtomic {
		f.piece[0] = buffers[0][:pipeAtomic]
		return f.piece[:]
	}
	room := pipeAtomic
	for i, buffer := range buffers {
		if room -= len(buffer); room < 0 {
			return buffers[:i]
		}
	}
	return buffers
}

// advance drops the first n bytes of buffers.
func advance(buffers [][]byte, n int) [][]byte {
	for ; len(buffers) > 0; buffers = buffers[1:] {
		if n < len(buffers[0]) {
			buffers[0] = buffers[0][n:]
			break
		}
		n -= len(buffers[0])
	}
	return buffers
}

func (w waiter) request() unix.PollFd {
	if w.dir == reading {
		return unix.PollFd{Fd: w.file.number, Events: unix.POLLIN}
	}
	return unix.PollFd{Fd: w.file.number, Events: unix.POLLOUT}
}

func (f *hostFile) poll(dir direction) readiness {
	if !f.waits {
		return ready
	}
	request := [1]unix.PollFd{waiter{f, dir}.request()}
	if n, _ := unix.Poll(request[:], 0); n <= 0 {
		return notReady
	}
	if answer := request[0].Revents; answer&unix.POLLHUP != 0 && answer&request[0].Events == 0 {
		return hungUp
	}
	return ready
}

// awaitFiles returns when one of the waiters is ready, after timeout, or sooner.
func awaitFiles(ctx context.Context, waiters []waiter, timeout time.Duration) errno {
	requests := make([]unix.PollFd, 0, 4)
	for _, w := range waiters {
		requests = append(requests, w.request())
	}
	milliseconds := (min(timeout, pollSlice) + time.Millisecond - 1) / time.Millisecond
	_, err := unix.Poll(requests, int(milliseconds))
	switch {
	case ctx.Err() != nil:
		return errCanceled
	case err == unix.EINTR:
		return success
	}
	return errnoOf(err)
}
