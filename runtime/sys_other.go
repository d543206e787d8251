//go:build !linux || !amd64

package runtime

import (
	"errors"
	"os"
	goruntime "runtime"
	"time"
)

func checkPlatform() error {
	return unsupportedError("this is " + goruntime.GOOS + "/" + goruntime.GOARCH + ", and only linux/amd64 is supported")
}

// Now returns nanoseconds on a clock that no profiler reads here.
func Now() int64 { return time.Now().UnixNano() }

// Init fails, so none of these is reached.

func reserve(uint64) (uintptr, error)      { return 0, errors.ErrUnsupported }
func discard(_, _ uintptr) error           { return errors.ErrUnsupported }
func protect(_, _ uintptr, _ access) error { return errors.ErrUnsupported }
func installHandler() error                { return errors.ErrUnsupported }
func unmap(uintptr, uint64)                {}
func advise(_, _ uintptr, _ advice)        {}
func setBackstop(bool)                     {}
func exitAddress() uintptr                 { return 0 }
func currentGoroutine() *goroutine         { return nil }
func framePointer() *frameRecord           { return nil }
func isMemoryFault(uintptr) bool           { return false }
func isTrapInstruction(uintptr) bool       { return false }

func enter(_ *Caller, _, _, _, _ uintptr, _, _ *Args) (general, vector uint64, stopped bool) {
	return 0, 0, true
}

func wipe(addr, size uintptr) error                   { return checkPlatform() }
func memoryFile([]byte) (*os.File, error)             { return nil, checkPlatform() }
func mapPrivate(addr, size uintptr, f *os.File) error { return checkPlatform() }
