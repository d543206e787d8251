//go:build !wasi_portable

package wasi

import (
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// pipeAtomic is PIPE_BUF: the bytes that a pipe takes whole once it is ready.
	pipeAtomic = 4096
	// noWait is the flag with which one transfer refuses to block.
	noWait = unix.RWF_NOWAIT
)

// A vectorList is storage for the kernel's form of a list of buffers. The
// wrappers in package unix allocate theirs for more than eight.
type vectorList []unix.Iovec

// moveVectors needs the newer calls only for noWait. Their offset of -1 means what atCursor does.
func (f *hostFile) moveVectors(fd int) (int, error) {
	list := f.vectors[:0]
	for _, buffer := range f.buffers {
		list = append(list, unix.Iovec{Base: &buffer[0]})
		list[len(list)-1].SetLen(len(buffer))
	}
	var n uintptr
	var err unix.Errno
	if f.flags == noWait { // so the scheduler need not be told
		number := [...]uintptr{reading: unix.SYS_PREADV2, writing: unix.SYS_PWRITEV2}[f.dir]
		n, _, err = syscall.RawSyscall6(number, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(list))), uintptr(len(list)),
			uintptr(f.offset), uintptr(f.offset>>32), noWait)
		if err == unix.ENOSYS { // as under qemu
			err = unix.EOPNOTSUPP
		}
	} else {
		numbers := [...]uintptr{reading: unix.SYS_PREADV, writing: unix.SYS_PWRITEV}
		if f.offset == atCursor {
			numbers = [...]uintptr{reading: unix.SYS_READV, writing: unix.SYS_WRITEV}
		}
		n, _, err = syscall.Syscall6(numbers[f.dir], uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(list))), uintptr(len(list)),
			uintptr(f.offset), uintptr(f.offset>>32), 0)
	}
	clear(list)
	f.vectors = list
	if err != 0 {
		return 0, err
	}
	return int(n), nil
}

func (f *hostFile) setTimes(accessed, modified time.Time) error {
	return f.control(func(fd int) error {
		return unix.UtimesNanoAt(fd, "", timespecs(accessed, modified), unix.AT_EMPTY_PATH)
	})
}
