//go:build !linux || !(amd64 || arm64)

package runtime

import (
	"errors"
	goruntime "runtime"
)

func checkPlatform() error {
	return unsupportedError("this is " + goruntime.GOOS + "/" + goruntime.GOARCH + ", and only linux/amd64 and linux/arm64 are supported")
}

// Init fails, so none of these is reached.

func installHandler() error          { return errors.ErrUnsupported }
func setBackstop(bool)               {}
func exitAddress() uintptr           { return 0 }
func currentGoroutine() *goroutine   { return nil }
func framePointer() *frameRecord     { return nil }
func isMemoryFault(uintptr) bool     { return false }
func isTrapInstruction(uintptr) bool { return false }

func enter(_ *Caller, _, _, _, _ uintptr, _, _ *Args) (general, vector uint64, stopped bool) {
	return 0, 0, true
}
