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
	protections := [...]uintptr{writable: unix.PROT_READ | unix.PROT_WRITE, executable: unix.PROT_READ | unix.PROT_EXEC, inaccessible: unix.PROT_NONE}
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

// wipe is adviseZero for when it must not be ignored. Pages of a file go back to its content.
func wipe(addr, size uintptr) error {
	_, _, errno := unix.Syscall(unix.SYS_MADVISE, addr, size, unix.MADV_DONTNEED)
	return syscallError("madvise", errno)
}

// memoryFile returns a file that lives only in memory.
func memoryFile(content []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("wasm data", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), "wasm data")
	if _, err := f.Write(content); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// mapPrivate puts a copy-on-write view of a file in place of writable pages.
func mapPrivate(addr, size uintptr, f *os.File) error {
	_, _, errno := unix.Syscall6(unix.SYS_MMAP, addr, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_FIXED, f.Fd(), 0)
	return syscallError("mmap", errno)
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
