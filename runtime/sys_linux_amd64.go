package runtime

import (
	"os"

	"golang.org/x/sys/unix"
)

// Memory is private and anonymous, because samply names no code in any other sort.
const mapFlags = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE

// reserve maps pages that cannot be touched.
func reserve(size uint64) (uintptr, error) { return mapNone(0, uintptr(size), mapFlags) }

// discard turns pages back into what reserve gives.
func discard(addr, size uintptr) error {
	_, err := mapNone(addr, size, mapFlags|unix.MAP_FIXED)
	return err
}

func mapNone(addr, size, flags uintptr) (uintptr, error) {
	addr, _, errno := unix.Syscall6(unix.SYS_MMAP, addr, size, unix.PROT_NONE, flags, ^uintptr(0), 0)
	return addr, syscallError("mmap", errno)
}

func unmap(addr uintptr, size uint64) { unix.Syscall(unix.SYS_MUNMAP, addr, uintptr(size), 0) }

func protect(addr, size uintptr, a access) error {
	protections := [...]uintptr{writable: unix.PROT_READ | unix.PROT_WRITE, executable: unix.PROT_READ | unix.PROT_EXEC}
	_, _, errno := unix.Syscall(unix.SYS_MPROTECT, addr, size, protections[a])
	return syscallError("mprotect", errno)
}

func advise(addr, size uintptr, a advice) {
	codes := [...]uintptr{
		adviseHugePages:  unix.MADV_HUGEPAGE,
		adviseSmallPages: unix.MADV_NOHUGEPAGE,
		advisePopulate:   unix.MADV_POPULATE_WRITE,
		adviseZero:       unix.MADV_DONTNEED,
	}
	unix.Syscall(unix.SYS_MADVISE, addr, size, codes[a])
}

func syscallError(name string, errno unix.Errno) error {
	if errno == 0 {
		return nil
	}
	return os.NewSyscallError(name, errno)
}

// Now returns nanoseconds on the monotonic clock, which profilers share.
func Now() int64 {
	var now unix.Timespec
	unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // this clock always exists
	return now.Nano()
}
