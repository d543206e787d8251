//go:build !wasi_portable

package wasi

import (
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// pipeAtomic is PIPE_BUF: the bytes that a pipe takes whole once it is ready.
const pipeAtomic = 4096

// A vectorList is storage for the kernel's form of a list of buffers. The
// wrappers in package unix allocate theirs for more than eight.
type vectorList []unix.Iovec

// listVectors describes f.buffers to the kernel.
func (f *hostFile) listVectors() (first *unix.Iovec, count uintptr) {
	f.vectors = f.vectors[:0]
	for _, buffer := range f.buffers {
		f.vectors = append(f.vectors, unix.Iovec{Base: &buffer[0]})
		f.vectors[len(f.vectors)-1].SetLen(len(buffer))
	}
	return unsafe.SliceData(f.vectors), uintptr(len(f.vectors))
}

// dropVectors forgets the guest's addresses after a system call, and returns its outcome.
func (f *hostFile) dropVectors(n uintptr, err unix.Errno) (int, error) {
	if clear(f.vectors); err != 0 {
		return 0, err
	}
	return int(n), nil
}

func (f *hostFile) moveVectors(fd int) (int, error) {
	numbers := [...]uintptr{reading: unix.SYS_PREADV, writing: unix.SYS_PWRITEV}
	if f.offset == atCursor {
		numbers = [...]uintptr{reading: unix.SYS_READV, writing: unix.SYS_WRITEV}
	}
	list, count := f.listVectors()
	n, _, err := syscall.Syscall6(numbers[f.dir], uintptr(fd), uintptr(unsafe.Pointer(list)), count, uintptr(f.offset), uintptr(f.offset>>32), 0)
	return f.dropVectors(n, err)
}

// bindNoWait returns a hostFile's noWait. That never blocks, so the scheduler need not be told of it.
func (f *hostFile) bindNoWait() func(fd uintptr) {
	return func(fd uintptr) {
		const cursor = ^uintptr(0) // both halves of an offset of -1
		number := [...]uintptr{reading: unix.SYS_PREADV2, writing: unix.SYS_PWRITEV2}[f.dir]
		list, count := f.listVectors()
		n, _, err := syscall.RawSyscall6(number, fd, uintptr(unsafe.Pointer(list)), count, cursor, cursor, unix.RWF_NOWAIT)
		switch err {
		case unix.ENOSYS: // as under qemu
			err = unix.EOPNOTSUPP
		case unix.EINTR:
			err = unix.EAGAIN
		}
		f.moved, f.err = f.dropVectors(n, err)
	}
}

func (f *hostFile) setTimes(accessed, modified time.Time) error {
	return f.control(func(fd int) error {
		return unix.UtimesNanoAt(fd, "", timespecs(accessed, modified), unix.AT_EMPTY_PATH)
	})
}
