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

// move uses the calls for which an offset of -1 means what atCursor does.
func (storage *vectorList) move(fd uintptr, dir direction, buffers [][]byte, offset int64) (int, error) {
	list := (*storage)[:0]
	for _, buffer := range buffers {
		list = append(list, unix.Iovec{Base: &buffer[0]})
		list[len(list)-1].SetLen(len(buffer))
	}
	number := [...]uintptr{reading: unix.SYS_PREADV2, writing: unix.SYS_PWRITEV2}[dir]
	n, _, err := unix.Syscall6(number, fd, uintptr(unsafe.Pointer(unsafe.SliceData(list))), uintptr(len(list)),
		uintptr(offset), uintptr(offset>>32), 0)
	clear(list)
	*storage = list
	if err != 0 {
		return 0, err
	}
	return int(n), nil
}

func otherTimes(host *syscall.Stat_t) (accessed, changed int64) {
	return host.Atim.Nano(), host.Ctim.Nano()
}

func (f *hostFile) setTimes(accessed, modified time.Time) error {
	return f.control(func(fd int) error {
		return unix.UtimesNanoAt(fd, "", timespecs(accessed, modified), unix.AT_EMPTY_PATH)
	})
}

// readRandom asks the kernel itself: importing crypto/rand slows every start.
func readRandom(out []byte) (int, error) {
	n, err := unix.Getrandom(out, 0)
	if err == unix.EINTR {
		return 0, nil
	}
	return n, err
}
