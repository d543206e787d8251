//go:build amd64 || arm64

package runtime

import (
	"os"
	goruntime "runtime"

	"golang.org/x/sys/unix"
)

const profilerClock = unix.CLOCK_MONOTONIC

func advise(addr, size uintptr, a advice) {
	codes := [...]int{
		adviseHugePages:  unix.MADV_HUGEPAGE,
		adviseSmallPages: unix.MADV_NOHUGEPAGE,
		advisePopulate:   unix.MADV_POPULATE_WRITE,
		adviseZero:       unix.MADV_DONTNEED,
	}
	unix.Madvise(bytesAt(addr, size), codes[a])
}

// wipe is adviseZero for when it must not be ignored. Pages of a file go back to its content.
func wipe(addr, size uintptr) error {
	return os.NewSyscallError("madvise", unix.Madvise(bytesAt(addr, size), unix.MADV_DONTNEED))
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

// Pages for code go from reserveCode through openCode, writeCode and sealCode to freeCode.

func reserveCode(size uint64) (uintptr, error) { return reserve(size) }
func openCode(e extent) error                  { return protect(e.start, e.size(), writable) }
func writeCode(write func())                   { write() }
func freeCode(e extent) error                  { return discard(e.start, e.size()) }

// sealCode makes pages executable. No core may fetch from them until then, even
// by speculation, so none can hold their old bytes once the caches are clean.
func sealCode(e extent) error {
	syncCaches(e.start, e.end)
	return protect(e.start, e.size(), executable)
}

// forgetCode comes between freeCode and new code at the same addresses. It has
// every core drop the instructions that it has fetched. A kernel that refuses has
// still made them drop their translations of the pages.
func forgetCode() {
	const syncCores, registerSyncCores = 1 << 5, 1 << 6 // MEMBARRIER_CMD_*PRIVATE_EXPEDITED_SYNC_CORE
	if goruntime.GOARCH == "amd64" {
		return // unmapping has interrupted them
	}
	// Registering takes milliseconds, which a process that frees no code is spared.
	if _, _, errno := unix.Syscall(unix.SYS_MEMBARRIER, syncCores, 0, 0); errno == unix.EPERM {
		unix.Syscall(unix.SYS_MEMBARRIER, registerSyncCores, 0, 0)
		unix.Syscall(unix.SYS_MEMBARRIER, syncCores, 0, 0)
	}
}

func syscallError(name string, errno unix.Errno) error {
	if errno == 0 {
		return nil
	}
	return os.NewSyscallError(name, errno)
}
